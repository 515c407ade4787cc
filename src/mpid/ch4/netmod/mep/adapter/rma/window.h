/* MPI's side of a window: its memory, its hints and its epochs. The lock of its endpoint guards
 * what changes. */
#ifndef MEP_ADAPTER_WINDOW_H
#define MEP_ADAPTER_WINDOW_H

#include "adapter/rma/hints.h"
#include "engine/wait.h"
#include "rma/window.h"

/* Of access. From the fifth on, every target is open. */
enum mep_epoch {
    MEP_EPOCH_NONE,
    MEP_EPOCH_AFTER_FENCE, /* which begins a fence's epoch only if an operation follows */
    MEP_EPOCH_START,
    MEP_EPOCH_LOCK,
    MEP_EPOCH_FENCE,
    MEP_EPOCH_LOCK_ALL,
};

/* A group, by ranks in the window. */
struct mep_win_group {
    int *ranks;
    int count, room;
};

struct mep_win {
    struct mep_window core;
    _Atomic enum mep_epoch epoch;
    MPIR_Win *mpich;

    /* What is known of all ranks' parts, so that most targets need not be asked. */
    uint64_t least_bytes, most_bytes;
    int32_t common_unit; /* 0 if they differ */

    unsigned lock_count;              /* of targets under MPI_Win_lock */
    struct mep_target *lazily_locked; /* see passive_target.c */
    bool has_had_several_locks;
    bool takes_all_locks; /* under MPI_Win_lock_all, without MPI_MODE_NOCHECK */
    bool is_posted;
    uint32_t completions; /* that the seat will have counted when the exposure ends */
    struct mep_win_group targets, origins;

    struct mep_hints hints;
    bool owns_base, shares_seats;
};

_Static_assert(sizeof(void *) <= sizeof(MPIDI_MEP_win_t), "see mep_pre.h");

/* NULL once the window is freed. */
MEP_INLINE struct mep_win *mep_win_of(const MPIR_Win *window)
{
    return *(struct mep_win *const *)(const void *)&window->dev.netmod.mep;
}

MEP_INLINE struct mep_win *mep_win_around(const struct mep_target *target)
{
    return MEP_CONTAINER(target->window, struct mep_win, core);
}

MEP_INLINE enum mep_epoch mep_win_epoch(const struct mep_win *win)
{
    return atomic_load_explicit(&win->epoch, memory_order_relaxed);
}

MEP_INLINE bool mep_epoch_is_passive(enum mep_epoch epoch)
{
    return epoch == MEP_EPOCH_LOCK || epoch == MEP_EPOCH_LOCK_ALL;
}

/* Whether operations may go to it. `target` is NULL if it was never used. */
MEP_INLINE bool mep_win_is_open(const struct mep_win *win, const struct mep_target *target)
{
    return mep_win_epoch(win) >= MEP_EPOCH_FENCE ||
           (target && atomic_load_explicit(&target->is_open, memory_order_relaxed));
}

extern _Thread_local unsigned mep_win_flushes;
void mep_win_poll(const struct mep_win *win);

/* For a call that completes operations. It must poll now and then even with nothing to wait for: a
 * loop of such calls may be waiting for a rank that needs this one to answer first. */
MEP_INLINE void mep_win_note_flush(struct mep_win *win)
{
    mep_window_note_flush(&win->core);
    if (MEP_UNLIKELY(++mep_win_flushes % 32 == 0))
        mep_win_poll(win);
}

/* Each error says what the program did wrong. */
#define mep_win_error(error_class, text)                                                           \
    MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, error_class,       \
                         "**fail", "%s", text)

/* flush.c. Their caller holds no lock. The first is one round of a wait for any of these ranks. */
void mep_win_wait_round(const struct mep_win *win, struct mep_wait *wait, const int ranks[],
                        int count);
/* As MPI_Win_flush_local_all does, but in any kind of epoch. */
void mep_win_await_buffers(MPIR_Win *window);

/* passive_target.c: under MPI_Win_lock_all, has the next packet to a target on another node lock
 * it. The caller holds the endpoint's lock. */
void mep_win_extend_lock(const struct mep_win *win, struct mep_target *target);

/* active_target.c, before the window is freed: an error in an epoch, and otherwise waits until
 * nothing is due. */
int mep_win_quiesce(struct mep_win *win);

/* shared.c: sets the seats, and then the memory of a window that has none yet. Both are collective
 * over the window's ranks on a node. The second returns whether there is memory. */
int mep_win_take_seats(struct mep_win *win);
int mep_win_take_memory(struct mep_win *win, bool *has_memory);
void mep_win_give_back(struct mep_win *win);
/* Tells a checker that peers may have overwritten the padding that this rank has stored there. */
void mep_win_define_shared(const struct mep_win *win);

/* arithmetic.c */
extern const struct mep_arithmetic mep_mpi_arithmetic;

MEP_INLINE bool mep_type_is_word_integer(MPI_Datatype type)
{
    return type == MPI_INT || type == MPI_LONG || type == MPI_UNSIGNED ||
           type == MPI_UNSIGNED_LONG || type == MPI_LONG_LONG || type == MPI_UNSIGNED_LONG_LONG ||
           type == MPI_INT32_T || type == MPI_INT64_T || type == MPI_UINT32_T ||
           type == MPI_UINT64_T;
}

#endif
