/* What the calls that begin, flush and end epochs share. */
#ifndef MEP_RMA_EPOCH_H
#define MEP_RMA_EPOCH_H

#include "adapter/rma/calls.h"
#include "adapter/rma/window.h"

/* ch4 passes some calls the target's address, and MEP needs few of MPI's assertions. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define mep_sync_error(text) mep_win_error(MPI_ERR_RMA_SYNC, text)

MEP_INLINE void mep_win_enter(const struct mep_win *win)
{
    mep_endpoint_enter(win->core.endpoint);
}

MEP_INLINE void mep_win_leave(const struct mep_win *win)
{
    mep_endpoint_leave(win->core.endpoint);
}

static inline void mep_win_set_epoch(struct mep_win *win, enum mep_epoch epoch)
{
    atomic_store_explicit(&win->epoch, epoch, memory_order_relaxed);
}

static inline void mep_target_set_open(struct mep_target *target, bool is_open)
{
    atomic_store_explicit(&target->is_open, is_open, memory_order_relaxed);
}

static inline int mep_win_check_no_access(const struct mep_win *win)
{
    static const char *const faults[] = {
        [MEP_EPOCH_START] = "MPI_Win_complete has not ended the last epoch",
        [MEP_EPOCH_LOCK] = "MPI_Win_unlock has not ended the last epoch",
        [MEP_EPOCH_FENCE] = "MPI_Win_fence has not ended the last epoch",
        [MEP_EPOCH_LOCK_ALL] = "MPI_Win_unlock_all has not ended the last epoch"};
    enum mep_epoch epoch = mep_win_epoch(win);
    return epoch <= MEP_EPOCH_AFTER_FENCE ? MPI_SUCCESS : mep_sync_error(faults[epoch]);
}

/* flush.c. Their caller holds no lock. The first completes all operations at their targets. */
void mep_win_flush_targets(struct mep_win *win);
void mep_win_await_idle(const struct mep_win *win, const struct mep_target *target);

#endif
