/* The life of a window. */
#include "adapter/rma/window.h"

#include "adapter/rma/calls.h"
#include "binding/memory_kinds.h"
#include "rma/remote.h"

static struct mep_whereabouts locate(const struct mep_window *core, int rank)
{
    const struct mep_win *win = MEP_CONTAINER(core, struct mep_win, core);
    MPIR_Comm *comm = win->mpich->comm_ptr;
    int seat = win->shares_seats ? comm->intranode_table[rank] : rank == core->rank ? 0 : -1;
    return (struct mep_whereabouts){mep_comm_peer(comm, rank), seat < 0 ? MEP_NO_SEAT : seat};
}

static int check_one_node(const MPIR_Comm *comm)
{
    /* MPI_COMM_WORLD has no node_comm. */
    if (comm == MPIR_Process.comm_world
            ? MPIR_Process.num_nodes == 1
            : comm->local_size == (comm->node_comm ? comm->node_comm->local_size : 1))
        return MPI_SUCCESS;
    return mep_win_error(MPI_ERR_RMA_SHARED,
                         mep_nodes_are_split()
                             ? "the ranks share no memory; see the warning at the start"
                             : "the ranks are on several nodes; see MPI_Comm_split_type");
}

/* Returns NULL if MPICH has no object left. `comm` is the window's own. */
static struct mep_win *new_window(MPIR_Comm *comm, int flavor, void *base, MPI_Aint bytes, int unit)
{
    MPIR_Win *window = MPIR_Handle_obj_alloc(&MPIR_Win_mem);
    if (!window)
        return NULL;
    int handle = window->handle, error;
    *window = (MPIR_Win){.handle = handle,
                         .size = bytes,
                         .disp_unit = unit,
                         .comm_ptr = comm,
                         .create_flavor = flavor,
                         .model = MPI_WIN_UNIFIED};
    MPIR_Object_set_ref(window, 1);
    MPID_Thread_mutex_create(&window->mutex, &error);

    struct mep_win *win = mep_alloc_lines(sizeof *win);
    memcpy(&window->dev.netmod.mep, &win, sizeof(void *));
    win->mpich = window;
    win->core = (struct mep_window){.endpoint = mep_comm_of(comm)->receiver,
                                    .id = MPIR_CONTEXT_READ_FIELD(PREFIX, comm->context_id),
                                    .rank = comm->rank,
                                    .size = comm->local_size,
                                    .locate = locate,
                                    .base = base,
                                    .bytes = (uint64_t)bytes,
                                    .unit = unit,
                                    .is_dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC};
    return win;
}

static void destroy(struct mep_win *win)
{
    MPIR_Win *window = win->mpich;
    int error;
    mep_window_close(&win->core);
    mep_win_give_back(win);
    free(win->targets.ranks);
    free(win->origins.ranks);
    free(win);
    MPIR_Comm_release(window->comm_ptr);
    MPID_Thread_mutex_destroy(&window->mutex, &error);
    memset(&window->dev.netmod.mep, 0, sizeof window->dev.netmod.mep);
    window->errhandler = NULL;
    MPIR_Object_set_ref(window, 0);
    MPIR_Handle_obj_free(&MPIR_Win_mem, window);
}

/* Ranks of one node have no connection through the NIC. */
static bool suits_nic_atomics(struct mep_win *win)
{
    const MPIR_Comm *node = win->mpich->comm_ptr->node_comm;
    if (!mep_hints_suit_nic(&win->hints) || (node && node->local_size > 1) ||
        mep_comm_has_dynamic(win->mpich->comm_ptr))
        return false;
    mep_endpoint_enter(win->core.endpoint);
    bool suits = mep_remote_has_atomics(&win->core);
    mep_endpoint_leave(win->core.endpoint);
    return suits;
}

/* Collective. It is also the barrier after which any rank may use the window. */
static int compare_parts(struct mep_win *win, bool has_memory)
{
    enum { MOST_BYTES, LEAST_BYTES, MOST_UNIT, LEAST_UNIT, LACKS_MEMORY, NEEDS_CPU, FACTS };
    const struct mep_window *core = &win->core;
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int64_t facts[FACTS] = {(int64_t)core->bytes, -(int64_t)core->bytes, core->unit,
                            -core->unit,          !has_memory,           !suits_nic_atomics(win)};
    int error = MPIR_Allreduce(MPI_IN_PLACE, facts, FACTS, MPI_INT64_T, MPI_MAX,
                               win->mpich->comm_ptr, &errflag);
    win->most_bytes = (uint64_t)facts[MOST_BYTES];
    win->least_bytes = (uint64_t)-facts[LEAST_BYTES];
    win->common_unit = facts[MOST_UNIT] == -facts[LEAST_UNIT] ? core->unit : 0;
    win->core.has_nic_atomics = !facts[NEEDS_CPU];
    if (error || !facts[LACKS_MEMORY])
        return error;
    return mep_win_error(MPI_ERR_NO_MEM, has_memory ? "another rank has no memory for its part"
                                                    : "there is no memory for this rank's part");
}

