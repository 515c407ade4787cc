/* The end of a generalized request, which is the later of its completion and its being freed. Its
 * references tell which came first: one is the user's, and one is the operation's. */
#include "adapter/request.h"

#include "mep_completion.h"

bool mep_hook_generalized_abandon(MPIR_Request *request)
{
    mep_hook_enter(mep_job.endpoints[0]);
    bool pending = !MPIR_Request_is_complete(request);
    if (pending)
        MPIR_Object_set_ref(request, 1);
    mep_hook_leave(mep_job.endpoints[0]);
    return pending;
}

int mep_hook_generalized_complete(MPIR_Request *request)
{
    mep_hook_enter(mep_job.endpoints[0]);
    bool abandoned = MPIR_Object_get_ref(request) == 1;
    /* Release, paired with the acquire in MPIR_Request_is_complete, for the operation's results. */
    MPL_atomic_release_store_int(&request->cc, 0);
    mep_hook_leave(mep_job.endpoints[0]);
    /* Its waiter sleeps on whichever endpoint it used last. */
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        mep_endpoint_wake_waiters(mep_job.endpoints[i]);
    int error = abandoned ? MPIR_Grequest_free(request) : MPI_SUCCESS;
    MPIR_Request_free(request);
    return error;
}
