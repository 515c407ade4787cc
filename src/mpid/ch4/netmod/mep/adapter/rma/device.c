#include "adapter/rma/device.h"

#include "memory/cuda/copy.h"
#include "transport/shm/segment.h"

static bool find_own_part(const MPIR_Win *window, struct mep_gpu_buffer *buffer)
{
    return mep_gpu_suspected() && mep_gpu_find(window->base, (size_t)window->size, NULL, buffer);
}

bool mep_window_export_device(const MPIR_Win *window, struct mep_ipc_handle *exported)
{
    struct mep_gpu_buffer own;
    if (!find_own_part(window, &own))
        return false;
    *exported = mep_ipc_export(&own);
    return true;
}

/* A mapping needs a context, and only a rank whose own part is on a device has named one. */
void mep_window_map_device(MPIR_Win *window, int rank, const struct mep_ipc_handle *exported)
{
    struct mep_target *target = &mep_window_of(window)->targets[rank];
    uint32_t peer = mep_comm_peer(window->comm_ptr, rank);
    struct mep_gpu_buffer own;
    char *address;
    struct mep_ipc_mapping *mapping =
        peer != mep_job.rank && mep_ipc_reaches(&mep_job, peer) && find_own_part(window, &own)
            ? mep_ipc_map(peer, exported, own.context, &address)
            : NULL;
    if (mapping) {
        target->path = MEP_PATH_DEVICE;
        target->address = (uintptr_t)address;
        target->key = (uintptr_t)mapping;
    }
}

int mep_window_unmap_devices(MPIR_Win *window)
{
    const struct mep_target *targets = mep_window_of(window)->targets;
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    for (int rank = 0; rank < window->comm_ptr->local_size; rank++) {
        if (targets[rank].path == MEP_PATH_DEVICE)
            mep_ipc_release((struct mep_ipc_mapping *)(uintptr_t)targets[rank].key);
    }
    /* No rank may free its part before that. */
    return MPIR_Barrier(window->comm_ptr, &errflag);
}

/* An origin cannot tell what lies at an address in a dynamic window, so it is warned off CMA. */
void mep_window_note_device(const void *base, size_t bytes)
{
    if (mep_job.segment && mep_gpu_holds(base, bytes, NULL))
        mep_segment_self(mep_job.segment)->has_attached_device = true;
}

bool mep_rma_device_transfer(const struct mep_target *target, struct mep_span here,
                             struct mep_span there, bool putting, int *result)
{
    struct mep_gpu_buffer origin, place;
    bool from_device = mep_gpu_find(here.start, here.bytes, here.layout, &origin);
    if (target->path != MEP_PATH_MAPPED && target->path != MEP_PATH_DEVICE) {
        *result = MEP_DECLINED;
        return from_device;
    }
    if (!mep_gpu_find(there.start, there.bytes, there.layout, &place) && !from_device)
        return false;
    place.driver_only |= target->path == MEP_PATH_DEVICE;
    if (putting)
        mep_gpu_copy(&place, 0, &origin, 0, here.bytes);
    else
        mep_gpu_copy(&origin, 0, &place, 0, there.bytes);
    *result = MPI_SUCCESS;
    return true;
}
