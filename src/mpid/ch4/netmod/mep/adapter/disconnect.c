/* The wait of MPI_Comm_disconnect. A communicator has no list of its requests, which every message
 * would pay for, so this looks through the pools. */
#include "adapter/request.h"

#include "core/wait.h"
#include "mep_completion.h"

/* A persistent send, receive or collective has a second request while it is active, and never
 * counts itself. */
static bool is_pending_on(const MPIR_Comm *comm, MPIR_Request *request)
{
    return MPIR_Object_get_ref(request) > 0 && request->comm == comm &&
           !MPIR_cc_is_complete(&request->cc);
}

/* One pass will do: an operation that starts meanwhile is a step of one that is waited for. */
static int await_pool(MPIR_Comm *comm, struct mep_endpoint *endpoint)
{
    const MPIR_Object_alloc_t *pool = &MPIR_Request_mem[endpoint->index];
    struct mep_wait wait = {0};
    int error = MPI_SUCCESS;
    mep_hook_enter(endpoint);
    for (int block = 0; block < pool->indirect_size; block++) {
        MPIR_Request *request = pool->indirect[block], *end = request + REQUEST_OBJECT_MAX;
        for (; request < end; request++) {
            while (!error && is_pending_on(comm, request)) {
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

int mep_hook_comm_settle(MPIR_Comm *comm)
{
    int error = MPI_SUCCESS;
    mep_hook_comm_retire(comm);
    for (unsigned i = 0; i < mep_job.endpoint_count && !error && MPIR_Object_get_ref(comm) > 1; i++)
        error = await_pool(comm, mep_job.endpoints[i]);
    /* This frees what the user let go of while it was pending. */
    if (!error)
        error = MPID_Progress_poke();
    if (!error && comm->attributes)
        error = MPIR_Process.attr_free(comm->handle, &comm->attributes);
    return error;
}
