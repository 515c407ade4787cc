/* A collective as a request of the core's, which a blocking call drives, a nonblocking one leaves
 * to the endpoint, and a persistent one keeps. */
#include "adapter/coll/describe.h"

#include "adapter/gpu/staging.h"
#include "adapter/objects.h"
#include "adapter/request.h"
#include "mep_gpu_gate.h"
#include "mep_requests.h"
#include "mep_sections.h"

/* What a call holds while it runs. It lies in the schedule's memory. */
struct holdings {
    struct mep_coll_request *request;
    MPIR_Request *mpi_request;         /* that is to complete, unless the call blocks */
    struct mep_board_queue *own_queue; /* if it is persistent */
    struct mep_mpi_operation operation;
    struct mep_staging staging;
    /* The user may free these once the call has returned. */
    MPI_Op op;
    MPI_Datatype *types;
    int type_count;
};

int mep_collective_error(int result)
{
    bool truncated = result == -EMSGSIZE;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                truncated ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER, "**fail", "%s",
                                truncated
                                    ? "a rank sent more data than this one has room for"
                                    : "the ranks disagree about this collective or its length");
}

static int check_topology(const struct mep_mpi_call *call)
{
    if (!call->among_neighbours || mep_neighbours_of(call->comm))
        return MPI_SUCCESS;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_TOPOLOGY, "**notopology", NULL);
}

static struct holdings *plan(const struct mep_mpi_call *call, struct mep_coll_request *request,
                             bool is_persistent)
{
    struct mep_schedule *schedule = &request->schedule;
    struct holdings *held = request->owner = mep_schedule_take(schedule, sizeof *held);
    held->request = request;
    held->own_queue = is_persistent ? mep_schedule_take(schedule, sizeof *held->own_queue) : NULL;
    held->staging = (struct mep_staging){0};
    held->op = MPI_OP_NULL;
    held->type_count = 0;
    struct mep_mpi_call on_host;
    if (mep_gpu_suspected()) {
        on_host = *call;
        held->staging = mep_staging_for(&on_host);
        call = &on_host;
    }
    struct mep_coll_call described;
    mep_describe(&described, call, &held->operation, &schedule->workspace);
    /* With a layout, even a reduction's buffer that has no gaps is reached through that. */
    if (mep_staging_is_used(&held->staging) && !described.layout)
        schedule->mirror = mep_staging_pipeline(&held->staging);
    mep_team_plan(mep_team_of(call->comm), request, &described, held->own_queue);
    if (described.reduces && described.bytes && !HANDLE_IS_BUILTIN(call->op))
        held->op = call->op;
    return held;
}

static struct mep_coll_request *new_request(struct mep_endpoint *endpoint)
{
    return mep_coll_request_new(&mep_job.collectives->schedulers[endpoint->index]);
}

/* ---- Blocking ---- */

static void end_blocking(struct mep_coll_request *request)
{
    struct holdings *held = request->owner;
    free(held->operation.room);
    mep_coll_request_free(request);
}

int mep_collective_run(const struct mep_mpi_call *call)
{
    struct mep_waiter waiter = mep_waiter_for(call->comm);
    int result = check_topology(call);
    if (result)
        return result;
    mep_endpoint_enter(waiter.endpoint);
    struct mep_coll_request *request = new_request(waiter.endpoint);
    mep_endpoint_leave(waiter.endpoint);
    struct mep_staging staging = plan(call, request, false)->staging;
    request->done = end_blocking;
    mep_staging_load(&staging);

    mep_endpoint_enter(waiter.endpoint);
    mep_coll_request_begin(request);
    mep_endpoint_leave(waiter.endpoint);
    result = mep_staging_after_blocking(staging, mep_coll_request_drive(request, &waiter));
    return mep_collective_conclude(&waiter, result);
}

/* ---- What outlasts its call ---- */

static bool is_plain(const struct mep_typed_blocks *blocks)
{
    return !blocks->blocks || (!blocks->types && HANDLE_IS_BUILTIN(blocks->type));
}

static void hold_types(struct holdings *held, const void *buffer,
                       const struct mep_typed_blocks *blocks)
{
    if (buffer == MPI_IN_PLACE || is_plain(blocks))
        return;
    for (int i = 0; i < blocks->blocks; i++) {
        MPI_Datatype type = blocks->types ? blocks->types[i] : blocks->type;
        if (!(blocks->counts ? blocks->counts[i] : blocks->count) || HANDLE_IS_BUILTIN(type))
            continue;
        MPIR_Datatype_add_ref_if_not_builtin(type);
        held->types[held->type_count++] = type;
        if (!blocks->types)
            return;
    }
}

