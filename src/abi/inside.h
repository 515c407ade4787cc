/* What libmpi does for libmpi_abi besides MPI's functions. Any thread may call these. */
#ifndef MEP_ABI_INSIDE_H
#define MEP_ABI_INSIDE_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* For the lengths of arrays. They raise no error, so that the user's own call does: for a handle
 * that has no answer, the rank is MPI_UNDEFINED and the others are 0. */
int mep_abi_rank_in(MPI_Comm comm) MPICH_API_PUBLIC;
int mep_abi_peers(MPI_Comm comm) MPICH_API_PUBLIC;
int mep_abi_neighbours(MPI_Comm comm, bool outgoing) MPICH_API_PUBLIC;

/* Has a failed spawn fill the user's array with this, in place of MPI_ERR_SPAWN. Only for the time
 * when the layer is loaded. */
void mep_abi_set_spawn_class(int error_class) MPICH_API_PUBLIC;

/* For free(). It ends the job if there is no memory. */
void *mep_abi_alloc(size_t count, size_t item_bytes) MPICH_API_PUBLIC;

/* Raises MPI_ERR_OTHER for a limit of the layer's. */
int mep_abi_refuse(const char *function, const char *what, int limit) MPICH_API_PUBLIC;

#endif
