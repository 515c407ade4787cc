/* MPI's calls that begin, flush and end epochs. */
#include "adapter/diagnosis/awaited.h"
#include "adapter/rma/calls.h"
#include "adapter/rma/window.h"

/* ch4 passes some calls the target's address, and MEP needs few of MPI's assertions. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { ALL_TARGETS = INT_MIN };

#define refuse(text) mep_win_error(MPI_ERR_RMA_SYNC, text)

_Thread_local unsigned mep_win_flushes;

static void enter(const struct mep_win *win)
{
    mep_endpoint_enter(win->core.endpoint);
}

static void leave(const struct mep_win *win)
{
    mep_endpoint_leave(win->core.endpoint);
}

static void set_epoch(struct mep_win *win, enum mep_epoch epoch)
{
    atomic_store_explicit(&win->epoch, epoch, memory_order_relaxed);
}

static void set_open(struct mep_target *target, bool is_open)
{
    atomic_store_explicit(&target->is_open, is_open, memory_order_relaxed);
}

static int check_no_access(const struct mep_win *win)
{
    static const char *const faults[] = {
        [MEP_EPOCH_START] = "MPI_Win_complete has not ended the last epoch",
        [MEP_EPOCH_LOCK] = "MPI_Win_unlock has not ended the last epoch",
        [MEP_EPOCH_FENCE] = "MPI_Win_fence has not ended the last epoch",
        [MEP_EPOCH_LOCK_ALL] = "MPI_Win_unlock_all has not ended the last epoch"};
    enum mep_epoch epoch = mep_win_epoch(win);
    return epoch <= MEP_EPOCH_AFTER_FENCE ? MPI_SUCCESS : refuse(faults[epoch]);
}

static int check_no_exposure(const struct mep_win *win)
{
    return win->is_posted ? refuse("MPI_Win_wait has not ended the last epoch") : MPI_SUCCESS;
}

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

/* Flushes. */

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

static struct mep_target *locked_target(const struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_target, outbox.locked);
}

/* `only` is NULL for all targets. */
static const struct mep_target *laggard(const struct mep_window *core,
                                        const struct mep_target *only, const struct flush *kind,
                                        uint64_t serial)
{
    if (only)
        return kind->has_ended(only, serial) ? NULL : only;
    for (const struct mep_list *link = core->busy.next; link != &core->busy; link = link->next) {
        if (!kind->has_ended(busy_target(link), serial))
            return busy_target(link);
    }
    return NULL;
}

static void flush_outboxes(struct mep_win *win, struct mep_target *only, const struct flush *kind)
{
    struct mep_window *core = &win->core;
    struct mep_wait wait = {0};
    enter(win);
    if (only)
        kind->begin(only);
    for (struct mep_list *link = core->busy.next, *next; !only && link != &core->busy;
         link = next) {
        next = link->next;
        kind->begin(busy_target(link));
    }
    uint64_t serial = core->serial;
    for (const struct mep_target *late; (late = laggard(core, only, kind, serial));) {
        leave(win);
        mep_win_wait_round(win, &wait, &late->rank, 1);
        enter(win);
    }
    leave(win);
}

static void flush_every(struct mep_win *win, const struct flush *kind)
{
    /* Acquire, paired with the release in outbox.c's `settle`, for what has been fetched. */
    if (atomic_load_explicit(&win->core.busy_count, memory_order_acquire))
        flush_outboxes(win, NULL, kind);
}

void mep_win_await_buffers(MPIR_Win *window)
{
    flush_every(mep_win_of(window), &of_buffers);
}

static void await_idle(const struct mep_win *win, const struct mep_target *target)
{
    if (!mep_target_is_busy(target))
        return;
    for (struct mep_wait wait = {0}; mep_target_is_busy(target);)
        mep_win_wait_round(win, &wait, &target->rank, 1);
}

/* A program may flush to learn that a lock on another node is granted. */
static void claim_due_locks(struct mep_win *win)
{
    struct mep_list *locked = &win->core.locked;
    enter(win);
    for (struct mep_list *link = locked->next; link != locked; link = link->next)
        mep_outbox_flush(locked_target(link));
    leave(win);
}

static int flush(MPIR_Win *window, int rank, const struct flush *kind)
{
    struct mep_win *win = mep_win_of(window);
    struct mep_target *target = rank == ALL_TARGETS ? NULL : mep_window_peek(&win->core, rank);
    enum mep_epoch epoch = mep_win_epoch(win);
    if (!mep_epoch_is_passive(epoch))
        return refuse("the window is not locked");
    if (rank != ALL_TARGETS && !mep_win_is_open(win, target))
        return refuse("the target is not locked");
    bool claims = epoch == MEP_EPOCH_LOCK && kind == &at_targets;
    if (rank == ALL_TARGETS) {
        if (claims)
            claim_due_locks(win);
        flush_every(win, kind);
    } else if (target && (mep_target_is_busy(target) || (claims && target->seat == MEP_NO_SEAT))) {
        flush_outboxes(win, target, kind);
    }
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
        return refuse("the window is not locked");
    mep_win_note_flush(win);
    atomic_thread_fence(memory_order_seq_cst);
    return MPI_SUCCESS;
}