static void hold(struct holdings *held, const struct mep_mpi_call *call)
{
    if (MEP_LIKELY(is_plain(&call->sent) && is_plain(&call->received) && held->op == MPI_OP_NULL))
        return;
    size_t most =
        2 +
        (call->sent.types || call->received.types ? call->sent.blocks + call->received.blocks : 0);
    held->types = mep_schedule_take(&held->request->schedule, most * sizeof *held->types);
    /* In place, the terms of a reduction still have its datatype. */
    hold_types(held, mep_collective_reduces(call->collective) ? NULL : call->send, &call->sent);
    hold_types(held, call->receive, &call->received);
    if (held->op != MPI_OP_NULL)
        MPIR_Op_add_ref_if_not_builtin(held->op);
}

/* It may run the user's callbacks. */
static void let_go(struct holdings *held)
{
    mep_staging_free(&held->staging);
    for (int i = 0; i < held->type_count; i++)
        MPIR_Datatype_release_if_not_builtin(held->types[i]);
    if (held->op != MPI_OP_NULL)
        MPIR_Op_release_if_not_builtin(held->op);
    free(held->operation.room);
}

static void complete(struct holdings *held)
{
    MPIR_Request *mpi_request = held->mpi_request;
    if (MEP_UNLIKELY(held->request->error))
        mpi_request->status.MPI_ERROR = mep_collective_error(held->request->error);
    mep_request_of(mpi_request)->collective.running = NULL;
    if (!held->own_queue)
        mep_coll_request_free(held->request);
    mep_request_complete(mpi_request);
}

static void complete_aside(struct mep_completion *completion)
{
    struct mep_coll_request *request =
        MEP_CONTAINER(completion, struct mep_coll_request, completion);
    struct mep_endpoint *endpoint = request->scheduler->endpoint;
    struct holdings *held = request->owner;
    mep_staging_store(&held->staging, request->error);
    if (!held->own_queue)
        let_go(held);
    mep_endpoint_enter(endpoint);
    complete(held);
    mep_endpoint_leave(endpoint);
}

static void end_started(struct mep_coll_request *request)
{
    struct holdings *held = request->owner;
    bool holds_any = held->type_count || held->op != MPI_OP_NULL;
    if (MEP_UNLIKELY(mep_staging_is_used(&held->staging) || (holds_any && !held->own_queue)))
        mep_completion_post(request->scheduler->endpoint, &request->completion, complete_aside);
    else
        complete(held);
}

/* The caller holds the lock. NULL at the limit. */
static MPIR_Request *new_mpi_request(struct mep_endpoint *endpoint, MPIR_Comm *comm)
{
    MPIR_Request *request = mep_request_new(endpoint, MPIR_REQUEST_KIND__COLL, comm);
    if (MEP_LIKELY(request)) {
        request->u.nbc.coll.host_sendbuf = request->u.nbc.coll.host_recvbuf = NULL;
        mep_status_set(&request->status, (struct mep_key){0, MPI_ANY_SOURCE, MPI_ANY_TAG}, 0, 0);
        mep_request_of(request)->collective.is_ours = true;
    }
    return request;
}

static void launch(struct holdings *held, MPIR_Request *mpi_request)
{
    struct mep_endpoint *endpoint = held->request->scheduler->endpoint;
    held->mpi_request = mpi_request;
    held->request->done = end_started;
    mep_request_of(mpi_request)->collective.running = held->request;
    mep_recent_endpoint = endpoint->index;
    mep_staging_load(&held->staging);
    mep_endpoint_enter(endpoint);
    mep_coll_request_start(held->request);
    mep_endpoint_leave(endpoint);
    mep_completions_run(endpoint);
}

/* Its messages tie the communicator to its endpoint from now on. */
static void open_comm(MPIR_Comm *comm)
{
    if (MEP_UNLIKELY(!mep_comm_is_open(comm)))
        mep_comm_open(comm);
}

int mep_collective_start(const struct mep_mpi_call *call, MPIR_Request **request)
{
    struct mep_endpoint *endpoint = mep_comm_collective_endpoint(call->comm);
    int error = check_topology(call);
    if (error)
        return error;
    open_comm(call->comm);
    mep_endpoint_enter(endpoint);
    *request = new_mpi_request(endpoint, call->comm);
    struct mep_coll_request *core = *request ? new_request(endpoint) : NULL;
    mep_endpoint_leave(endpoint);
    if (!core)
        return mep_request_limit_error();
    struct holdings *held = plan(call, core, false);
    hold(held, call);
    launch(held, *request);
    return MPI_SUCCESS;
}

int mep_collective_fail(MPIR_Comm *comm, int result, MPIR_Request **request)
{
    struct mep_endpoint *endpoint = mep_comm_collective_endpoint(comm);
    mep_endpoint_enter(endpoint);
    if ((*request = new_mpi_request(endpoint, comm))) {
        (*request)->status.MPI_ERROR = mep_collective_error(result);
        mep_request_complete(*request);
    }
    mep_endpoint_leave(endpoint);
    return *request ? MPI_SUCCESS : mep_request_limit_error();
}

