/* ch4's calls for one-sided communication. Each tries MEP's path, and then MPICH's. */
#include "adapter/rma/calls.h"

#include "adapter/request.h"
#include "adapter/rma/window.h"
#include "engine/wait.h"
#include "p2p/credit.h"

/* ch4 passes each call the target's address and hints, which MEP keeps itself. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static const struct mep_data no_result = {.type = MPI_DATATYPE_NULL};

static struct mep_data local(const void *start, int count, MPI_Datatype type)
{
    return (struct mep_data){.start = start, count, type};
}

static struct mep_data remote(MPI_Aint displacement, int count, MPI_Datatype type)
{
    return (struct mep_data){.displacement = displacement, count, type};
}

static int await_credit(struct mep_endpoint *endpoint)
{
    int error = MPI_SUCCESS;
    mep_hook_enter(endpoint);
    for (int round = 0; !error && !mep_credit_may_borrow(endpoint);)
        error = mep_hook_wait_locked((int)endpoint->index, round += round < 2);
    if (!error && !mep_request_reserve(endpoint->index))
        error = mep_request_limit_error();
    mep_hook_leave(endpoint);
    return error;
}

/* Whether the operation is now for MPICH. */
static bool declined(MPIR_Win *window, int *error)
{
    if (*error != MEP_DECLINED)
        return false;
    atomic_bool *sent = &mep_window_of(window)->sent_messages;
    if (!atomic_load_explicit(sent, memory_order_relaxed))
        atomic_store_explicit(sent, true, memory_order_relaxed);
    *error = await_credit(mep_window_of(window)->endpoint);
    return !*error;
}

static int poll_window(MPIR_Win *window)
{
    mep_recent_endpoint = mep_window_of(window)->endpoint->index;
    return mep_hook_test(NULL);
}

static int finished(MPIR_Win *window, int error, MPIR_Request **request)
{
    *request = error ? NULL : MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
    return !error && mep_window_poll_is_due() ? poll_window(window) : error;
}

int mep_rma_put(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    int error = mep_rma_transfer(window, rank, local(origin, origin_count, origin_type),
                                 remote(displacement, count, type), true, false);
    return declined(window, &error) ? MPIDIG_mpi_put(origin, origin_count, origin_type, rank,
                                                     displacement, count, type, window)
                                    : error;
}

int mep_rma_get(void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    int error = mep_rma_transfer(window, rank, local(origin, origin_count, origin_type),
                                 remote(displacement, count, type), false, false);
    return declined(window, &error) ? MPIDIG_mpi_get(origin, origin_count, origin_type, rank,
                                                     displacement, count, type, window)
                                    : error;
}

int mep_rma_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                       MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                       MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    int error = mep_rma_combine(window, rank, local(origin, origin_count, origin_type), no_result,
                                remote(displacement, count, type), op);
    return declined(window, &error) ? MPIDIG_mpi_accumulate(origin, origin_count, origin_type, rank,
                                                            displacement, count, type, op, window)
                                    : error;
}

int mep_rma_get_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                           void *result, int result_count, MPI_Datatype result_type, int rank,
                           MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                           MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    int error = mep_rma_combine(window, rank, local(origin, origin_count, origin_type),
                                local(result, result_count, result_type),
                                remote(displacement, count, type), op);
    return declined(window, &error)
               ? MPIDIG_mpi_get_accumulate(origin, origin_count, origin_type, result, result_count,
                                           result_type, rank, displacement, count, type, op, window)
               : error;
}

int mep_rma_rput(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                 MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                 MPIDI_av_entry_t *address, MPIDI_winattr_t attributes, MPIR_Request **request)
{
    int error = mep_rma_transfer(window, rank, local(origin, origin_count, origin_type),
                                 remote(displacement, count, type), true, true);
    return declined(window, &error) ? MPIDIG_mpi_rput(origin, origin_count, origin_type, rank,
                                                      displacement, count, type, window, request)
                                    : finished(window, error, request);
}

int mep_rma_rget(void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                 MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                 MPIDI_av_entry_t *address, MPIDI_winattr_t attributes, MPIR_Request **request)
{
    int error = mep_rma_transfer(window, rank, local(origin, origin_count, origin_type),
                                 remote(displacement, count, type), false, true);
    return declined(window, &error) ? MPIDIG_mpi_rget(origin, origin_count, origin_type, rank,
                                                      displacement, count, type, window, request)
                                    : finished(window, error, request);
}

int mep_rma_raccumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                        MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                        MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes,
                        MPIR_Request **request)
{
    int error = mep_rma_combine(window, rank, local(origin, origin_count, origin_type), no_result,
                                remote(displacement, count, type), op);
    return declined(window, &error)
               ? MPIDIG_mpi_raccumulate(origin, origin_count, origin_type, rank, displacement,
                                        count, type, op, window, request)
               : finished(window, error, request);
}

