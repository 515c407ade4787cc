/* A program that knows nothing of GPUs. */
#include <mpi.h>

int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize();
}
