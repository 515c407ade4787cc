/* Put and get. */
#include "adapter/rma/window.h"

#include "adapter/rma/device.h"
#include "transport/shm/cma.h"
#include "transport/shm/segment.h"

static void copy(struct mep_span to, struct mep_span from)
{
    if (MEP_LIKELY(!to.layout))
        mep_span_pack(from, to.start);
    else if (!from.layout)
        mep_layout_unpack(to.layout, to.start, 0, from.start, from.bytes);
    else
        mep_layout_copy(to, 0, from, 0, from.bytes);
}

/* If the kernel refuses part of it, MPICH does the whole again, which is harmless. */
static bool by_cma(const struct mep_target *target, struct mep_span here, struct mep_span there,
                   bool putting)
{
    unsigned member = (unsigned)target->key;
    if (!target->bytes && mep_job.segment->directory->members[member].has_attached_device)
        return false;
    return !(putting ? mep_cma_write(mep_job.segment, member, (uintptr_t)there.start, here.start,
                                     here.bytes)
                     : mep_cma_read(mep_job.segment, member, here.start, (uintptr_t)there.start,
                                    here.bytes));
}

static bool by_fabric(MPIR_Win *window, int rank, struct mep_span here, struct mep_span there,
                      bool putting)
{
    struct mep_window *ours = mep_window_of(window);
    uint32_t peer = mep_comm_peer(window->comm_ptr, rank);
    uint64_t *key = &ours->targets[rank].key;
    mep_endpoint_enter(ours->endpoint);
    if (ours->rkeys && !*key)
        *key = mep_remote_make_key(ours->endpoint, peer, &ours->rkeys[rank]);
    bool started = (*key || !ours->rkeys) &&
                   mep_remote_access(ours->endpoint, peer, putting, here.start, here.bytes,
                                     (uintptr_t)there.start, *key, &ours->pending);
    mep_endpoint_leave(ours->endpoint);
    return started;
}

int mep_rma_truncated(size_t bytes, size_t room)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_TRUNCATE, "**truncate", "**truncate %d %d",
                                (int)mep_min(bytes, INT_MAX), (int)mep_min(room, INT_MAX));
}

int mep_rma_transfer(MPIR_Win *window, int rank, struct mep_data origin, struct mep_data data,
                     bool putting, bool now)
{
    const struct mep_target *target = &mep_window_of(window)->targets[rank];
    uint64_t offset;
    int error = mep_window_admit(window, rank, data, &offset);
    if (MEP_UNLIKELY(error))
        return error;
    struct mep_span here = mep_span_of(origin.start, origin.count, origin.type);
    struct mep_span there =
        mep_span_of((void *)(uintptr_t)(target->address + offset), data.count, data.type);
    struct mep_span to = putting ? there : here, from = putting ? here : there;
    if (MEP_UNLIKELY(from.bytes > to.bytes))
        return mep_rma_truncated(from.bytes, to.bytes);
    if (mep_gpu_suspected() && from.bytes &&
        mep_rma_device_transfer(target, here, there, putting, &error))
        return error;
    if (MEP_LIKELY(target->path == MEP_PATH_MAPPED) || !from.bytes) {
        if (from.bytes)
            copy(to, from);
        return MPI_SUCCESS;
    }
    if (here.layout || there.layout)
        return MEP_DECLINED;
    here.bytes = from.bytes;
    bool done = target->path == MEP_PATH_CMA ? by_cma(target, here, there, putting)
                                             : target->path == MEP_PATH_FABRIC && !now &&
                                                   by_fabric(window, rank, here, there, putting);
    return done ? MPI_SUCCESS : MEP_DECLINED;
}