/* Locks. */

static void take_lock(const struct mep_win *win, unsigned number, enum mep_lock_kind kind)
{
    struct mep_rma_seat *seat = &win->core.seats[number];
    struct mep_rma_claim claim = mep_claim_make(seat, kind);
    if (MEP_LIKELY(mep_claim_try(seat, &claim)))
        return;
    for (struct mep_wait wait = {.wants_ring = &seat->wants_ring}; !mep_claim_try(seat, &claim);)
        mep_win_wait_round(win, &wait, &seat->rank, 1);
}

static int open_target(struct mep_win *win, struct mep_target *target, enum mep_lock_kind kind)
{
    int error = mep_win_epoch(win) == MEP_EPOCH_LOCK ? MPI_SUCCESS : check_no_access(win);
    if (error || mep_win_is_open(win, target))
        return error ?: refuse("the target is locked already");
    set_epoch(win, MEP_EPOCH_LOCK);
    set_open(target, true);
    win->lock_count++;
    target->held = kind;
    if (kind && target->seat == MEP_NO_SEAT)
        mep_outbox_lock(target, kind);
    return MPI_SUCCESS;
}

int mep_win_lock(int type, int rank, int assertions, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    struct mep_win *win = mep_win_of(window);
    enum mep_lock_kind kind = assertions & MPI_MODE_NOCHECK ? MEP_UNLOCKED
                              : type == MPI_LOCK_SHARED     ? MEP_LOCK_SHARED
                                                            : MEP_LOCK_EXCLUSIVE;
    enter(win);
    struct mep_target *target =
        mep_window_peek(&win->core, rank) ?: mep_window_target(&win->core, rank);
    int error = open_target(win, target, kind);
    leave(win);
    if (!error && kind && target->seat != MEP_NO_SEAT)
        take_lock(win, (unsigned)target->seat, kind);
    return error;
}

int mep_win_unlock(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    struct mep_win *win = mep_win_of(window);
    struct mep_target *target = mep_window_peek(&win->core, rank);
    if (mep_win_epoch(win) != MEP_EPOCH_LOCK || !mep_win_is_open(win, target))
        return refuse("MPI_Win_lock has not locked the target");
    enum mep_lock_kind kind = target->held;
    enter(win);
    if (kind && target->seat == MEP_NO_SEAT)
        mep_outbox_unlock(target);
    else if (mep_target_is_busy(target))
        mep_outbox_flush(target);
    set_open(target, false);
    if (!--win->lock_count)
        set_epoch(win, MEP_EPOCH_NONE);
    leave(win);
    await_idle(win, target);
    if (kind && target->seat != MEP_NO_SEAT)
        mep_window_release(&win->core, (unsigned)target->seat, kind);
    else
        atomic_thread_fence(memory_order_seq_cst);
    mep_win_note_flush(win);
    return MPI_SUCCESS;
}

/* A target on another node is locked by the first operation on it. */
int mep_win_lock_all(int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    int error = check_no_access(win);
    if (error)
        return error;
    win->takes_all_locks = !(assertions & MPI_MODE_NOCHECK);
    for (unsigned seat = 0; win->takes_all_locks && seat < win->core.seat_count; seat++)
        take_lock(win, seat, MEP_LOCK_ALL);
    set_epoch(win, MEP_EPOCH_LOCK_ALL);
    return MPI_SUCCESS;
}

int mep_win_unlock_all(MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    if (mep_win_epoch(win) != MEP_EPOCH_LOCK_ALL)
        return refuse("MPI_Win_lock_all has not locked the window");
    enter(win);
    while (!mep_list_empty(&win->core.locked))
        mep_outbox_unlock(locked_target(win->core.locked.next));
    leave(win);
    flush_every(win, &at_targets);
    atomic_thread_fence(memory_order_seq_cst);
    for (unsigned seat = 0; win->takes_all_locks && seat < win->core.seat_count; seat++)
        mep_window_release(&win->core, seat, MEP_LOCK_ALL);
    win->takes_all_locks = false;
    set_epoch(win, MEP_EPOCH_NONE);
    mep_win_note_flush(win);
    return MPI_SUCCESS;
}

/* Active targets. */

int mep_win_fence(int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int error = mep_win_epoch(win) == MEP_EPOCH_FENCE ? MPI_SUCCESS : check_no_access(win);
    if (error || (error = check_no_exposure(win)))
        return error;
    flush_every(win, &at_targets);
    set_epoch(win, assertions & MPI_MODE_NOSUCCEED ? MEP_EPOCH_NONE : MEP_EPOCH_AFTER_FENCE);
    return MPIR_Barrier(window->comm_ptr, &errflag);
}

