/* MPICH's progress interface, over the core's waiting. */
#include "adapter/diagnosis/awaited.h"
#include "adapter/request.h"

_Thread_local unsigned mep_recent_endpoint;
/* The last that MPICH has named, if it is a send. */
static _Thread_local MPIR_Request *named_send;

void mep_hook_enter(struct mep_endpoint *endpoint)
{
    /* MPICH takes endpoint 0 for all manner of things, so this is no claim to own it. */
    if (endpoint->index == 0 && mep_job.threaded && !mep_lock_is_mine(&endpoint->lock))
        mep_lock_acquire(&endpoint->lock);
    else
        mep_endpoint_enter(endpoint);
}

void mep_hook_leave(struct mep_endpoint *endpoint)
{
    mep_endpoint_leave(endpoint);
}

int mep_request_endpoint(MPIR_Request *request)
{
    if (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL || mep_request_is_collective(request))
        return (int)mep_comm_collective_endpoint(request->comm)->index;
    if ((request->kind == MPIR_REQUEST_KIND__PREQUEST_SEND ||
         request->kind == MPIR_REQUEST_KIND__PREQUEST_RECV) &&
        !MPIR_Request_is_complete(request))
        return MPIR_REQUEST_POOL(request->u.persist.real_request);
    switch (request->kind) {
    case MPIR_REQUEST_KIND__PREQUEST_SEND:
    case MPIR_REQUEST_KIND__PREQUEST_RECV:
    case MPIR_REQUEST_KIND__PART_SEND:
    case MPIR_REQUEST_KIND__PART_RECV:
    case MPIR_REQUEST_KIND__SENDRECV:
    case MPIR_REQUEST_KIND__COLL:
        /* These come from pool 0, but their messages take the communicator's endpoint. That of
         * MPI_Comm_idup is its parent's. */
        if (request->comm) {
            const struct mep_comm *comm = mep_comm_of(request->comm);
            bool sends = request->kind == MPIR_REQUEST_KIND__PREQUEST_SEND ||
                         request->kind == MPIR_REQUEST_KIND__PART_SEND;
            return (int)(sends ? comm->sender : comm->receiver)->index;
        }
        return (int)mep_recent_endpoint;
    case MPIR_REQUEST_KIND__GREQUEST:
        return (int)mep_recent_endpoint;
    default:
        return HANDLE_IS_BUILTIN(request->handle) ? (int)mep_recent_endpoint
                                                  : MPIR_REQUEST_POOL(request);
    }
}

/* MPICH asks this of each request that it is about to wait for or test. */
int mep_hook_request_endpoint(MPIR_Request *request)
{
    if (mep_watch_is_on(&mep_job))
        mep_awaited_note_request(request);
    named_send = request->kind == MPIR_REQUEST_KIND__SEND ? request : NULL;
    if (named_send || request->kind == MPIR_REQUEST_KIND__PREQUEST_SEND)
        mep_request_press(request, MEP_NEED_TESTED);
    return mep_request_endpoint(request);
}

static uint64_t endpoints_of(const MPID_Progress_state *state)
{
    uint64_t endpoints = 0;
    for (int i = 0; state && i < state->vci_count; i++)
        endpoints |= mep_endpoint_bit(state->vci[i]);
    return endpoints ? endpoints : mep_endpoint_bit(mep_recent_endpoint);
}

/* The schedules of MPI_Comm_idup and MPI_Isendrecv. */
MEP_INLINE int run_mpich(int *events)
{
    extern MPL_atomic_int_t MPIR_Progress_hooks_active;
    return MPL_atomic_relaxed_load_int(&MPIR_Progress_hooks_active)
               ? MPIR_Progress_hook_exec_all(events)
               : MPI_SUCCESS;
}

int mep_progress_test(uint64_t endpoints)
{
    int events = 0;
    mep_wait_test(&mep_job, endpoints);
    return run_mpich(&events);
}

int mep_progress_glance(const struct mep_endpoint *endpoint)
{
    /* This clock ticks every few milliseconds, and costs a fifth of the exact one. */
    static _Thread_local long last_ns;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (MEP_LIKELY(now.tv_nsec == last_ns))
        return MPI_SUCCESS;
    last_ns = now.tv_nsec;
    return mep_progress_test(mep_endpoint_bit(endpoint->index));
}

int mep_progress_round(struct mep_wait *wait, uint64_t endpoints)
{
    int events = 0, error = run_mpich(&events);
    mep_wait_round(&mep_job, wait, endpoints, events);
    return error;
}

int mep_hook_wait(MPID_Progress_state *state)
{
    /* MPICH clears progress_made when a wait begins, and has no other use for it. */
    static _Thread_local struct mep_wait wait;
    if (!state->progress_made)
        wait = (struct mep_wait){0};
    state->progress_made = 1;
    if (named_send && state->vci_count)
        mep_request_press(named_send, MEP_NEED_BLOCKING);
    if (mep_watch_is_on(&mep_job))
        mep_awaited_note_round(&wait, state->vci_count > 0);
    return mep_progress_round(&wait, endpoints_of(state));
}

int mep_hook_test(MPID_Progress_state *state)
{
    if (mep_watch_is_on(&mep_job))
        mep_awaited_note_round(NULL, state && state->vci_count > 0);
    return mep_progress_test(endpoints_of(state));
}
