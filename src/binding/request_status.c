/* Tests of several requests that neither free nor deactivate them. */
#include "binding/call.h"

#include "mep_handlers.h"
#include "mep_sections.h"

enum state { INACTIVE, PENDING, COMPLETE };

static enum state state_of(MPI_Request handle)
{
    MPIR_Request *request = mep_find_request(handle);
    if (!MPIR_Request_is_active(request))
        return INACTIVE;
    return MPIR_Request_is_complete(request) ? COMPLETE : PENDING;
}

static int check_requests(int count, const MPI_Request handles[])
{
    int error = mep_check_running();
    if (error)
        return error;
    if (count < 0)
        return mep_error(MPI_ERR_COUNT, "the count is %d", count);
    if (count && !handles)
        return mep_error(MPI_ERR_ARG, "the array of requests is NULL");
    for (int i = 0; i < count && !error; i++)
        error = mep_hook_check_request(handles[i]);
    return error;
}

static int advance(int count, const MPI_Request handles[])
{
    MPID_Progress_state progress = {0};
    uint64_t listed = 0;
    for (int i = 0; i < count; i++) {
        if (state_of(handles[i]) != PENDING)
            continue;
        MPIR_Request *request = mep_find_request(handles[i]);
        /* MPI-IO's requests move only when polled. */
        if (MPIR_Request_has_poll_fn(request)) {
            int error = MPIR_Grequest_poll(request, &(MPI_Status){0});
            if (error)
                return error;
        }
        int endpoint = mep_hook_request_endpoint(request);
        if (!(listed & mep_endpoint_bit(endpoint)))
            progress.vci[progress.vci_count++] = endpoint;
        listed |= mep_endpoint_bit(endpoint);
    }
    return listed ? MPID_Progress_test(&progress) : MPI_SUCCESS;
}

/* Fills the status of a request that is not pending, and returns the error of its operation. */
static int report(MPI_Request handle, MPI_Status *status)
{
    if (state_of(handle) == INACTIVE) {
        MPIR_Status_set_empty(status);
        return MPI_SUCCESS;
    }
    MPIR_Request *request = mep_find_request(handle);
    int complete, error = MPIR_Request_get_status_impl(request, &complete, status);
    return error ? error : request->status.MPI_ERROR;
}

/* Reports the requests at `indices`, or the first `count` if that is NULL. */
static int report_each(int count, const int indices[], const MPI_Request handles[],
                       MPI_Status statuses[])
{
    bool wanted = statuses != MPI_STATUSES_IGNORE, failed = false;
    for (int i = 0; i < count; i++) {
        int error =
            report(handles[indices ? indices[i] : i], wanted ? &statuses[i] : MPI_STATUS_IGNORE);
        /* But for an empty status, the error field may change only if the call returns
         * MPI_ERR_IN_STATUS. */
        for (int earlier = 0; wanted && error && !failed && earlier < i; earlier++)
            statuses[earlier].MPI_ERROR = MPI_SUCCESS;
        failed |= error != MPI_SUCCESS;
        if (wanted && failed)
            statuses[i].MPI_ERROR = error;
    }
    return failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

/* The communicator whose handler gets an operation's error: that of the first to have failed. */
static int culprit(int count, const MPI_Request handles[], int error)
{
    for (int i = 0; error && i < count; i++) {
        MPIR_Request *request = mep_find_request(handles[i]);
        if (state_of(handles[i]) == COMPLETE && request->comm &&
            report(handles[i], MPI_STATUS_IGNORE))
            return request->comm->handle;
    }
    return MEP_NO_HANDLE;
}

MEP_PROFILED(MPI_Request_get_status_all);
int PMPI_Request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                                MPI_Status *array_of_statuses)
{
    int error = check_requests(count, array_of_requests);
    if (error || (error = mep_check_pointer(flag)) ||
        (count && (error = mep_check_pointer(array_of_statuses))) ||
        (error = advance(count, array_of_requests)))
        return mep_raise(MEP_NO_HANDLE, error);

    *flag = false;
    for (int i = 0; i < count; i++)
        if (state_of(array_of_requests[i]) == PENDING)
            return MPI_SUCCESS;
    *flag = true;
    error = report_each(count, NULL, array_of_requests, array_of_statuses);
    return mep_raise(culprit(count, array_of_requests, error), error);
}

MEP_PROFILED(MPI_Request_get_status_any);
int PMPI_Request_get_status_any(int count, const MPI_Request array_of_requests[], int *indx,
                                int *flag, MPI_Status *status)
{
    int error = check_requests(count, array_of_requests);
    if (error || (error = mep_check_pointer(indx)) || (error = mep_check_pointer(flag)) ||
        (error = mep_check_pointer(status)) || (error = advance(count, array_of_requests)))
        return mep_raise(MEP_NO_HANDLE, error);

    bool any_pending = false;
    for (int i = 0; i < count; i++) {
        enum state state = state_of(array_of_requests[i]);
        if (state == COMPLETE) {
            *indx = i;
            *flag = true;
            error = report(array_of_requests[i], status);
            return mep_raise(culprit(1, &array_of_requests[i], error), error);
        }
        any_pending |= state == PENDING;
    }
    *indx = MPI_UNDEFINED;
    *flag = !any_pending;
    return any_pending ? MPI_SUCCESS : report(MPI_REQUEST_NULL, status);
}

MEP_PROFILED(MPI_Request_get_status_some);
int PMPI_Request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    int error = check_requests(incount, array_of_requests);
    if (error || (error = mep_check_pointer(outcount)) ||
        (incount && ((error = mep_check_pointer(array_of_indices)) ||
                     (error = mep_check_pointer(array_of_statuses)))) ||
        (error = advance(incount, array_of_requests)))
        return mep_raise(MEP_NO_HANDLE, error);

    int complete = 0;
    bool any_active = false;
    for (int i = 0; i < incount; i++) {
        enum state state = state_of(array_of_requests[i]);
        if (state == COMPLETE)
            array_of_indices[complete++] = i;
        any_active |= state != INACTIVE;
    }
    *outcount = any_active ? complete : MPI_UNDEFINED;
    error = report_each(complete, array_of_indices, array_of_requests, array_of_statuses);
    return mep_raise(culprit(incount, array_of_requests, error), error);
}

/* Returns a truth value, not an error code, and makes no progress. */
MEP_PROFILED(MPIX_Request_is_complete);
int PMPIX_Request_is_complete(MPI_Request request)
{
    if (mep_raise(MEP_NO_HANDLE, check_requests(1, &request)) || state_of(request) == PENDING)
        return false;
    if (request != MPI_REQUEST_NULL)
        mep_hook_sections_complete(mep_find_request(request));
    return true;
}
