/* A message is matched by communicator, source and tag, never by thread number: what thread 0
 * sends here is received by thread 1, and the other way round.
 * ranks: 2
 * env: OMP_NUM_THREADS=2 I_MPI_THREAD_SPLIT=1 I_MPI_THREAD_RUNTIME=openmp MEP_THREAD_SPLIT=1
 * MEP_THREAD_RUNTIME=openmp
 */
#include "case.h"
#include <omp.h>

enum { MAX = 1 << 18 };
static int data[2][MAX];

int main(void)
{
    MPI_Comm comms[2];
    start(MPI_THREAD_MULTIPLE);
    for (int c = 0; c < 2; c++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[c]);
#pragma omp parallel num_threads(2)
    for (int count = 1, c = omp_get_thread_num() ^ rank; count <= MAX; count *= 512) {
        if (rank == 0) {
            fill(data[c], count, count + c);
            MPI_Send(data[c], count, MPI_INT, 1, 0, comms[c]);
        } else {
            MPI_Recv(data[c], count, MPI_INT, 0, 0, comms[c], MPI_STATUS_IGNORE);
            expect_filled(data[c], count, count + c);
        }
    }
    for (int c = 0; c < 2; c++)
        MPI_Comm_free(&comms[c]);
    return MPI_Finalize();
}
