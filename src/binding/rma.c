/* MPI_Put, MPI_Get, MPI_Fetch_and_op and MPI_Win_flush for predefined datatypes, in a window that
 * is mapped here and under MPI_Win_lock_all. */
#include "binding/entry.h"

#include "adapter/rma/window.h"

MEP_INLINE MPIR_Win *locked_window(MPI_Win handle, int rank)
{
    MPIR_Win *window = mep_is_running() ? mep_object(handle, MPIR_WIN, &MPIR_Win_mem) : NULL;
    /* A window that was freed had no epoch. */
    return MEP_LIKELY(window &&
                      MPIDIG_WIN(window, sync).access_epoch_type == MPIDIG_EPOTYPE_LOCK_ALL &&
                      (unsigned)rank < (unsigned)window->comm_ptr->local_size)
               ? window
               : NULL;
}

/* Where the target's data lies, or NULL if this is not the common case. */
MEP_INLINE void *place_of(const void *origin, int count, MPI_Datatype type, int rank,
                          MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                          MPI_Win handle)
{
    MPIR_Win *window = locked_window(handle, rank);
    if (MEP_UNLIKELY(!window || !mep_is_plain(origin, count, type) || count != target_count ||
                     type != target_type))
        return NULL;
    const struct mep_target *target = &mep_window_of(window)->targets[rank];
    uint64_t offset;
    if (MEP_UNLIKELY(target->path != MEP_PATH_MAPPED ||
                     __builtin_mul_overflow(displacement, target->unit, &offset) ||
                     offset + mep_bytes_of(count, type) > target->bytes || offset > target->bytes))
        return NULL;
    void *place = (void *)(uintptr_t)(target->address + offset);
    /* Of a mapped window, only the rank's own part can be on a device. */
    return !mep_gpu_suspected() || (mep_is_on_host(origin) &&
                                    (rank != window->comm_ptr->rank || mep_is_on_host(place)))
               ? place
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

MEP_ENTRY(MPI_Fetch_and_op, fetch_and_op);
int PMPI_Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                      int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win)
{
    void *place = place_of(result_addr, 1, datatype, target_rank, target_disp, 1, datatype, win);
    return MEP_LIKELY(place && (origin_addr || op == MPI_NO_OP) &&
                      (!mep_gpu_suspected() || mep_is_on_host(origin_addr)) &&
                      mep_rma_fetch_quickly(locked_window(win, target_rank), target_rank, place,
                                            origin_addr, result_addr, datatype, op))
               ? MPI_SUCCESS
               : mep_general_fetch_and_op(origin_addr, result_addr, datatype, target_rank,
                                          target_disp, op, win);
}

MEP_ENTRY(MPI_Win_flush, win_flush);
int PMPI_Win_flush(int rank, MPI_Win win)
{
    MPIR_Win *window = locked_window(win, rank);
    return MEP_LIKELY(window && mep_window_flush_quickly(window))
               ? MPI_SUCCESS
               : mep_general_win_flush(rank, win);
}
