/* A receive that one thread posted lets the matching send finish, even while the only thread
 * inside MPI is blocked on another communicator.
 * ranks: 2
 * env: OMP_NUM_THREADS=2 I_MPI_THREAD_SPLIT=1 I_MPI_THREAD_RUNTIME=openmp MEP_THREAD_SPLIT=1
 * MEP_THREAD_RUNTIME=openmp MPIR_CVAR_CH4_NUM_VCIS=4
 */
#include "case.h"
#include <omp.h>

enum { COUNT = 1 << 21 };
static int data[COUNT];

int main(void)
{
    MPI_Comm a, b;
    MPI_Request request;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_dup(MPI_COMM_WORLD, &a);
    MPI_Comm_dup(MPI_COMM_WORLD, &b);
    if (rank == 1)
        fill(data, COUNT, 9);
#pragma omp parallel num_threads(2)
    {
        int worker = omp_get_thread_num() == 1;
        if (worker && rank == 0)
            MPI_Irecv(data, COUNT, MPI_INT, 1, 0, b, &request);
#pragma omp barrier
        if (!worker)
            MPI_Barrier(a);
#pragma omp barrier
        if (worker && rank == 1)
            MPI_Ssend(data, COUNT, MPI_INT, 0, 0, b);
#pragma omp barrier
        if (!worker)
            MPI_Barrier(a); /* rank 0 waits here until the send on b has finished */
#pragma omp barrier
        if (worker && rank == 0)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    expect_filled(data, COUNT, 9);
    MPI_Comm_free(&a);
    MPI_Comm_free(&b);
    return MPI_Finalize();
}
