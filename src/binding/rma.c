/* One-sided operations on predefined datatypes at a target that is mapped here, and MPI_Win_flush
 * of a target that has nothing under way. */
#include "binding/entry.h"

#include "adapter/rma/window.h"
#include "rma/word.h"

/* NULL unless the target has been used, and an epoch gives access to it. */
MEP_INLINE struct mep_target *open_target(MPI_Win handle, int rank)
{
    MPIR_Win *window = mep_is_running() ? mep_object(handle, MPIR_WIN, &MPIR_Win_mem) : NULL;
    struct mep_win *win = MEP_LIKELY(window) ? mep_win_of(window) : NULL;
    if (MEP_UNLIKELY(!win || (unsigned)rank >= (unsigned)win->core.size))
        return NULL;
    struct mep_target *target = mep_window_peek(&win->core, rank);
    return MEP_LIKELY(mep_win_is_open(win, target)) ? target : NULL;
}

/* Where the target's data lies, or NULL if this is not the common case. */
MEP_INLINE void *place_at(const struct mep_target *target, const void *origin, int count,
                          MPI_Datatype type, MPI_Aint displacement)
{
    uint64_t offset;
    if (MEP_UNLIKELY(!target || !mep_is_plain(origin, count, type) ||
                     atomic_load_explicit(&target->path, memory_order_relaxed) != MEP_PATH_MAPPED ||
                     __builtin_mul_overflow(displacement, target->unit, &offset) ||
                     offset + mep_bytes_of(count, type) > target->bytes || offset > target->bytes))
        return NULL;
    void *place = (void *)(uintptr_t)(target->address + offset);
    /* Of a mapped window, only the rank's own part can be on a device. */
    return !mep_gpu_suspected() || (mep_is_on_host(origin) &&
                                    (target->rank != target->window->rank || mep_is_on_host(place)))
               ? place
               : NULL;
}

MEP_INLINE void *place_of(const void *origin, int count, MPI_Datatype type, int rank,
                          MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                          MPI_Win handle)
{
    return MEP_LIKELY(count == target_count && type == target_type)
               ? place_at(open_target(handle, rank), origin, count, type, displacement)
               : NULL;
}

MEP_ENTRY(MPI_Put, put);
int PMPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
             MPI_Win win)
{
    void *place = place_of(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                           target_count, target_datatype, win);
    if (MEP_UNLIKELY(!place))
        return mep_general_put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                               target_count, target_datatype, win);
    mep_copy(place, origin_addr, mep_bytes_of(origin_count, origin_datatype));
    return MPI_SUCCESS;
}

MEP_ENTRY(MPI_Get, get);
int PMPI_Get(void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
             MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    const void *place = place_of(origin_addr, origin_count, origin_datatype, target_rank,
                                 target_disp, target_count, target_datatype, win);
    if (MEP_UNLIKELY(!place))
        return mep_general_get(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                               target_count, target_datatype, win);
    mep_copy(origin_addr, place, mep_bytes_of(origin_count, origin_datatype));
    return MPI_SUCCESS;
}

/* Returns false, having done nothing, unless it sums, replaces or reads a number of one word. */
MEP_INLINE bool accumulate_word(const void *origin, void *result, bool fetches, MPI_Datatype type,
                                int rank, MPI_Aint displacement, MPI_Op op, MPI_Win handle)
{
    const struct mep_target *target = open_target(handle, rank);
    void *place = place_at(target, fetches ? result : origin, 1, type, displacement);
    bool is_integer = mep_type_is_word_integer(type), reads = fetches && op == MPI_NO_OP;
    size_t bytes = MPIR_Datatype_get_basic_size(type);
    if (MEP_UNLIKELY(!place || !mep_is_word(place, bytes) || target->window->has_nic_atomics ||
                     !(is_integer || type == MPI_DOUBLE || type == MPI_FLOAT) ||
                     !(reads || (origin && (op == MPI_SUM || op == MPI_REPLACE))) ||
                     (mep_gpu_suspected() && !mep_is_on_host(origin))))
        return false;
    struct mep_piece piece = {.action = reads               ? MEP_READ
                                        : op == MPI_REPLACE ? MEP_REPLACE
                                        : is_integer        ? MEP_ADD
                                                            : MEP_COMBINE,
                              .fetches = fetches,
                              .bytes = (uint32_t)bytes,
                              .op = op,
                              .type = type};
    mep_endpoint_enter(target->window->endpoint);
    mep_word_accumulate(target->window, (unsigned)target->seat, place, &piece, origin, result);
    mep_endpoint_leave(target->window->endpoint);
    return true;
}

MEP_ENTRY(MPI_Fetch_and_op, fetch_and_op);
int PMPI_Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                      int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win)
{
    return MEP_LIKELY(accumulate_word(origin_addr, result_addr, true, datatype, target_rank,
                                      target_disp, op, win))
               ? MPI_SUCCESS
               : mep_general_fetch_and_op(origin_addr, result_addr, datatype, target_rank,
                                          target_disp, op, win);
}

MEP_ENTRY(MPI_Accumulate, accumulate);
int PMPI_Accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, int target_count,
                    MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
    return origin_count == 1 && target_count == 1 && origin_datatype == target_datatype &&
                   accumulate_word(origin_addr, NULL, false, origin_datatype, target_rank,
                                   target_disp, op, win)
               ? MPI_SUCCESS
               : mep_general_accumulate(origin_addr, origin_count, origin_datatype, target_rank,
                                        target_disp, target_count, target_datatype, op, win);
}

MEP_ENTRY(MPI_Win_flush, win_flush);
int PMPI_Win_flush(int rank, MPI_Win win)
{
    const struct mep_target *target = open_target(win, rank);
    if (MEP_UNLIKELY(!target || target->seat == MEP_NO_SEAT || mep_target_is_busy(target) ||
                     !mep_epoch_is_passive(mep_win_epoch(mep_win_around(target)))))
        return mep_general_win_flush(rank, win);
    /* A put must be seen before any later get. */
    atomic_thread_fence(memory_order_seq_cst);
    mep_win_note_flush(mep_win_around(target));
    return MPI_SUCCESS;
}