static int make(int flavor, void *base, MPI_Aint bytes, int unit, MPIR_Info *info, MPIR_Comm *given,
                MPIR_Win **result)
{
    bool allocates = flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
    bool has_memory = true;
    MPIR_Comm *comm;
    int error = flavor == MPI_WIN_FLAVOR_SHARED ? check_one_node(given) : MPI_SUCCESS;
    if (error || (error = MPIR_Comm_dup_impl(given, &comm)))
        return error;
    struct mep_win *win = new_window(comm, flavor, base, bytes, unit);
    if (!win) {
        MPIR_Comm_release(comm);
        return mep_win_error(MPI_ERR_NO_MEM, "there is no memory for a window");
    }
    win->hints = mep_hints_of(info, allocates);
    mep_kinds_assert(comm->handle, info);
    error = mep_win_take_seats(win);
    if (!error && allocates)
        error = mep_win_take_memory(win, &has_memory);
    mep_window_open(&win->core);
    if (error || (error = compare_parts(win, has_memory))) {
        destroy(win);
        return error;
    }
    win->mpich->base = bytes || !allocates ? win->core.base : NULL;
    *result = win->mpich;
    return MPI_SUCCESS;
}

int mep_win_create(void *base, MPI_Aint bytes, int unit, MPIR_Info *info, MPIR_Comm *comm,
                   MPIR_Win **window)
{
    return make(MPI_WIN_FLAVOR_CREATE, base, bytes, unit, info, comm, window);
}

int mep_win_create_dynamic(MPIR_Info *info, MPIR_Comm *comm, MPIR_Win **window)
{
    return make(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm, window);
}

int mep_win_allocate(MPI_Aint bytes, int unit, MPIR_Info *info, MPIR_Comm *comm, void *base,
                     MPIR_Win **window)
{
    int error = make(MPI_WIN_FLAVOR_ALLOCATE, NULL, bytes, unit, info, comm, window);
    *(void **)base = error ? NULL : (*window)->base;
    return error;
}

int mep_win_allocate_shared(MPI_Aint bytes, int unit, MPIR_Info *info, MPIR_Comm *comm, void **base,
                            MPIR_Win **window)
{
    int error = make(MPI_WIN_FLAVOR_SHARED, NULL, bytes, unit, info, comm, window);
    *base = error ? NULL : (*window)->base;
    return error;
}

int mep_win_free(MPIR_Win **window)
{
    struct mep_win *win = mep_win_of(*window);
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int error = mep_win_quiesce(win);
    if (error)
        return error;
    mep_window_unmap_devices(&win->core);
    error = MPIR_Barrier((*window)->comm_ptr, &errflag);
    if (!error)
        destroy(win);
    return error;
}

static int check_dynamic(const MPIR_Win *window)
{
    return window->create_flavor == MPI_WIN_FLAVOR_DYNAMIC
               ? MPI_SUCCESS
               : mep_win_error(MPI_ERR_RMA_FLAVOR, "the window is not dynamic");
}

int mep_win_attach(MPIR_Win *window, void *base, MPI_Aint bytes)
{
    int error = check_dynamic(window);
    if (!error)
        mep_window_attach(&mep_win_of(window)->core, base, (size_t)bytes);
    return error;
}

/* An unknown address is no error, since MPICH does not tell us of an attach of 0 bytes. */
int mep_win_detach(MPIR_Win *window, const void *base)
{
    int error = check_dynamic(window);
    if (!error)
        mep_window_detach(&mep_win_of(window)->core, base);
    return error;
}

/* What loads and stores reach of a seat's part. */
static struct mep_span mapped_part(struct mep_window *core, unsigned seat)
{
    mep_endpoint_enter(core->endpoint);
    const struct mep_target *target = mep_window_target(core, core->seats[seat].rank);
    mep_endpoint_leave(core->endpoint);
    return target->path == MEP_PATH_MAPPED && target->bytes
               ? (struct mep_span){(char *)(uintptr_t)target->address, target->bytes, NULL}
               : (struct mep_span){0};
}

int mep_win_shared_query(MPIR_Win *window, int rank, MPI_Aint *bytes, int *unit, void *start)
{
    struct mep_win *win = mep_win_of(window);
    struct mep_window *core = &win->core;
    if (core->is_dynamic)
        return mep_win_error(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to query");
    int seat = rank == MPI_PROC_NULL ? 0 : locate(core, rank).seat;
    while (rank == MPI_PROC_NULL && (unsigned)seat + 1 < core->seat_count &&
           !mapped_part(core, seat).bytes)
        seat++;
    struct mep_span part = seat == MEP_NO_SEAT ? (struct mep_span){0} : mapped_part(core, seat);
    *bytes = (MPI_Aint)part.bytes;
    *unit = seat == MEP_NO_SEAT ? win->common_unit ?: 1 : core->seats[seat].unit;
    *(void **)start = part.start;
    return MPI_SUCCESS;
}
