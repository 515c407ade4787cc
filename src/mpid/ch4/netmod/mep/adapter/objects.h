/* From a handle of MPI's to its object, for handles that may be wrong: MPICH's own macros trust the
 * index in them. Any thread may call these. */
#ifndef MEP_ADAPTER_OBJECTS_H
#define MEP_ADAPTER_OBJECTS_H

#include "adapter/adapter.h"

/* The top six bits of a handle tell how it is stored and what it stands for. */
MEP_INLINE bool mep_handle_is(int handle, unsigned storage, unsigned kind)
{
    return (unsigned)handle >> HANDLE_MPI_KIND_SHIFT ==
           (storage << (HANDLE_KIND_SHIFT - HANDLE_MPI_KIND_SHIFT) | kind);
}

/* What a handle that is not predefined stands for, or NULL. The object may have been freed. */
MEP_INLINE void *mep_object(int handle, unsigned kind, const MPIR_Object_alloc_t *pool)
{
    if (mep_handle_is(handle, HANDLE_KIND_DIRECT, kind) &&
        HANDLE_INDEX(handle) < (unsigned)pool->direct_size)
        return (char *)pool->direct + (size_t)HANDLE_INDEX(handle) * pool->size;
    if (mep_handle_is(handle, HANDLE_KIND_INDIRECT, kind) &&
        HANDLE_BLOCK(handle) < pool->indirect_size &&
        HANDLE_BLOCK_INDEX(handle) < HANDLE_NUM_INDICES)
        return (char *)pool->indirect[HANDLE_BLOCK(handle)] +
               (size_t)HANDLE_BLOCK_INDEX(handle) * pool->size;
    return NULL;
}

/* Likewise for a request in a block of an endpoint's pool, as all of MEP's own are. */
MEP_INLINE MPIR_Request *mep_pooled_request(MPI_Request handle)
{
    const MPIR_Object_alloc_t *pool =
        &MPIR_Request_mem[(handle & REQUEST_POOL_MASK) >> REQUEST_POOL_SHIFT];
    int block = (handle & REQUEST_BLOCK_MASK) >> REQUEST_BLOCK_SHIFT;
    if (MEP_UNLIKELY(!mep_handle_is(handle, HANDLE_KIND_INDIRECT, MPIR_REQUEST) ||
                     block >= pool->indirect_size))
        return NULL;
    return (MPIR_Request *)pool->indirect[block] + (handle & REQUEST_OBJECT_MASK);
}

/* Any request that is not predefined, or NULL if it has been freed or never was. */
static inline MPIR_Request *mep_live_request(MPI_Request handle)
{
    MPIR_Request *request = mep_handle_is(handle, HANDLE_KIND_DIRECT, MPIR_REQUEST)
                                ? mep_object(handle, MPIR_REQUEST, &MPIR_Request_mem[0])
                                : mep_pooled_request(handle);
    return request && MPIR_Object_get_ref(request) > 0 ? request : NULL;
}

#endif
