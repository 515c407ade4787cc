/* The life of a window. */
#include "adapter/rma/window.h"

#include "adapter/rma/device.h"
#include "transport/shm/cma.h"
#include "transport/shm/segment.h"
#include <sys/mman.h>

enum { MAX_WINDOWS = MPIR_MAX_CONTEXT_MASK * MPIR_CONTEXT_INT_BITS };

/* What a rank tells the others. */
struct notice {
    uint64_t address, bytes;
    uint64_t fabric_address, fabric_key;
    uint64_t attached; /* where its list lies */
    int32_t unit;
    int16_t registered, has_rkey;
    int32_t on_device;
    struct mep_ipc_handle device;
};

/* For active messages. Threads on different endpoints look here at once, while others create and
 * free windows, so each has a fixed place: the context id of its own communicator. A peer sends
 * nothing to a window before the barrier that ends its creation, which orders the store before
 * every load. */
static MPIR_Win *windows[MAX_WINDOWS];

uint64_t mep_hook_window_add(MPIR_Win *window)
{
    uint64_t id = MPIR_CONTEXT_READ_FIELD(PREFIX, window->comm_ptr->context_id);
    windows[id] = window;
    MPIR_Object_set_ref(window, 1);
    window->name[0] = '\0';
    memset(&window->dev.netmod.mep, 0, sizeof window->dev.netmod.mep);
    MPIDI_WIN(window, am_vci) = (int)mep_comm_of(window->comm_ptr)->receiver->index;
    return id;
}

MPIR_Win *mep_hook_window(uint64_t id)
{
    return id < MAX_WINDOWS ? windows[id] : NULL;
}

void mep_hook_window_posted(MPIR_Win *window, int rank)
{
    mep_window_of(window)->targets[rank].posts++;
}

static bool has_other_nodes(MPIR_Comm *comm)
{
    for (int rank = 0; rank < comm->local_size; rank++) {
        uint32_t peer = mep_comm_peer(comm, rank);
        if (peer != mep_job.rank && mep_segment_member(mep_job.segment, peer) < 0)
            return true;
    }
    return false;
}

static struct notice own_notice(MPIR_Win *window, struct mep_window *ours)
{
    /* A dynamic window's displacements are addresses, and its memory comes later. */
    if (window->create_flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return (struct notice){.attached = (uintptr_t)&ours->attached, .unit = 1};
    struct notice notice = {(uintptr_t)window->base, window->size, .unit = window->disp_unit};
    notice.on_device = mep_window_export_device(window, &notice.device);
    if (window->size && !notice.on_device && has_other_nodes(window->comm_ptr)) {
        mep_endpoint_enter(ours->endpoint);
        notice.registered =
            mep_remote_register(ours->endpoint, window->base, window->size, &ours->region);
        mep_endpoint_leave(ours->endpoint);
        notice.has_rkey = notice.registered && mep_remote_has_rkeys(ours->endpoint->job);
        notice.fabric_address = ours->region.address;
        notice.fabric_key = ours->region.key;
    }
    return notice;
}

static struct mep_target find_path(MPIR_Win *window, int rank, const struct notice *notice)
{
    MPIR_Comm *comm = window->comm_ptr;
    const MPIDIG_win_shared_info_t *mapped = MPIDIG_WIN(window, shared_table);
    struct mep_target target = {notice->address,   0, notice->bytes, notice->unit,
                                MEP_PATH_MESSAGES, 0};
    int member = mep_segment_member(mep_job.segment, mep_comm_peer(comm, rank));
    if (rank == comm->rank) {
        target.path = MEP_PATH_MAPPED;
    } else if (mapped && comm->intranode_table[rank] >= 0) {
        target.path = MEP_PATH_MAPPED;
        target.address = (uintptr_t)mapped[comm->intranode_table[rank]].shm_base_addr;
    } else if (member >= 0 && !notice->on_device &&
               mep_cma_probe(mep_job.segment, (unsigned)member)) {
        target.path = MEP_PATH_CMA;
        target.key = (uint64_t)member;
    } else if (member < 0 && notice->registered) {
        target.path = MEP_PATH_FABRIC;
        target.address = notice->fabric_address;
        target.key = notice->fabric_key;
    }
    return target;
}

/* Collective. */
static int gather_rkeys(MPIR_Comm *comm, struct mep_window *ours, const struct notice all[])
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    bool any = false;
    for (int rank = 0; rank < comm->local_size; rank++)
        any |= all[rank].has_rkey;
    if (!any)
        return MPI_SUCCESS;
    ours->rkeys = mep_alloc(comm->local_size * sizeof *ours->rkeys);
    return MPIR_Allgather(&ours->region.rkey, sizeof *ours->rkeys, MPI_BYTE, ours->rkeys,
                          sizeof *ours->rkeys, MPI_BYTE, comm, &errflag);
}