/* ---- Persistent ---- */

int mep_collective_init(const struct mep_mpi_call *call, MPIR_Request **request)
{
    struct mep_endpoint *endpoint = mep_comm_collective_endpoint(call->comm);
    int error = check_topology(call);
    if (error)
        return error;
    MPIR_Request *persistent = *request = mep_hook_request_create(MPIR_REQUEST_KIND__PREQUEST_COLL);
    if (!persistent)
        return mep_request_limit_error();
    open_comm(call->comm);
    mep_endpoint_enter(endpoint);
    struct mep_coll_request *core = new_request(endpoint);
    mep_endpoint_leave(endpoint);
    struct holdings *held = plan(call, core, true);
    hold(held, call);
    MPIR_Comm_add_ref(call->comm);
    persistent->comm = call->comm;
    persistent->u.persist_coll.real_request = NULL;
    persistent->u.persist_coll.sched = held;
    persistent->u.persist_coll.coll.host_recvbuf = NULL;
    MPIR_cc_set(&persistent->cc, 0);
    return MPI_SUCCESS;
}

int MPIR_Persist_coll_start(MPIR_Request *request)
{
    struct holdings *held = request->u.persist_coll.sched;
    struct mep_endpoint *endpoint = held->request->scheduler->endpoint;
    mep_hook_sections_start(request);
    mep_endpoint_enter(endpoint);
    MPIR_Request *real = request->u.persist_coll.real_request =
        new_mpi_request(endpoint, request->comm);
    mep_endpoint_leave(endpoint);
    request->status.MPI_ERROR = real ? MPI_SUCCESS : mep_request_limit_error();
    if (!real)
        return request->status.MPI_ERROR;
    request->cc_ptr = &real->cc;
    launch(held, real);
    return MPI_SUCCESS;
}

/* Returns an error of other work. */
static int await(MPIR_Request *request)
{
    if (MPIR_Request_is_complete(request))
        return MPI_SUCCESS;
    struct mep_waiter waiter = mep_waiter_for(request->comm);
    mep_endpoint_enter(waiter.endpoint);
    struct mep_coll_request *running = mep_request_of(request)->collective.running;
    bool is_taken = running && mep_coll_request_take(running);
    mep_endpoint_leave(waiter.endpoint);
    if (is_taken)
        mep_coll_request_drive(running, &waiter);
    struct mep_wait wait = {.comm = request->comm, .rank = MPI_ANY_SOURCE};
    while (!MPIR_Request_is_complete(request))
        mep_waiter_round(&waiter, &wait);
    return waiter.error;
}

void MPIR_Persist_coll_free_cb(MPIR_Request *request)
{
    struct holdings *held = request->u.persist_coll.sched;
    struct mep_endpoint *endpoint = held->request->scheduler->endpoint;
    MPIR_Request *real = request->u.persist_coll.real_request;
    /* MPI forbids freeing an active one, but its peers can count on this rank all the same. */
    if (real) {
        await(real);
        MPIR_Request_free(real);
    }
    let_go(held);
    mep_boards_close(&held->own_queue->boards);
    mep_endpoint_enter(endpoint);
    mep_coll_request_free(held->request);
    mep_endpoint_leave(endpoint);
}

bool mep_collective_wait(MPI_Request *handle, MPI_Status *status, int *error)
{
    /* A call that had ended at once. */
    if (*handle == MPIR_Request_builtins[MPIR_REQUEST_KIND__COLL].handle) {
        if (status)
            MPIR_Status_set_empty(status);
        *handle = MPI_REQUEST_NULL;
        return true;
    }
    MPIR_Request *request = mep_pooled_request(*handle), *real = request;
    if (!request || MPL_atomic_relaxed_load_int(&request->ref_count) <= 0)
        return false;
    if (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL)
        real = request->u.persist_coll.real_request;
    if (!real || !mep_request_is_collective(real) || (*error = await(real)) ||
        real->status.MPI_ERROR != MPI_SUCCESS)
        return false;

    mep_hook_sections_retire(request);
    if (status)
        MPIR_Request_extract_status(real, status);
    if (real == request) {
        *handle = MPI_REQUEST_NULL;
    } else {
        request->cc_ptr = &request->cc;
        request->u.persist_coll.real_request = NULL;
    }
    struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(real)];
    mep_endpoint_enter(endpoint);
    bool is_freed = mep_request_recycle(endpoint, real);
    mep_endpoint_leave(endpoint);
    if (!is_freed)
        MPIR_Request_free(real);
    return true;
}

/* MPI_Comm_idup's schedule needs this one of the file that the above replace. */
int MPIR_Sched_cb_free_buf(MPIR_Comm *comm, int tag, void *state)
{
    (void)comm;
    (void)tag;
    MPL_free(state);
    return MPI_SUCCESS;
}
