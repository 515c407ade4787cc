/* MPI_Wait and MPI_Waitall for sends, receives and collectives that succeed, in one pass over the
 * requests. */
#include "binding/requests.h"
#include "binding/transfer.h"

static __attribute__((noinline)) int await(MPIR_Request *request, enum mep_need need)
{
    struct mep_wait wait = {.op = &mep_request_of(request)->op};
    int error = MPI_SUCCESS;
    while (!error && !MPIR_Request_is_complete(request))
        error = mep_progress_round(&wait, mep_request_attend(request, need));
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

int mep_wait_for_both(MPIR_Request *send, MPIR_Request *receive)
{
    struct mep_wait wait = {.op = &mep_request_of(receive)->op};
    int error = MPI_SUCCESS;
    while (!error && !MPIR_Request_is_complete(send) && !MPIR_Request_is_complete(receive))
        error = mep_progress_round(&wait, mep_request_attend(send, MEP_NEED_AWAITED) |
                                              mep_request_attend(receive, MEP_NEED_AWAITED));
    return error;
}

int mep_wait_for_own(MPIR_Request *request, MPI_Status *status)
{
    if (HANDLE_IS_BUILTIN(request->handle))
        return MPI_SUCCESS;
    /* The buffer is the user's again on return, so no error of other work may end this early. */
    int error = MPI_SUCCESS;
    while (!MPIR_Request_is_complete(request)) {
        int failure = await(request, MEP_NEED_BLOCKING);
        error = error ? error : failure;
    }
    if (status != MPI_STATUS_IGNORE)
        report(request, status);
    int own_error = request->status.MPI_ERROR;
    struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(request)];
    mep_endpoint_enter(endpoint);
    bool is_freed = !own_error && mep_request_recycle(endpoint, request);
    mep_endpoint_leave(endpoint);
    if (!is_freed)
        MPIR_Request_free(request);
    return own_error ? own_error : error;
}

MEP_INLINE void deactivate(MPIR_Request *persistent)
{
    persistent->u.persist.real_request = NULL;
    persistent->cc_ptr = &persistent->cc;
}

/* Ends a null request, or a send that left at once. Returns false for any other. */
MEP_INLINE bool finish_trivial(MPI_Request *handle, MPI_Status *status)
{
    if (*handle == MPIR_REQUEST_COMPLETE_SEND) {
        if (status)
            MPIR_STATUS_SET_CANCEL_BIT(*status, FALSE);
    } else if (*handle == MPI_REQUEST_NULL) {
        if (status)
            MPIR_Status_set_empty(status);
    } else {
        return false;
    }
    *handle = MPI_REQUEST_NULL;
    return true;
}

MEP_INLINE bool finish_null_receive(MPI_Request *handle, MPI_Status *status)
{
    if (*handle != MPIR_REQUEST_NULL_RECV)
        return false;
    if (status)
        report(MPIR_Request_create_null_recv(), status);
    *handle = MPI_REQUEST_NULL;
    return true;
}

/* Finishes requests in order, and returns how many, up to the first that needs MPICH. `statuses`
 * may be NULL. A run of requests on one endpoint is freed under one hold of its lock. */
MEP_INLINE int finish(int count, MPI_Request handles[], MPI_Status statuses[], int *error)
{
    struct mep_endpoint *held = NULL;
    int i = 0;
    mep_wait_skipped(&mep_job);
    for (; i < count; i++) {
        MPI_Status *status = statuses ? &statuses[i] : NULL;
        if (finish_trivial(&handles[i], status))
            continue;
        MPIR_Request *request = mep_plain_request(handles[i]), *persistent = NULL;
        MPI_Request handle = handles[i];
        if (MEP_UNLIKELY(!request)) {
            if (finish_null_receive(&handles[i], status))
                continue;
            if (!(persistent = mep_persistent_request(handles[i])))
                break;
            request = persistent->u.persist.real_request;
            handle = request ? request->handle : MPI_REQUEST_NULL;
            if (finish_trivial(&handle, status) || finish_null_receive(&handle, status)) {
                deactivate(persistent);
                continue;
            }
        }

        struct mep_endpoint *endpoint =
            mep_job.endpoints[(handle & REQUEST_POOL_MASK) >> REQUEST_POOL_SHIFT];
        if (!held || endpoint != held || !MPIR_Request_is_complete(request)) {
            if (held)
                mep_endpoint_leave(held);
            if (!MPIR_Request_is_complete(request) && (*error = await(request, MEP_NEED_AWAITED)))
                return i;
            mep_endpoint_enter(held = endpoint);
        }
        if (MEP_UNLIKELY(request->status.MPI_ERROR != MPI_SUCCESS))
            break;
        if (status)
            report(request, status);
        if (MEP_UNLIKELY(persistent))
            deactivate(persistent);
        else
            handles[i] = MPI_REQUEST_NULL;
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

void mep_requests_finish(int count, MPI_Request handles[], MPI_Status statuses[])
{
    int error = MPI_SUCCESS;
    finish(count, handles, statuses == MPI_STATUSES_IGNORE ? NULL : statuses, &error);
}

MEP_ENTRY(MPI_Wait, wait);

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

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    int error = MPI_SUCCESS;
    if (MEP_LIKELY(mep_is_running() && request && status &&
                   finish(1, request, status == MPI_STATUS_IGNORE ? NULL : status, &error)))
        return MPI_SUCCESS;
    return wait_for_other(request, status, error);
}

MEP_ENTRY(MPI_Waitall, waitall);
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