static void leave_network(struct mep_window *ours, int ranks)
{
    mep_endpoint_enter(ours->endpoint);
    if (ours->region.handle)
        mep_remote_deregister(ours->endpoint, &ours->region);
    for (int rank = 0; ours->rkeys && rank < ranks; rank++) {
        if (ours->targets[rank].path == MEP_PATH_FABRIC && ours->targets[rank].key)
            mep_remote_drop_key(ours->endpoint, ours->targets[rank].key);
    }
    mep_endpoint_leave(ours->endpoint);
    free(ours->rkeys);
}

/* Collective. Without shared memory for them, accumulates go through MPICH. */
static int create_accumulate_locks(MPIR_Win *window, struct mep_window *ours)
{
    MPIR_Comm *comm = window->comm_ptr;
    if (comm->local_size == 1)
        ours->accumulate_locks = mep_alloc_pages(sizeof *ours->accumulate_locks);
    else if (MPIDIG_WIN(window, shared_table) && comm->node_comm->local_size == comm->local_size)
        return mep_hook_shared_alloc(comm->node_comm,
                                     comm->local_size * sizeof *ours->accumulate_locks,
                                     (void **)&ours->accumulate_locks);
    return MPI_SUCCESS;
}

int mep_window_created(MPIR_Win *window)
{
    MPIR_Comm *comm = window->comm_ptr;
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    if (window->create_flavor == MPI_WIN_FLAVOR_SHARED && mep_nodes_are_split() &&
        has_other_nodes(comm))
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_RMA_SHARED, "**fail", "%s",
                                    "the ranks share no memory; see the warning at the start");
    if (window->create_flavor == MPI_WIN_FLAVOR_SHARED &&
        comm->local_size != (comm->node_comm ? comm->node_comm->local_size : 1))
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_RMA_SHARED, "**fail", "%s",
                                    "the ranks are on several nodes; see MPI_Comm_split_type");
    struct mep_window *ours =
        mep_alloc_lines(sizeof *ours + comm->local_size * sizeof *ours->targets);
    memcpy(&window->dev.netmod.mep, &ours, sizeof(void *));
    mep_window_keep_from_children(window);
    ours->endpoint = mep_comm_of(comm)->receiver;
    if (window->create_flavor == MPI_WIN_FLAVOR_DYNAMIC)
        ours->copies = mep_alloc_lines(comm->local_size * sizeof *ours->copies);

    struct notice own = own_notice(window, ours), *all = mep_alloc(comm->local_size * sizeof own);
    int error =
        MPIR_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, comm, &errflag);
    for (int rank = 0; rank < comm->local_size && !error; rank++) {
        ours->targets[rank] = find_path(window, rank, &all[rank]);
        if (ours->copies)
            ours->copies[rank].address = all[rank].attached;
        if (all[rank].on_device) {
            ours->has_devices = true;
            mep_window_map_device(window, rank, &all[rank].device);
        }
    }
    if (!error)
        error = gather_rkeys(comm, ours, all);
    free(all);
    return error ? error : create_accumulate_locks(window, ours);
}

