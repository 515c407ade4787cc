/* The waits of MPI_Comm_disconnect, and of a session that ends before others. A communicator has no
 * list of its requests, which every message would pay for, so these look through the pools. */
#include "adapter/request.h"

#include "binding/session.h"
#include "engine/wait.h"
#include "mep_completion.h"

/* Says whether a pending request is one to wait for, on behalf of the object with this handle. */
typedef bool concerns_fn(MPIR_Request *request, int handle);

/* A persistent send, receive or collective has a second request while it is active, and never
 * counts itself. */
static bool is_pending(MPIR_Request *request)
{
    return MPIR_Object_get_ref(request) > 0 && request->comm && !MPIR_cc_is_complete(&request->cc);
}

/* One pass will do: an operation that starts meanwhile is a step of one that is waited for. */
static int await_pool(struct mep_endpoint *endpoint, concerns_fn *concerns, int handle)
{
    const MPIR_Object_alloc_t *pool = &MPIR_Request_mem[endpoint->index];
    struct mep_wait wait = {0};
    int error = MPI_SUCCESS;
    mep_hook_enter(endpoint);
    for (int block = 0; block < pool->indirect_size; block++) {
        MPIR_Request *request = pool->indirect[block], *end = request + REQUEST_OBJECT_MAX;
        for (; request < end; request++) {
            while (!error && is_pending(request) && concerns(request, handle)) {
                uint64_t awaited = mep_endpoint_bit((unsigned)mep_request_endpoint(request));
                mep_hook_leave(endpoint);
                error = mep_progress_round(&wait, awaited);
                mep_hook_enter(endpoint);
            }
        }
    }
    mep_hook_leave(endpoint);
    return error;
}

static bool is_on(MPIR_Request *request, MPI_Comm comm)
{
    return request->comm->handle == comm;
}

int mep_hook_comm_settle(MPIR_Comm *comm)
{
    int error = MPI_SUCCESS;
    mep_hook_comm_retire(comm);
    for (unsigned i = 0; i < mep_job.endpoint_count && !error && MPIR_Object_get_ref(comm) > 1; i++)
        error = await_pool(mep_job.endpoints[i], is_on, comm->handle);
    /* This frees what the user let go of while it was pending. */
    if (!error)
        error = MPID_Progress_poke();
    if (!error && comm->attributes)
        error = MPIR_Process.attr_free(comm->handle, &comm->attributes);
    return error;
}

/* The one reference that is left is the operation's. */
static bool is_freed_send_of(MPIR_Request *request, MPI_Session session)
{
    return (request->kind == MPIR_REQUEST_KIND__SEND ||
            request->kind == MPIR_REQUEST_KIND__SENDRECV) &&
           MPIR_Object_get_ref(request) == 1 && mep_session_of(request->comm->handle) == session;
}

int mep_hook_session_settle(const MPIR_Session *session)
{
    int error = MPI_SUCCESS, handle = session ? session->handle : MPI_SESSION_NULL;
    for (unsigned i = 0; i < mep_job.endpoint_count && !error; i++)
        error = await_pool(mep_job.endpoints[i], is_freed_send_of, handle);
    return error;
}
