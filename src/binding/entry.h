/* What the fast entry points share.
 *
 * Each makes one combined test of its arguments and serves the common case itself. Any other call,
 * and so every invalid one, goes to MPICH's general version, which finds and reports the error. */
#ifndef MEP_BINDING_ENTRY_H
#define MEP_BINDING_ENTRY_H

#include "adapter/objects.h"
#include "adapter/request.h"
#include "engine/wait.h"
#include "memory/gpu/gpu.h"

/* Profiling tools replace the MPI_ name and call the PMPI_ one. */
#define MEP_PROFILED(name) extern __typeof__(P##name)(name) __attribute__((weak, alias("P" #name)))

/* The same for a function of which MPICH has a version, which a patch renames. */
#define MEP_ENTRY(name, general)                                                                   \
    __typeof__(P##name) mep_general_##general;                                                     \
    MEP_PROFILED(name)

/* In the place of an error code: nothing has happened, and the call is one for MPICH. */
enum { MEP_UNSERVED = -1 };

/* What a call returns. `comm` may be NULL. */
MEP_INLINE int mep_outcome(const char *name, MPIR_Comm *comm, int error)
{
    return MEP_UNLIKELY(error) ? MPIR_Err_return_comm(comm, name, error) : MPI_SUCCESS;
}

MEP_INLINE bool mep_is_plain(const void *buffer, MPI_Count count, MPI_Datatype type)
{
    /* No predefined type has 256 bytes, so those of a longer buffer might not be countable. */
    return mep_handle_is(type, HANDLE_KIND_BUILTIN, MPIR_DATATYPE) && count >= 0 &&
           count <= INT64_MAX / 256 && (MEP_LIKELY(buffer) || !count);
}

MEP_INLINE size_t mep_bytes_of(MPI_Count count, MPI_Datatype type)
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