int mep_rma_rget_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                            void *result, int result_count, MPI_Datatype result_type, int rank,
                            MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                            MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes,
                            MPIR_Request **request)
{
    int error = mep_rma_combine(window, rank, local(origin, origin_count, origin_type),
                                local(result, result_count, result_type),
                                remote(displacement, count, type), op);
    return declined(window, &error)
               ? MPIDIG_mpi_rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                            result_type, rank, displacement, count, type, op,
                                            window, request)
               : finished(window, error, request);
}

int mep_rma_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                         MPI_Aint displacement, MPI_Op op, MPIR_Win *window,
                         MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    int error = mep_rma_combine(window, rank, local(origin, 1, type), local(result, 1, type),
                                remote(displacement, 1, type), op);
    return declined(window, &error)
               ? MPIDIG_mpi_fetch_and_op(origin, result, type, rank, displacement, op, window)
               : error;
}

int mep_rma_compare_and_swap(const void *origin, const void *expected, void *result,
                             MPI_Datatype type, int rank, MPI_Aint displacement, MPIR_Win *window,
                             MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    int error = mep_rma_swap(window, rank, origin, expected, result, remote(displacement, 1, type));
    return declined(window, &error) ? MPIDIG_mpi_compare_and_swap(origin, expected, result, type,
                                                                  rank, displacement, window)
                                    : error;
}

int mep_rma_complete_all(MPIR_Win *window)
{
    struct mep_window *ours = mep_window_of(window);
    struct mep_wait wait = {0};
    int error = MPI_SUCCESS;
    /* Acquire, paired with the release in mep_port_poll. */
    while (!error && atomic_load_explicit(&ours->pending, memory_order_acquire))
        error = mep_progress_round(&wait, mep_endpoint_bit(ours->endpoint->index));
    atomic_thread_fence(memory_order_seq_cst);
    return error;
}

int mep_rma_complete_at(int rank, MPIR_Win *window)
{
    return mep_rma_complete_all(window);
}

static bool flush_quickly(MPIR_Win *window)
{
    return MPIDIG_WIN(window, sync).access_epoch_type == MPIDIG_EPOTYPE_LOCK_ALL &&
           mep_window_flush_quickly(window);
}

/* MPI_Win_flush has tried that already. */
int mep_rma_win_flush(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    return MPIDIG_mpi_win_flush(rank, window);
}

int mep_rma_win_flush_local(int rank, MPIR_Win *window, MPIDI_av_entry_t *address)
{
    return flush_quickly(window) ? MPI_SUCCESS : MPIDIG_mpi_win_flush_local(rank, window);
}

int mep_rma_win_flush_all(MPIR_Win *window)
{
    return flush_quickly(window) ? MPI_SUCCESS : MPIDIG_mpi_win_flush_all(window);
}

int mep_rma_win_flush_local_all(MPIR_Win *window)
{
    return flush_quickly(window) ? MPI_SUCCESS : MPIDIG_mpi_win_flush_local_all(window);
}

static int await_posts(MPIR_Win *window, const int ranks[], int count)
{
    struct mep_window *ours = mep_window_of(window);
    int error = MPI_SUCCESS;
    mep_endpoint_enter(ours->endpoint);
    for (int i = 0, round = 0; i < count && !error;) {
        if (ours->targets[ranks[i]].posts)
            ours->targets[ranks[i++]].posts--;
        else
            error = mep_hook_wait_locked((int)ours->endpoint->index, round += round < 2);
    }
    mep_endpoint_leave(ours->endpoint);
    return error;
}

int mep_rma_win_start(MPIR_Group *group, int assertions, MPIR_Win *window)
{
    int *ranks = mep_alloc((group->size + 1) * sizeof *ranks);
    int error = MPIDIG_fill_ranks_in_win_grp(window, group, ranks);
    for (int i = 0; i < group->size && !error; i++) {
        if (ranks[i] == MPI_UNDEFINED)
            error = MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                         MPI_ERR_GROUP, "**group", "%s",
                                         "the group has a process that the window has not");
    }
    if (!error)
        error = MPIDIG_mpi_win_start(group, assertions | MPI_MODE_NOCHECK, window);
    if (!error && !(assertions & MPI_MODE_NOCHECK))
        error = await_posts(window, ranks, group->size);
    free(ranks);
    return error;
}

int mep_rma_win_sync(MPIR_Win *window)
{
    int error = mep_window_poll_is_due() ? poll_window(window) : MPI_SUCCESS;
    return error ? error : MPIDIG_mpi_win_sync(window);
}

/* MPICH polls only after its test, which would hide from a single call what has arrived. */
int mep_rma_win_test(MPIR_Win *window, int *flag)
{
    int error = poll_window(window);
    return error ? error : MPIDIG_mpi_win_test(window, flag);
}
