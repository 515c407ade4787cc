/* A message that nobody received before its communicator was freed arrives on no later one.
 * ranks: 3
 * configurations: shm ofi mixed split
 */
#include "../../support/check.h"
#include <omp.h>

/* Enough for every id to be used again several times. */
enum { ROUNDS = 80, THREADS = 2, LEFT = -1 };
enum constructor { DUP, IDUP, SPLIT, CONSTRUCTORS };

static MPI_Comm construct(MPI_Comm parent, enum constructor constructor)
{
    MPI_Comm comm;
    MPI_Request request;
    if (constructor == DUP)
        return duplicate(parent);
    if (constructor == SPLIT) {
        MPI_Comm_split(parent, 0, rank, &comm);
    } else {
        MPI_Comm_idup(parent, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return comm;
}

static void leave_messages(MPI_Comm parent)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, left[100] = {LEFT};
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = construct(parent, round % CONSTRUCTORS);
        int got = LEFT;
        MPI_Sendrecv(&round, 1, MPI_INT, next, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                     comm, MPI_STATUS_IGNORE);
        expect(got, round);
        MPI_Send(left, 1, MPI_INT, next, 0, comm);
        MPI_Send(left, LENGTH(left), MPI_INT, next, 1, comm);
        /* In the other rounds they may still be under way. Another thread's constructors could end
         * the id's rest before they are even sent: see doc/limits.md. */
        if (round % 2 || omp_in_parallel())
            MPI_Probe(previous, 1, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
}

int main(void)
{
    MPI_Comm parents[THREADS];
    start(MPI_THREAD_MULTIPLE);
    leave_messages(MPI_COMM_WORLD);
    for (int thread = 0; thread < THREADS; thread++)
        parents[thread] = duplicate(MPI_COMM_WORLD);
#pragma omp parallel num_threads(THREADS)
    leave_messages(parents[omp_get_thread_num()]);
    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_free(&parents[thread]);
    return MPI_Finalize();
}
