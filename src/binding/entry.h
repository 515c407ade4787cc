/* What the fast entry points share.
 *
 * Each makes one combined test of its arguments and serves the common case itself. Any other call,
 * and so every invalid one, goes to MPICH's general version, which finds and reports the error. */
#ifndef MEP_BINDING_ENTRY_H
#define MEP_BINDING_ENTRY_H

#include "core/wait.h"
#include "request.h"

/* Profiling tools replace the MPI_ name and call the PMPI_ one. */
#define MEP_PROFILED(name) extern __typeof__(P##name)(name) __attribute__((weak, alias("P" #name)))

/* MPICH's versions, renamed by a patch. */
__typeof__(MPI_Send) mep_general_send;
__typeof__(MPI_Isend) mep_general_isend;
__typeof__(MPI_Recv) mep_general_recv;
__typeof__(MPI_Irecv) mep_general_irecv;
__typeof__(MPI_Wait) mep_general_wait;
__typeof__(MPI_Waitall) mep_general_waitall;

/* The top six bits of a handle tell how it is stored and what it stands for. */
MEP_INLINE bool mep_handle_is(int handle, unsigned storage, unsigned kind)
{
    return (unsigned)handle >> HANDLE_MPI_KIND_SHIFT ==
           (storage << (HANDLE_KIND_SHIFT - HANDLE_MPI_KIND_SHIFT) | kind);
}

MEP_INLINE bool mep_is_running(void)
{
    return mep_job.endpoint_count != 0;
}

#endif
