/* What the fast entry points share.
 *
 * Each makes one combined test of its arguments and serves the common case itself. Any other call,
 * and so every invalid one, goes to MPICH's general version, which finds and reports the error. */
#ifndef MEP_BINDING_ENTRY_H
#define MEP_BINDING_ENTRY_H

#include "adapter/objects.h"
#include "adapter/request.h"
#include "engine/wait.h"
#include "memory/cuda/driver.h"

/* Profiling tools replace the MPI_ name and call the PMPI_ one. */
#define MEP_PROFILED(name) extern __typeof__(P##name)(name) __attribute__((weak, alias("P" #name)))

/* MPICH's versions, renamed by a patch. */
__typeof__(MPI_Send) mep_general_send;
__typeof__(MPI_Isend) mep_general_isend;
__typeof__(MPI_Recv) mep_general_recv;
__typeof__(MPI_Irecv) mep_general_irecv;
__typeof__(MPI_Wait) mep_general_wait;
__typeof__(MPI_Waitall) mep_general_waitall;
__typeof__(MPI_Put) mep_general_put;
__typeof__(MPI_Get) mep_general_get;
__typeof__(MPI_Fetch_and_op) mep_general_fetch_and_op;
__typeof__(MPI_Win_flush) mep_general_win_flush;

MEP_INLINE bool mep_is_plain(const void *buffer, int count, MPI_Datatype type)
{
    return mep_handle_is(type, HANDLE_KIND_BUILTIN, MPIR_DATATYPE) && count >= 0 &&
           (buffer || !count);
}

MEP_INLINE size_t mep_bytes_of(int count, MPI_Datatype type)
{
    return (size_t)count * MPIR_Datatype_get_basic_size(type);
}

MEP_INLINE bool mep_is_running(void)
{
    return mep_job.endpoint_count != 0;
}

MEP_INLINE bool mep_is_on_host(const void *buffer)
{
    return mep_host_is_known(buffer) || !mep_gpu_has_address(buffer);
}

/* Both of those, and on a host without CUDA at the price of the first. */
MEP_INLINE bool mep_is_running_on_host(const void *buffer)
{
    return !mep_gpu_suspected() || (mep_is_running() && mep_is_on_host(buffer));
}

#endif