int mep_window_freed(MPIR_Win *window)
{
    struct mep_window *ours = mep_window_of(window);
    MPIR_Object_set_ref(window, 0);
    window->errhandler = NULL;
    mep_endpoint_enter(mep_job.endpoints[MPIDI_WIN(window, am_vci)]);
    windows[MPIDIG_WIN(window, win_id)] = NULL;
    mep_endpoint_leave(mep_job.endpoints[MPIDI_WIN(window, am_vci)]);
    if (!ours)
        return MPI_SUCCESS;
    if (ours->copies)
        mep_window_drop_attached(window);
    if (ours->region.handle || ours->rkeys)
        leave_network(ours, window->comm_ptr->local_size);
    int error = ours->has_devices ? mep_window_unmap_devices(window) : MPI_SUCCESS;
    if (window->comm_ptr->local_size == 1)
        munmap(ours->accumulate_locks, sizeof *ours->accumulate_locks);
    else if (ours->accumulate_locks)
        mep_hook_shared_free(ours->accumulate_locks);
    free(ours);
    return error;
}

static uint64_t mapped_bytes(const struct mep_target *target)
{
    return target->path == MEP_PATH_MAPPED ? target->bytes : 0;
}

int mep_window_query(MPIR_Win *window, int rank, MPI_Aint *bytes, int *unit, void *start)
{
    if (window->create_flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_RMA_FLAVOR, "**fail", "%s",
                                    "a dynamic window has no memory to query");
    const struct mep_target *targets = mep_window_of(window)->targets;
    if (rank == MPI_PROC_NULL) {
        rank = 0;
        while (rank < window->comm_ptr->local_size - 1 && !mapped_bytes(&targets[rank]))
            rank++;
    }
    *bytes = (MPI_Aint)mapped_bytes(&targets[rank]);
    *unit = targets[rank].unit;
    *(void **)start = *bytes ? (void *)(uintptr_t)targets[rank].address : NULL;
    return MPI_SUCCESS;
}

/* MPICH's test takes the endpoint's lock, since other threads may be changing its table
 * of targets. */
static __attribute__((noinline)) int check_epoch(MPIR_Win *win, int rank)
{
    int mpi_errno = MPI_SUCCESS;
    mep_endpoint_enter(mep_window_of(win)->endpoint);
    MPIDIG_RMA_OP_CHECK_SYNC(rank, win);
    /* It overlooks a target that was never locked. */
    if (MPIDIG_WIN(win, sync).access_epoch_type == MPIDIG_EPOTYPE_LOCK &&
        !MPIDIG_win_target_find(win, rank))
        MPIR_ERR_SET(mpi_errno, MPI_ERR_RMA_SYNC, "**rmasync");
fn_fail:
    mep_endpoint_leave(mep_window_of(win)->endpoint);
    return mpi_errno;
}

int mep_window_admit(MPIR_Win *window, int rank, struct mep_data data, uint64_t *offset)
{
    const struct mep_target *target = &mep_window_of(window)->targets[rank];
    int epoch = MPIDIG_WIN(window, sync).access_epoch_type;
    int error = epoch == MPIDIG_EPOTYPE_LOCK_ALL || epoch == MPIDIG_EPOTYPE_FENCE
                    ? MPI_SUCCESS
                    : check_epoch(window, rank);
    int64_t place;
    bool overflows = __builtin_mul_overflow(data.displacement, target->unit, &place);
    *offset = (uint64_t)place;
    bool dynamic = window->create_flavor == MPI_WIN_FLAVOR_DYNAMIC;
    if (error ||
        (dynamic ? mep_window_may_be_attached(window, rank, data)
                 : !overflows && mep_bounds_fit(data.count, data.type, place, target->bytes)))
        return error;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_RMA_RANGE, "**rmarange", "%s",
                                dynamic ? "the target has not attached that memory"
                                        : "the data would lie outside the target's window");
}
