/* Epochs in which the target takes part: fences, and post, start, complete and wait. */
#include "adapter/rma/epoch.h"

static int check_no_exposure(const struct mep_win *win)
{
    return win->is_posted ? mep_sync_error("MPI_Win_wait has not ended the last epoch")
                          : MPI_SUCCESS;
}

int mep_win_fence(int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int error = mep_win_epoch(win) == MEP_EPOCH_FENCE ? MPI_SUCCESS : mep_win_check_no_access(win);
    if (error || (error = check_no_exposure(win)))
        return error;
    mep_win_flush_targets(win);
    mep_win_set_epoch(win,
                      assertions & MPI_MODE_NOSUCCEED ? MEP_EPOCH_NONE : MEP_EPOCH_AFTER_FENCE);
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
    int error = mep_win_epoch(win) == MEP_EPOCH_FENCE ? mep_win_check_no_access(win) : MPI_SUCCESS;
    if (error || (error = check_no_exposure(win)) ||
        (error = list_group(win, group, &win->origins)))
        return error;
    mep_win_enter(win);
    if (mep_win_epoch(win) == MEP_EPOCH_AFTER_FENCE)
        mep_win_set_epoch(win, MEP_EPOCH_NONE);
    win->is_posted = true;
    win->completions += (uint32_t)group->size;
    for (int i = 0; !(assertions & MPI_MODE_NOCHECK) && i < group->size; i++)
        mep_target_post(mep_window_target(&win->core, win->origins.ranks[i]));
    mep_win_leave(win);
    return MPI_SUCCESS;
}

int mep_win_start(MPIR_Group *group, int assertions, MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    struct mep_wait wait = {0};
    int error = mep_win_check_no_access(win);
    if (error || (error = list_group(win, group, &win->targets)))
        return error;
    mep_win_enter(win);
    mep_win_set_epoch(win, MEP_EPOCH_START);
    for (int i = 0; i < group->size; i++) {
        struct mep_target *target = mep_window_target(&win->core, win->targets.ranks[i]);
        while (!(assertions & MPI_MODE_NOCHECK) && !mep_target_take_post(target)) {
            mep_win_leave(win);
            mep_win_wait_round(win, &wait, &target->rank, 1);
            mep_win_enter(win);
        }
        mep_target_set_open(target, true);
    }
    mep_win_leave(win);
    return MPI_SUCCESS;
}

int mep_win_complete(MPIR_Win *window)
{
    struct mep_win *win = mep_win_of(window);
    if (mep_win_epoch(win) != MEP_EPOCH_START)
        return mep_sync_error("MPI_Win_start has begun no epoch");
    mep_win_enter(win);
    for (int i = 0; i < win->targets.count; i++) {
        struct mep_target *target = mep_window_peek(&win->core, win->targets.ranks[i]);
        mep_target_complete(target);
        mep_target_set_open(target, false);
    }
    mep_win_leave(win);
    for (int i = 0; i < win->targets.count; i++)
        mep_win_await_idle(win, mep_window_peek(&win->core, win->targets.ranks[i]));
    mep_win_set_epoch(win, MEP_EPOCH_NONE);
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
        return mep_sync_error("MPI_Win_post has begun no epoch");
    for (struct mep_wait wait = {0}; !has_all_completions(win);)
        mep_win_wait_round(win, &wait, win->origins.ranks, win->origins.count);
    win->is_posted = false;
    return MPI_SUCCESS;
}

int mep_win_test(MPIR_Win *window, int *flag)
{
    struct mep_win *win = mep_win_of(window);
    if (!win->is_posted)
        return mep_sync_error("MPI_Win_post has begun no epoch");
    if (!has_all_completions(win))
        mep_win_poll(win);
    *flag = has_all_completions(win);
    win->is_posted = !*flag;
    return MPI_SUCCESS;
}

int mep_win_quiesce(struct mep_win *win)
{
    struct mep_wait wait = {0};
    int error = mep_win_check_no_access(win) ?: check_no_exposure(win);
    if (error)
        return error;
    mep_win_enter(win);
    while (win->core.inquiries) {
        mep_win_leave(win);
        mep_win_wait_round(win, &wait, NULL, 0);
        mep_win_enter(win);
    }
    mep_win_leave(win);
    return MPI_SUCCESS;
}
