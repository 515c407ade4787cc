/* Finds the window that an active message is for. Threads on different endpoints do that at once,
 * while others create and free windows, so the table has a fixed place for each and needs no lock.
 */
#include "adapter.h"

/* By the context id of the window's own communicator. A peer sends nothing to a window before the
 * barrier that ends its creation, which orders the store before every load. */
static MPIR_Win *windows[MPIR_MAX_CONTEXT_MASK * MPIR_CONTEXT_INT_BITS];

uint64_t mep_hook_window_add(MPIR_Win *window)
{
    uint64_t id = MPIR_CONTEXT_READ_FIELD(PREFIX, window->comm_ptr->context_id);
    windows[id] = window;
    MPIDI_WIN(window, am_vci) = (int)mep_comm_of(window->comm_ptr)->receiver->index;
    return id;
}

MPIR_Win *mep_hook_window(uint64_t id)
{
    return windows[id];
}
