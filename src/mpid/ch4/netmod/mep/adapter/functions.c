/* The two tables through which ch4 calls the netmod. */
#include "adapter/adapter.h"

#include "adapter/rma/calls.h"
#include "memory/alloc.h"

/* Most hooks ignore some of what ch4 passes them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int world_hook(void)
{
    return MPI_SUCCESS;
}

static int comm_hook(MPIR_Comm *comm)
{
    return MPI_SUCCESS;
}

static int type_hook(MPIR_Datatype *type)
{
    return MPI_SUCCESS;
}

static int op_hook(MPIR_Op *op)
{
    return MPI_SUCCESS;
}

/* ch4 checks this against the size of a pool that nothing draws on. */
static MPI_Aint no_buffers(void)
{
    return 0;
}

static void *alloc_memory(MPI_Aint bytes, MPIR_Info *info)
{
    char text[32];
    int is_given = false;
    if (info)
        MPIR_Info_get_impl(info, "mpi_minimum_memory_alignment", sizeof text - 1, text, &is_given);
    long alignment = is_given ? strtol(text, NULL, 10) : 0;
    return alignment > INT_MAX ? NULL
                               : mep_memory_alloc(mep_job.segment, (size_t)bytes,
                                                  (size_t)MPL_MAX(alignment, MEP_LINE_BYTES));
}

/* After a failure, MPICH looks among the blocks that it has bound to a kind of memory. */
static int free_memory(void *memory)
{
    return mep_memory_free(memory) ? MPI_SUCCESS : MPI_ERR_BASE;
}

static int process_id(MPIR_Comm *comm, int rank, uint64_t *id, bool remote)
{
    return MPID_Comm_get_lpid(comm, rank, id, remote);
}

static int is_on_node(int rank, MPIR_Comm *comm)
{
    int node;
    MPID_Get_node_id(comm, rank, &node);
    return node == (int)mep_bootstrap.node;
}

/* What is left out serves only ch4's active messages, which MEP does not use. */
MPIDI_NM_funcs_t MPIDI_NM_mep_funcs = {
    .init_local = mep_init_local,
    .init_world = world_hook,
    .post_init = mep_init_done,
    .mpi_finalize_hook = mep_finalize,

    .mpi_comm_commit_pre_hook = mep_comm_commit,
    .mpi_comm_commit_post_hook = comm_hook,
    .mpi_comm_free_hook = mep_comm_freed,
    .comm_set_hints = mep_info_set_hints,
    .comm_get_gpid = process_id,

    .am_eager_buf_limit = no_buffers,

    .get_local_upids = mep_dynamic_names,
    .upids_to_gpids = mep_dynamic_learn,
    .dynamic_send = mep_dynamic_send,
    .dynamic_recv = mep_dynamic_receive,
};

MPIDI_NM_native_funcs_t MPIDI_NM_native_mep_funcs = {
    .mpi_isend = mep_isend,
    .mpi_issend = mep_issend,
    .isend_coll = mep_isend_coll,
    .mpi_irecv = mep_irecv,
    .mpi_imrecv = mep_imrecv,
    .mpi_iprobe = mep_iprobe,
    .mpi_improbe = mep_improbe,
    .mpi_cancel_send = mep_cancel_send,
    .mpi_cancel_recv = mep_cancel_recv,
    .mpi_psend_init = mep_psend_init,
    .mpi_precv_init = mep_precv_init,
    .part_start = mep_partitioned_start,
    .mpi_pready_range = mep_pready_range,
    .mpi_pready_list = mep_pready_list,
    .mpi_parrived = mep_parrived,
    .rank_is_local = is_on_node,

    .mpi_type_commit_hook = type_hook,
    .mpi_type_free_hook = mep_type_freed,
    .mpi_op_commit_hook = op_hook,
    .mpi_op_free_hook = op_hook,

    .mpi_alloc_mem = alloc_memory,
    .mpi_free_mem = free_memory,
    .mpi_win_create = mep_win_create,
    .mpi_win_allocate = mep_win_allocate,
    .mpi_win_allocate_shared = mep_win_allocate_shared,
    .mpi_win_create_dynamic = mep_win_create_dynamic,
    .mpi_win_attach = mep_win_attach,
    .mpi_win_detach = mep_win_detach,
    .mpi_win_set_info = mep_win_set_info,
    .mpi_win_get_info = mep_win_get_info,
    .mpi_win_shared_query = mep_win_shared_query,
    .mpi_win_free = mep_win_free,

    .mpi_put = mep_rma_put,
    .mpi_get = mep_rma_get,
    .mpi_accumulate = mep_rma_accumulate,
    .mpi_get_accumulate = mep_rma_get_accumulate,
    .mpi_rput = mep_rma_rput,
    .mpi_rget = mep_rma_rget,
    .mpi_raccumulate = mep_rma_raccumulate,
    .mpi_rget_accumulate = mep_rma_rget_accumulate,
    .mpi_fetch_and_op = mep_rma_fetch_and_op,
    .mpi_compare_and_swap = mep_rma_compare_and_swap,

    .mpi_win_fence = mep_win_fence,
    .mpi_win_post = mep_win_post,
    .mpi_win_start = mep_win_start,
    .mpi_win_complete = mep_win_complete,
    .mpi_win_wait = mep_win_wait,
    .mpi_win_test = mep_win_test,
    .mpi_win_lock = mep_win_lock,
    .mpi_win_unlock = mep_win_unlock,
    .mpi_win_lock_all = mep_win_lock_all,
    .mpi_win_unlock_all = mep_win_unlock_all,
    .mpi_win_flush = mep_win_flush,
    .mpi_win_flush_all = mep_win_flush_all,
    .mpi_win_flush_local = mep_win_flush_local,
    .mpi_win_flush_local_all = mep_win_flush_local_all,
    .mpi_win_sync = mep_win_sync,
};
