/* How many blocks a collective has. A patch has mpi_f08 ask here before it copies the datatypes of
 * MPI_Alltoallw and its kin. The collective reports an invalid communicator, so these answer 0. */
#include "binding/fortran/arguments.h"

void peers(const MPI_Fint *comm, int *count) __asm__("mep_fortran_peers_");
void neighbors(const MPI_Fint *comm, int *sources, int *targets) __asm__("mep_fortran_neighbors_");

void peers(const MPI_Fint *comm, int *count)
{
    int is_inter;
    *count = 0;
    if (*comm != MPI_COMM_NULL && !PMPI_Comm_test_inter(*comm, &is_inter))
        (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(*comm, count);
}

void neighbors(const MPI_Fint *comm, int *sources, int *targets)
{
    int topology, rank, weighted;
    *sources = *targets = 0;
    if (*comm == MPI_COMM_NULL || PMPI_Topo_test(*comm, &topology))
        return;
    if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(*comm, sources, targets, &weighted);
    } else if (topology == MPI_GRAPH) {
        PMPI_Comm_rank(*comm, &rank);
        PMPI_Graph_neighbors_count(*comm, rank, sources);
        *targets = *sources;
    } else if (topology == MPI_CART) {
        PMPI_Cartdim_get(*comm, sources);
        *targets = *sources *= 2;
    }
}
