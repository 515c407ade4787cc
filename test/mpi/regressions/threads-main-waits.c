/* The main thread can complete requests that other threads started on their own communicators.
 * ranks: 2
 * env: OMP_NUM_THREADS=2 I_MPI_THREAD_SPLIT=1 I_MPI_THREAD_RUNTIME=openmp MEP_THREAD_SPLIT=1
 * MEP_THREAD_RUNTIME=openmp
 */
#include "case.h"
#include <omp.h>

enum { COUNT = 1 << 18 };
static int out[2][COUNT], in[2][COUNT];

int main(void)
{
    MPI_Comm comms[2];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    start(MPI_THREAD_MULTIPLE);
    int other = 1 - rank;
    for (int t = 0; t < 2; t++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[t]);
#pragma omp parallel num_threads(2)
    {
        int t = omp_get_thread_num();
        fill(out[t], COUNT, 10 * rank + t);
        MPI_Irecv(in[t], COUNT, MPI_INT, other, 0, comms[t], &requests[t]);
        MPI_Isend(out[t], COUNT, MPI_INT, other, 0, comms[t], &requests[2 + t]);
    }
    MPI_Waitall(4, requests, statuses);
    for (int t = 0; t < 2; t++) {
        expect_filled(in[t], COUNT, 10 * other + t);
        MPI_Comm_free(&comms[t]);
    }
    return MPI_Finalize();
}
