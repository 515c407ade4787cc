/* Linked into a program, this saves the kernel's counters for the TCP connections of rank 0's host
 * in the file "sockets", after all the traffic and before any connection is closed. */
#include <mpi.h>
#include <stdlib.h>

int MPI_Finalize(void)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && system("ss --tcp --info --numeric --oneline --no-header >sockets") != 0)
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    PMPI_Barrier(MPI_COMM_WORLD);
    return PMPI_Finalize();
}
