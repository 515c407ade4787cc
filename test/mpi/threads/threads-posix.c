/* Under thread split, POSIX threads use the endpoints that thread_id names. Answers stay right
 * when two threads name the same one, and when an owner exits and another thread takes over.
 * ranks: 2
 * env: MEP_THREAD_SPLIT=1 MEP_ENDPOINTS=4
 * configurations: shm shm-auto ofi split
 */
#include "../../support/endpoint.h"
#include <pthread.h>

enum { THREADS = 4, GENERATIONS = 3, ROUNDS = 20, LEFT_OVER_TAG = ROUNDS };

static struct work {
    MPI_Comm comm;
    MPI_Request left_over;
} work[THREADS];

static void *communicate(void *argument)
{
    struct work *mine = argument;
    struct ring ring = ring_of(mine->comm);
    for (int round = 0; round < ROUNDS; round++) {
        int term = round + rank, sum;
        exchange(ring, typical_sizes[round % LENGTH(typical_sizes)], round);
        MPI_Allreduce(&term, &sum, 1, MPI_INT, MPI_SUM, ring.comm);
        expect(sum, 2 * round + 1);
    }
    mine->left_over = start_send(ring, MIB, LEFT_OVER_TAG);
    return NULL;
}

int main(void)
{
    static const char *const ids[THREADS] = {"3", "2", "0", "2"};
    pthread_t threads[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int t = 0; t < THREADS; t++)
        work[t].comm = duplicate_with("thread_id", ids[t]);

    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int t = 0; t < THREADS; t++)
            expect(pthread_create(&threads[t], NULL, communicate, &work[t]), 0);
        for (int t = 0; t < THREADS; t++)
            expect(pthread_join(threads[t], NULL), 0);
        for (int nth = 0; nth < THREADS; nth++) {
            int t = rank ? nth : THREADS - 1 - nth;
            receive(ring_of(work[t].comm), MIB, LEFT_OVER_TAG);
        }
        for (int t = 0; t < THREADS; t++)
            MPI_Wait(&work[t].left_over, MPI_STATUS_IGNORE);
    }

    for (int t = 0; t < THREADS; t++) {
        expect(agreed_endpoint(work[t].comm), ids[t][0] - '0');
        MPI_Comm_free(&work[t].comm);
    }
    return MPI_Finalize();
}
