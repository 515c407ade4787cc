/* An operation that travels as a message holds a request, and perhaps a packed copy of its data,
 * until the target has served it. So an origin that floods must now and then wait for
 * its targets. */
#include "adapter/rma/window.h"

#include "adapter/request.h"

/* Roughly what MPICH and the queue of the connection keep for one. */
enum { OPERATION_BYTES = 1024 };

static bool is_settled(MPIR_Win *window)
{
    return !MPIR_cc_get(MPIDIG_WIN(window, remote_cmpl_cnts)) &&
           MPIDIG_win_check_all_targets_remote_completed(window);
}

/* A target holds the answers that its origin has not taken yet. */
static uint64_t bytes_moved(const struct mep_window *ours)
{
    return ours->endpoint->bytes_sent + ours->endpoint->bytes_asked;
}

static bool is_ahead(const struct mep_window *ours)
{
    uint64_t bytes = bytes_moved(ours) - ours->settled_bytes;
    return bytes + ours->unsettled_operations * OPERATION_BYTES >
           (uint64_t)mep_settings.unreceived_limit;
}

int mep_rma_pace(MPIR_Win *window)
{
    struct mep_window *ours = mep_window_of(window);
    int error = MPI_SUCCESS;
    mep_hook_enter(ours->endpoint);
    if (!ours->unsettled_operations)
        ours->settled_bytes = bytes_moved(ours);
    for (int round = 0; !error && is_ahead(ours);) {
        if (is_settled(window)) {
            ours->settled_bytes = bytes_moved(ours);
            ours->unsettled_operations = 0;
        } else {
            error = mep_hook_wait_locked((int)ours->endpoint->index, round += round < 2);
        }
    }
    ours->unsettled_operations++;
    if (!error && !mep_request_reserve(ours->endpoint->index))
        error = mep_request_limit_error();
    mep_hook_leave(ours->endpoint);
    return error;
}
