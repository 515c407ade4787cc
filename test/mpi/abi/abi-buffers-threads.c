/* Threads send through one shared buffer and through buffers of their own, and flush, detach and
 * attach at the same time.
 * ranks: 2
 * configurations: shm split
 */
#include "../../support/check.h"
#include <omp.h>

enum { THREADS = 4, ROUNDS = 200, LARGEST = 200 * KIB, ROOM = LARGEST + MPI_BSEND_OVERHEAD };

static void exchange(MPI_Comm comm, int thread, int round)
{
    int bytes = (round * 7919 + thread) % (round % 3 ? KIB : LARGEST), nth = round + 300 * thread;
    void *got = blank(bytes);
    MPI_Bsend(payload(rank, nth), bytes, MPI_BYTE, 1 - rank, thread, comm);
    MPI_Recv(got, bytes, MPI_BYTE, 1 - rank, thread, comm, MPI_STATUS_IGNORE);
    expect_received(got, payload(1 - rank, nth), bytes);
    free(got);
}

static void work(int thread, MPI_Comm own)
{
    void *buffer = blank(ROOM), *address;
    int room;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request flush;
        MPI_Comm_attach_buffer(own, round % 2 ? buffer : MPI_BUFFER_AUTOMATIC, ROOM);
        exchange(own, thread, round);
        MPI_Comm_detach_buffer(own, &address, &room);
        memset(buffer, 0, ROOM);

        /* After the flush this thread has nothing in the shared buffer, so there is always room. */
        exchange(MPI_COMM_WORLD, thread, round);
        if (round % 2) {
            MPI_Buffer_flush();
        } else {
            MPI_Buffer_iflush(&flush);
            MPI_Wait(&flush, MPI_STATUS_IGNORE);
        }
    }
    free(buffer);
}

int main(void)
{
    MPI_Comm own[THREADS];
    void *shared = blank(THREADS * ROOM);
    int room;
    start(MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++)
        own[i] = duplicate(MPI_COMM_WORLD);
    MPI_Buffer_attach(shared, THREADS * ROOM);
#pragma omp parallel num_threads(THREADS)
    {
        expect(omp_get_num_threads(), THREADS);
        work(omp_get_thread_num(), own[omp_get_thread_num()]);
    }
    MPI_Buffer_detach(&shared, &room);
    expect(is_blank((char *)shared + room, GUARD_BYTES), true);
    free(shared);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&own[i]);
    return MPI_Finalize();
}
