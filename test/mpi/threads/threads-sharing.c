/* Threads share communicators and requests. That is legal under MPI_THREAD_MULTIPLE, and under
 * thread split it breaks the promise, which may cost time but not right answers.
 * ranks: 2
 */
#include "../../support/ring.h"
#include <omp.h>

enum { THREADS = 4, WINDOW = 50 };

static struct ring rings[THREADS];

static int bytes_of(int nth)
{
    return nth % 25 == 24 ? 100001 : nth % 7 * 40;
}

/* One thread's stream, which must stay in order among the other threads' streams. */
static void stream(struct ring ring, int tag)
{
    MPI_Request requests[2 * WINDOW];
    void *buffers[WINDOW];
    for (int m = 0; m < WINDOW; m++) {
        buffers[m] = blank(bytes_of(m));
        MPI_Irecv(buffers[m], bytes_of(m), MPI_BYTE, ring.from, tag, ring.comm, &requests[2 * m]);
        MPI_Isend(payload(ring.me, tag * WINDOW + m), bytes_of(m), MPI_BYTE, ring.to, tag,
                  ring.comm, &requests[2 * m + 1]);
    }
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    for (int m = 0; m < WINDOW; m++) {
        expect_received(buffers[m], payload(ring.from, tag * WINDOW + m), bytes_of(m));
        free(buffers[m]);
    }
}

static void all_on_one_communicator(struct ring ring)
{
#pragma omp parallel num_threads(THREADS)
    {
        expect(omp_get_num_threads(), THREADS);
        for (int round = 0; round < 10; round++)
            stream(ring, omp_get_thread_num());
    }
}

static void competing_matched_probes(struct ring ring)
{
    enum { MESSAGES = THREADS * WINDOW };
    MPI_Request requests[MESSAGES];
    int times_taken[MESSAGES] = {0};
    for (int m = 0; m < MESSAGES; m++)
        requests[m] = start_send(ring, bytes_of(m), m);
#pragma omp parallel for num_threads(THREADS)
    for (int nth = 0; nth < MESSAGES; nth++) {
        MPI_Message message;
        MPI_Status status;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, ring.comm, &message, &status);
        int m = status.MPI_TAG;
        void *buffer = blank(bytes_of(m));
        MPI_Mrecv(buffer, bytes_of(m), MPI_BYTE, &message, &status);
        expect_received(buffer, payload(ring.from, m), bytes_of(m));
        free(buffer);
#pragma omp atomic
        times_taken[m]++;
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int m = 0; m < MESSAGES; m++)
        expect(times_taken[m], 1);
}

/* Each thread completes its neighbour's requests while the neighbour keeps using the endpoint. */
static void waiting_for_a_neighbour(void)
{
    enum { TAG = THREADS };
    MPI_Request requests[THREADS][2];
    void *buffers[THREADS];
#pragma omp parallel num_threads(THREADS)
    for (int s = 0; s < LENGTH(typical_sizes); s++) {
        int mine = omp_get_thread_num(), theirs = (mine + 1) % THREADS, bytes = typical_sizes[s];
        struct ring ring = rings[mine];
        buffers[mine] = blank(bytes);
        MPI_Irecv(buffers[mine], bytes, MPI_BYTE, ring.from, TAG, ring.comm, &requests[mine][0]);
        requests[mine][1] = start_send(ring, bytes, TAG);
#pragma omp barrier
        if (mine % 2)
            stream(ring, mine);
        MPI_Waitall(2, requests[theirs], MPI_STATUSES_IGNORE);
        expect_received(buffers[theirs], payload(ring.from, TAG), bytes);
        free(buffers[theirs]);
#pragma omp barrier
    }
}

static void changing_teams(void)
{
    static const int team_sizes[] = {THREADS, 1, 3, 2, THREADS};
    for (int round = 0; round < LENGTH(team_sizes); round++) {
#pragma omp parallel for num_threads(team_sizes[round]) schedule(static, 1)
        for (int nth = 0; nth < THREADS; nth++)
            stream(rings[(nth + round) % THREADS], 0);
    }
}

/* Here two threads have each thread number. */
static void nested_teams(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        int outer = omp_get_thread_num();
#pragma omp parallel num_threads(2)
        {
            int inner = omp_get_thread_num();
            expect(omp_get_num_threads(), 2);
            stream(rings[2 * outer + inner], 0);
            stream(rings[inner], 1 + outer);
        }
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    for (int r = 0; r < THREADS; r++)
        rings[r] = ring_of(duplicate(MPI_COMM_WORLD));
    on_each_ring(all_on_one_communicator);
    on_each_ring(competing_matched_probes);
    waiting_for_a_neighbour();
    changing_teams();
    nested_teams();
    for (int r = 0; r < THREADS; r++)
        MPI_Comm_free(&rings[r].comm);
    return MPI_Finalize();
}
