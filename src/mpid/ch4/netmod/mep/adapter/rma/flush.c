/* Waiting on a window, and MPI's flushes. */
#include "adapter/diagnosis/awaited.h"
#include "adapter/rma/epoch.h"

enum { ALL_TARGETS = INT_MIN };

_Thread_local unsigned mep_win_flushes;

/* A failure of other work that the round advances shows in that work's request. */
void mep_win_wait_round(const struct mep_win *win, struct mep_wait *wait, const int ranks[],
                        int count)
{
    mep_awaited_note_epoch((struct mep_awaited_epoch){win->mpich, ranks, count});
    mep_progress_round(wait, mep_endpoint_bit(win->core.endpoint->index));
    mep_awaited_note_epoch((struct mep_awaited_epoch){0});
}

void mep_win_poll(const struct mep_win *win)
{
    mep_progress_test(mep_endpoint_bit(win->core.endpoint->index));
}

struct flush {
    void (*begin)(struct mep_target *target);
    bool (*has_ended)(const struct mep_target *target, uint64_t serial);
};

static const struct flush at_targets = {mep_outbox_flush, mep_outbox_is_flushed};
static const struct flush of_buffers = {mep_outbox_hurry, mep_outbox_is_released};

static struct mep_target *busy_target(const struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_target, outbox.busy);
}

/* `only` is NULL for all targets. */
static const struct mep_target *laggard(const struct mep_window *core,
                                        const struct mep_target *only, const struct flush *kind,
                                        uint64_t serial)
{
    if (only)
        return kind->has_ended(only, serial) ? NULL : only;
    for (const struct mep_list *link = core->busy.next; link != &core->busy; link = link->next) {
        if (!busy_target(link)->is_claiming && !kind->has_ended(busy_target(link), serial))
            return busy_target(link);
    }
    return NULL;
}

static void flush_outboxes(struct mep_win *win, struct mep_target *only, const struct flush *kind)
{
    struct mep_window *core = &win->core;
    struct mep_wait wait = {0};
    mep_win_enter(win);
    if (only)
        kind->begin(only);
    for (struct mep_list *link = core->busy.next, *next; !only && link != &core->busy;
         link = next) {
        next = link->next;
        kind->begin(busy_target(link));
    }
    uint64_t serial = core->serial;
    for (const struct mep_target *late; (late = laggard(core, only, kind, serial));) {
        mep_win_leave(win);
        mep_win_wait_round(win, &wait, &late->rank, 1);
        mep_win_enter(win);
    }
    mep_win_leave(win);
}

static void flush_every(struct mep_win *win, const struct flush *kind)
{
    /* Acquire, paired with the release in outbox.c's `settle`, for what has been fetched. */
    if (atomic_load_explicit(&win->core.busy_count, memory_order_acquire))
        flush_outboxes(win, NULL, kind);
}

void mep_win_flush_targets(struct mep_win *win)
{
    flush_every(win, &at_targets);
}

void mep_win_await_buffers(MPIR_Win *window)
{
    flush_every(mep_win_of(window), &of_buffers);
}

void mep_win_await_idle(const struct mep_win *win, const struct mep_target *target)
{
    if (!mep_target_is_busy(target))
        return;
    for (struct mep_wait wait = {0}; mep_target_is_busy(target);)
        mep_win_wait_round(win, &wait, &target->rank, 1);
}

/* A program may flush to learn that a lock on another node is granted. */
static void flush_with_lock(struct mep_win *win, int rank)
{
    mep_win_enter(win);
    struct mep_target *target =
        rank == ALL_TARGETS ? win->lazily_locked : mep_window_target(&win->core, rank);
    if (target) {
        mep_win_extend_lock(win, target);
        mep_outbox_flush(target);
    }
    mep_win_leave(win);
}

static int flush(MPIR_Win *window, int rank, const struct flush *kind)
{
    struct mep_win *win = mep_win_of(window);
    const struct mep_window *core = &win->core;
    if (!mep_epoch_is_passive(mep_win_epoch(win)))
        return mep_sync_error("the window is not locked");
    if (rank != ALL_TARGETS && !mep_win_is_open(win, mep_window_peek(core, rank)))
        return mep_sync_error("the target is not locked");
    if (kind == &at_targets && (unsigned)core->size > core->seat_count)
        flush_with_lock(win, rank);
    struct mep_target *target = rank == ALL_TARGETS ? NULL : mep_window_peek(core, rank);
    if (rank == ALL_TARGETS)
        flush_every(win, kind);
    else if (target && mep_target_is_busy(target))
        flush_outboxes(win, target, kind);
    /* A put must be seen before any later get. */
    atomic_thread_fence(memory_order_seq_cst);
    mep_win_note_flush(win);
    return MPI_SUCCESS;
}

int mep_win_flush(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    return flush(window, rank, &at_targets);
}

int mep_win_flush_local(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    return flush(window, rank, &of_buffers);
}

int mep_win_flush_all(MPIR_Win *window)
{
    return flush(window, ALL_TARGETS, &at_targets);
}

int mep_win_flush_local_all(MPIR_Win *window)
{
    return flush(window, ALL_TARGETS, &of_buffers);
}

int mep_win_sync(MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    if (!mep_epoch_is_passive(mep_win_epoch(win)))
        return mep_sync_error("the window is not locked");
    mep_win_note_flush(win);
    atomic_thread_fence(memory_order_seq_cst);
    return MPI_SUCCESS;
}
