/* Epochs under locks.
 *
 * A lock on another node goes there with the first operation, which saves a round trip. But
 * programs take several locks in one order so as not to deadlock, and expect to get them in that
 * order. So a thread's next lock first waits for that one. And where threads share a window, each
 * waits for its lock at once, or another's MPI_Win_flush_all would have to. */
#include "adapter/rma/epoch.h"
#include "util/openmp.h"

/* This thread's last lock of that kind. Its window may be gone, and after a restart its endpoint.
 */
static _Thread_local struct lazy_lock {
    int endpoint; /* plus one, or 0 if there is none */
    uint32_t window;
    int rank;
} lazy_lock;

static struct lazy_lock name_of(const struct mep_target *target)
{
    return (struct lazy_lock){(int)target->window->endpoint->index + 1, target->window->id,
                              target->rank};
}

static bool is_of(struct lazy_lock lock, const struct mep_win *win)
{
    return lock.endpoint == (int)win->core.endpoint->index + 1 && lock.window == win->core.id;
}

/* Returns false once it is granted, or gone. */
static bool press(struct lazy_lock lock)
{
    struct mep_endpoint *endpoint =
        mep_job.endpoints[(unsigned)(lock.endpoint - 1) % mep_job.endpoint_count];
    mep_endpoint_enter(endpoint);
    const struct mep_window *window = mep_window_find(endpoint, lock.window);
    struct mep_target *target =
        window && lock.rank < window->size ? mep_window_peek(window, lock.rank) : NULL;
    bool is_due = target && target->outbox.lock_state;
    if (is_due)
        mep_outbox_flush(target);
    mep_endpoint_leave(endpoint);
    return is_due;
}

static __attribute__((noinline)) void await_grant(const struct mep_win *win, struct lazy_lock lock)
{
    for (struct mep_wait wait = {0}; press(lock);) {
        if (is_of(lock, win))
            mep_win_wait_round(win, &wait, &lock.rank, 1);
        else
            mep_progress_round(&wait, mep_endpoint_bit((unsigned)lock.endpoint - 1));
    }
}

static void await_own_lock(const struct mep_win *win)
{
    if (MEP_LIKELY(!lazy_lock.endpoint))
        return;
    await_grant(win, lazy_lock);
    lazy_lock.endpoint = 0;
}

static void take_lock(const struct mep_win *win, unsigned number, enum mep_lock_kind kind)
{
    struct mep_rma_seat *seat = &win->core.seats[number];
    struct mep_rma_claim claim = mep_claim_make(seat, kind);
    if (MEP_LIKELY(mep_claim_try(seat, &claim)))
        return;
    for (struct mep_wait wait = {.wants_ring = &seat->wants_ring}; !mep_claim_try(seat, &claim);)
        mep_win_wait_round(win, &wait, &seat->rank, 1);
}

static int count_lock(struct mep_win *win, const struct mep_target *target)
{
    int error = mep_win_epoch(win) == MEP_EPOCH_LOCK ? MPI_SUCCESS : mep_win_check_no_access(win);
    if (error || mep_win_is_open(win, target))
        return error ?: mep_sync_error("the target is locked already");
    mep_win_set_epoch(win, MEP_EPOCH_LOCK);
    win->has_had_several_locks |= ++win->lock_count > 1;
    return MPI_SUCCESS;
}

/* The caller holds the endpoint's lock, which this may give up for a while. */
static void lock_on_other_node(struct mep_win *win, struct mep_target *target)
{
    mep_outbox_lock(target, target->held);
    if (win->lock_count == 1 &&
        !(mep_job.threaded && (win->has_had_several_locks || mep_openmp_thread() >= 0))) {
        win->lazily_locked = target;
        lazy_lock = name_of(target);
        return;
    }
    target->is_claiming = true;
    mep_win_leave(win);
    await_grant(win, name_of(target));
    mep_win_enter(win);
    target->is_claiming = false;
}

