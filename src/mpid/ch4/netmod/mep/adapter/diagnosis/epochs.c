/* MPICH's waits in an epoch do not say what they are for. While the watch is on from the start,
 * these stand before the calls that have them, and leave a note. */
#include "adapter/diagnosis/awaited.h"

static MPIDI_NM_native_funcs_t inner;

static void at_rank(MPIR_Win *window, int rank)
{
    mep_awaited_note_epoch((struct mep_awaited_epoch){window, rank, NULL});
}

static void at_group(MPIR_Win *window, MPIR_Group *group)
{
    mep_awaited_note_epoch((struct mep_awaited_epoch){window, MPI_ANY_SOURCE, group});
}

static int over(int error)
{
    at_group(NULL, NULL);
    return error;
}

static int lock(int type, int rank, int assertions, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    at_rank(window, rank);
    return over(inner.mpi_win_lock(type, rank, assertions, window, address));
}

static int lock_all(int assertions, MPIR_Win *window)
{
    at_group(window, NULL);
    return over(inner.mpi_win_lock_all(assertions, window));
}

static int start(MPIR_Group *group, int assertions, MPIR_Win *window)
{
    at_group(window, group);
    return over(inner.mpi_win_start(group, assertions, window));
}

#define WAITS_FOR_RANK(call)                                                                       \
    static int call(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)                         \
    {                                                                                              \
        at_rank(window, rank);                                                                     \
        return over(inner.mpi_##call(rank, window, address));                                      \
    }

#define WAITS_FOR_GROUP(call, group)                                                               \
    static int call(MPIR_Win *window)                                                              \
    {                                                                                              \
        at_group(window, group);                                                                   \
        return over(inner.mpi_##call(window));                                                     \
    }

WAITS_FOR_RANK(win_unlock)
WAITS_FOR_RANK(win_flush)
WAITS_FOR_RANK(win_flush_local)
WAITS_FOR_GROUP(win_unlock_all, NULL)
WAITS_FOR_GROUP(win_flush_all, NULL)
WAITS_FOR_GROUP(win_flush_local_all, NULL)
WAITS_FOR_GROUP(win_complete, MPIDIG_WIN(window, sync).sc.group)
WAITS_FOR_GROUP(win_wait, MPIDIG_WIN(window, sync).pw.group)

void mep_awaited_watch_epochs(void)
{
    MPIDI_NM_native_funcs_t *calls = MPIDI_NM_native_func;
    if (calls->mpi_win_lock == lock)
        return;
    inner = *calls;
    calls->mpi_win_lock = lock;
    calls->mpi_win_lock_all = lock_all;
    calls->mpi_win_start = start;
    calls->mpi_win_unlock = win_unlock;
    calls->mpi_win_flush = win_flush;
    calls->mpi_win_flush_local = win_flush_local;
    calls->mpi_win_unlock_all = win_unlock_all;
    calls->mpi_win_flush_all = win_flush_all;
    calls->mpi_win_flush_local_all = win_flush_local_all;
    calls->mpi_win_complete = win_complete;
    calls->mpi_win_wait = win_wait;
}
