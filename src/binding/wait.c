/* MPI_Wait and MPI_Waitall for sends, receives and collectives that succeed, in one pass over the
 * requests. */
#include "binding/entry.h"

/* The live send or receive behind a handle, or NULL. */
MEP_INLINE MPIR_Request *plain_request(MPI_Request handle)
{
    MPIR_Request *request = mep_pooled_request(handle);
    if (MEP_UNLIKELY(!request))
        return NULL;
    /* In a freed request, a pointer lies over `kind`. */
    return MPL_atomic_relaxed_load_int(&request->ref_count) > 0 &&
                   (request->kind == MPIR_REQUEST_KIND__RECV ||
                    request->kind == MPIR_REQUEST_KIND__SEND)
               ? request
               : NULL;
}

static __attribute__((noinline)) int await(MPIR_Request *request, unsigned endpoint)
{
    struct mep_wait wait = {.op = &mep_request_of(request)->op};
    int error = MPI_SUCCESS;
    while (!error && !MPIR_Request_is_complete(request)) {
        if (request->kind == MPIR_REQUEST_KIND__SEND)
            mep_request_press(request, MEP_NEED_AWAITED);
        error = mep_progress_round(&wait, mep_endpoint_bit(endpoint));
    }
    return error;
}

MEP_INLINE void report(const MPIR_Request *request, MPI_Status *status)
{
    if (request->kind == MPIR_REQUEST_KIND__RECV) {
        MPIR_Request_extract_status(request, status);
    } else {
        MPIR_STATUS_SET_CANCEL_BIT(*status, MPIR_STATUS_GET_CANCEL_BIT(request->status));
    }
}

/* Finishes requests in order, and returns how many, up to the first that needs MPICH. `statuses`
 * may be NULL. A run of requests on one endpoint is freed under one hold of its lock. */
MEP_INLINE int finish(int count, MPI_Request handles[], MPI_Status statuses[], int *error)
{
    struct mep_endpoint *held = NULL;
    int i = 0;
    mep_wait_skipped(&mep_job);
    for (; i < count; handles[i++] = MPI_REQUEST_NULL) {
        if (handles[i] == MPIR_REQUEST_COMPLETE_SEND) {
            if (statuses)
                MPIR_STATUS_SET_CANCEL_BIT(statuses[i], FALSE);
            continue;
        }
        if (handles[i] == MPI_REQUEST_NULL) {
            if (statuses)
                MPIR_Status_set_empty(&statuses[i]);
            continue;
        }
        MPIR_Request *request = plain_request(handles[i]);
        if (MEP_UNLIKELY(!request))
            break;

        struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(request)];
        if (!held || endpoint != held || !MPIR_Request_is_complete(request)) {
            if (held)
                mep_endpoint_leave(held);
            if (!MPIR_Request_is_complete(request) && (*error = await(request, endpoint->index)))
                return i;
            mep_endpoint_enter(held = endpoint);
        }
        if (MEP_UNLIKELY(request->status.MPI_ERROR != MPI_SUCCESS))
            break;
        if (statuses)
            report(request, &statuses[i]);
        if (MEP_UNLIKELY(!mep_request_recycle(endpoint, request))) {
            mep_endpoint_leave(endpoint);
            held = NULL;
            MPIR_Request_free(request);
        }
    }
    if (held)
        mep_endpoint_leave(held);
    return i;
}

static __attribute__((noinline)) int wait_for_other(MPI_Request *request, MPI_Status *status,
                                                    int error)
{
    bool is_finished =
        !error && mep_is_running() && request && status &&
        mep_collective_wait(request, status == MPI_STATUS_IGNORE ? NULL : status, &error);
    if (error)
        return MPIR_Err_return_comm(NULL, "PMPI_Wait", error);
    return is_finished ? MPI_SUCCESS : mep_general_wait(request, status);
}

MEP_PROFILED(MPI_Wait);
int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    int error = MPI_SUCCESS;
    if (MEP_LIKELY(mep_is_running() && request && status &&
                   finish(1, request, status == MPI_STATUS_IGNORE ? NULL : status, &error)))
        return MPI_SUCCESS;
    return wait_for_other(request, status, error);
}

MEP_PROFILED(MPI_Waitall);
int PMPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[])
{
    MPI_Request *requests = array_of_requests;
    MPI_Status *statuses = array_of_statuses;
    if (MEP_UNLIKELY(!mep_is_running() || count <= 0 || !requests || !statuses))
        return mep_general_waitall(count, requests, statuses);

    int error = MPI_SUCCESS;
    bool ignores = statuses == MPI_STATUSES_IGNORE;
    for (int finished = 1; finished && !error; count -= finished, requests += finished) {
        finished = ignores ? finish(count, requests, NULL, &error)
                           : finish(count, requests, statuses, &error);
        if (MEP_UNLIKELY(finished < count) && !error)
            finished += mep_collective_wait(&requests[finished],
                                            ignores ? NULL : &statuses[finished], &error);
        /* The rest may yet end in MPI_ERR_IN_STATUS, and then every status needs its code. */
        for (int i = 0; !ignores && i < finished; i++, statuses++)
            statuses->MPI_ERROR = MPI_SUCCESS;
        if (MEP_LIKELY(finished == count && !error))
            return MPI_SUCCESS;
    }
    return error ? MPIR_Err_return_comm(NULL, __func__, error)
                 : mep_general_waitall(count, requests, statuses);
}