int mep_win_lock(int type, int rank, int assertions, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    struct mep_win *win = mep_win_of(window);
    enum mep_lock_kind kind = assertions & MPI_MODE_NOCHECK ? MEP_UNLOCKED
                              : type == MPI_LOCK_SHARED     ? MEP_LOCK_SHARED
                                                            : MEP_LOCK_EXCLUSIVE;
    await_own_lock(win);
    mep_win_enter(win);
    struct mep_target *target =
        mep_window_peek(&win->core, rank) ?: mep_window_target(&win->core, rank);
    int error = count_lock(win, target);
    if (error) {
        mep_win_leave(win);
        return error;
    }
    target->held = kind;
    if (kind && target->seat == MEP_NO_SEAT)
        lock_on_other_node(win, target);
    mep_target_set_open(target, true);
    mep_win_leave(win);
    if (kind && target->seat != MEP_NO_SEAT)
        take_lock(win, (unsigned)target->seat, kind);
    return MPI_SUCCESS;
}

int mep_win_unlock(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    struct mep_win *win = mep_win_of(window);
    struct mep_target *target = mep_window_peek(&win->core, rank);
    if (mep_win_epoch(win) != MEP_EPOCH_LOCK || !mep_win_is_open(win, target))
        return mep_sync_error("MPI_Win_lock has not locked the target");
    enum mep_lock_kind kind = target->held;
    mep_win_enter(win);
    if (kind && target->seat == MEP_NO_SEAT)
        mep_outbox_unlock(target);
    else if (mep_target_is_busy(target))
        mep_outbox_flush(target);
    if (mep_target_is_busy(target)) {
        mep_win_leave(win);
        mep_win_await_idle(win, target);
        mep_win_enter(win);
    }
    if (win->lazily_locked == target) {
        win->lazily_locked = NULL;
        if (is_of(lazy_lock, win))
            lazy_lock.endpoint = 0;
    }
    mep_target_set_open(target, false);
    if (!--win->lock_count)
        mep_win_set_epoch(win, MEP_EPOCH_NONE);
    mep_win_leave(win);
    if (kind && target->seat != MEP_NO_SEAT)
        mep_window_release(&win->core, (unsigned)target->seat, kind);
    else
        atomic_thread_fence(memory_order_seq_cst);
    mep_win_note_flush(win);
    return MPI_SUCCESS;
}

void mep_win_extend_lock(const struct mep_win *win, struct mep_target *target)
{
    if (win->takes_all_locks && target->seat == MEP_NO_SEAT && !target->outbox.locked.next)
        mep_outbox_lock(target, MEP_LOCK_ALL);
}

int mep_win_lock_all(int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    int error = mep_win_check_no_access(win);
    if (error)
        return error;
    await_own_lock(win);
    win->takes_all_locks = !(assertions & MPI_MODE_NOCHECK);
    for (unsigned seat = 0; win->takes_all_locks && seat < win->core.seat_count; seat++)
        take_lock(win, seat, MEP_LOCK_ALL);
    mep_win_set_epoch(win, MEP_EPOCH_LOCK_ALL);
    return MPI_SUCCESS;
}

int mep_win_unlock_all(MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    if (mep_win_epoch(win) != MEP_EPOCH_LOCK_ALL)
        return mep_sync_error("MPI_Win_lock_all has not locked the window");
    mep_win_enter(win);
    while (!mep_list_empty(&win->core.locked))
        mep_outbox_unlock(MEP_CONTAINER(win->core.locked.next, struct mep_target, outbox.locked));
    mep_win_leave(win);
    mep_win_flush_targets(win);
    atomic_thread_fence(memory_order_seq_cst);
    for (unsigned seat = 0; win->takes_all_locks && seat < win->core.seat_count; seat++)
        mep_window_release(&win->core, seat, MEP_LOCK_ALL);
    win->takes_all_locks = false;
    mep_win_set_epoch(win, MEP_EPOCH_NONE);
    mep_win_note_flush(win);
    return MPI_SUCCESS;
}
