/* 64 threads in each rank communicate at once, on a communicator each and on one that they share.
 * ranks: 2
 * env: OMP_NUM_THREADS=64 OMP_WAIT_POLICY=passive
 * configurations: shm ofi split
 */
#include "load.h"
#include <omp.h>

enum { THREADS = 64 };

static void talk(int thread, MPI_Comm comm)
{
    const int sizes[] = {0, 8, 5000, 300000};
    for (int n = 0; n < 3 * LENGTH(sizes); n++) {
        int bytes = sizes[n % LENGTH(sizes)];
        void *data = blank(bytes);
        MPI_Sendrecv(payload(rank, thread + n), bytes, MPI_BYTE, 1 - rank, thread, data, bytes,
                     MPI_BYTE, 1 - rank, thread, comm, MPI_STATUS_IGNORE);
        expect_received(data, payload(1 - rank, thread + n), bytes);
        free(data);
    }
}

int main(void)
{
    MPI_Comm comms[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int t = 0; t < THREADS; t++)
        comms[t] = duplicate(MPI_COMM_WORLD);
#pragma omp parallel num_threads(THREADS)
    {
        int thread = omp_get_thread_num(), sum;
        expect(omp_get_num_threads(), THREADS);
        talk(thread, comms[thread]);
        talk(thread, MPI_COMM_WORLD);
        MPI_Comm child = duplicate(comms[thread]);
        MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, child);
        expect(sum, size * thread);
        MPI_Comm_free(&child);
        MPI_Comm_free(&comms[thread]);
    }
    return MPI_Finalize();
}