static int translate(MPIR_Group *group, MPIR_Comm *comm, int ranks[])
{
    if (mep_comm_of(comm)->ranks_are_peers) {
        for (int i = 0; i < group->size; i++) {
            uint64_t process = group->lrank_to_lpid[i].lpid;
            ranks[i] = process < (uint64_t)comm->local_size ? (int)process : MPI_UNDEFINED;
        }
        return MPI_SUCCESS;
    }
    int *own = ranks + group->size;
    for (int i = 0; i < group->size; i++)
        own[i] = i;
    MPIR_Group *all;
    int error = MPIR_Comm_group_impl(comm, &all);
    if (error)
        return error;
    error = MPIR_Group_translate_ranks_impl(group, group->size, own, all, ranks);
    MPIR_Group_free_impl(all);
    return error;
}

static int list_group(const struct mep_win *win, MPIR_Group *group, struct mep_win_group *members)
{
    if (group->size > members->room) {
        members->room = group->size;
        members->ranks = mep_realloc(members->ranks, 2 * sizeof(int) * members->room);
    }
    members->count = group->size;
    int error = group->size ? translate(group, win->mpich->comm_ptr, members->ranks) : MPI_SUCCESS;
    for (int i = 0; !error && i < group->size; i++) {
        if (members->ranks[i] == MPI_UNDEFINED)
            error = mep_win_error(MPI_ERR_GROUP, "the group has a process that the window has not");
    }
    return error;
}

int mep_win_post(MPIR_Group *group, int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    int error = mep_win_epoch(win) == MEP_EPOCH_FENCE ? check_no_access(win) : MPI_SUCCESS;
    if (error || (error = check_no_exposure(win)) ||
        (error = list_group(win, group, &win->origins)))
        return error;
    enter(win);
    if (mep_win_epoch(win) == MEP_EPOCH_AFTER_FENCE)
        set_epoch(win, MEP_EPOCH_NONE);
    win->is_posted = true;
    win->completions += (uint32_t)group->size;
    for (int i = 0; !(assertions & MPI_MODE_NOCHECK) && i < group->size; i++)
        mep_target_post(mep_window_target(&win->core, win->origins.ranks[i]));
    leave(win);
    return MPI_SUCCESS;
}

int mep_win_start(MPIR_Group *group, int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    struct mep_wait wait = {0};
    int error = check_no_access(win);
    if (error || (error = list_group(win, group, &win->targets)))
        return error;
    enter(win);
    set_epoch(win, MEP_EPOCH_START);
    for (int i = 0; i < group->size; i++) {
        struct mep_target *target = mep_window_target(&win->core, win->targets.ranks[i]);
        while (!(assertions & MPI_MODE_NOCHECK) && !mep_target_take_post(target)) {
            leave(win);
            mep_win_wait_round(win, &wait, &target->rank, 1);
            enter(win);
        }
        set_open(target, true);
    }
    leave(win);
    return MPI_SUCCESS;
}

int mep_win_complete(MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    if (mep_win_epoch(win) != MEP_EPOCH_START)
        return refuse("MPI_Win_start has begun no epoch");
    enter(win);
    for (int i = 0; i < win->targets.count; i++) {
        struct mep_target *target = mep_window_peek(&win->core, win->targets.ranks[i]);
        mep_target_complete(target);
        set_open(target, false);
    }
    leave(win);
    for (int i = 0; i < win->targets.count; i++)
        await_idle(win, mep_window_peek(&win->core, win->targets.ranks[i]));
    set_epoch(win, MEP_EPOCH_NONE);
    return MPI_SUCCESS;
}

static bool has_all_completions(const struct mep_win *win)
{
    /* Acquire, paired with the releases in mep_target_complete and serve.c, for the data. */
    return atomic_load_explicit(&win->core.seats[win->core.seat].completions,
                                memory_order_acquire) == win->completions;
}

int mep_win_wait(MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    if (!win->is_posted)
        return refuse("MPI_Win_post has begun no epoch");
    for (struct mep_wait wait = {0}; !has_all_completions(win);)
        mep_win_wait_round(win, &wait, win->origins.ranks, win->origins.count);
    win->is_posted = false;
    return MPI_SUCCESS;
}

int mep_win_test(MPIR_Win *window, int *flag)
{
    struct mep_win *win = mep_win_of(window);
    if (!win->is_posted)
        return refuse("MPI_Win_post has begun no epoch");
    if (!has_all_completions(win))
        mep_win_poll(win);
    *flag = has_all_completions(win);
    win->is_posted = !*flag;
    return MPI_SUCCESS;
}

int mep_win_quiesce(struct mep_win *win)
{
    struct mep_wait wait = {0};
    int error = check_no_access(win) ?: check_no_exposure(win);
    if (error)
        return error;
    enter(win);
    while (win->core.inquiries) {
        leave(win);
        mep_win_wait_round(win, &wait, NULL, 0);
        enter(win);
    }
    leave(win);
    return MPI_SUCCESS;
}
