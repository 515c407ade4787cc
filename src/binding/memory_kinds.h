/* MPI 4.1's memory allocation kinds. MEP takes every kind that it knows at any time, so requests
 * and assertions change only what the infos say. Any thread may call these. */
#ifndef MEP_BINDING_MEMORY_KINDS_H
#define MEP_BINDING_MEMORY_KINDS_H

#include "binding/call.h"
#include "mep_standard.h"

/* Notes mpi_assert_memory_alloc_kinds, if `info`, which may be NULL, lists only supported ones. A
 * window or a file goes by the communicator that it has to itself. */
void mep_kinds_assert(MPI_Comm comm, MPIR_Info *info);

/* For a communicator or a session that ends. */
void mep_kinds_forget(int handle);

#endif
