/* MPI_Start and MPI_Startall for persistent sends and receives. Each start makes the request of a
 * nonblocking call, for which the persistent one then stands. */
#include "binding/requests.h"
#include "binding/transfer.h"

/* Returns NULL at the limit of requests, which MPICH then reports. */
MEP_INLINE MPIR_Request *start_transfer(MPIDI_ptype mode, struct mep_transfer transfer)
{
    MPIR_Request *request;
    if (mode == MPIDI_PTYPE_RECV) {
        if (transfer.rank == MPI_PROC_NULL)
            return MPIR_Request_create_null_recv();
        if (mep_has_plain_data(transfer) && (request = mep_receive_at_once(transfer)))
            return request;
        return mep_transfer_receive(&transfer, 0, &request) ? NULL : request;
    }
    if (transfer.rank == MPI_PROC_NULL ||
        (mode == MPIDI_PTYPE_SEND && mep_has_plain_data(transfer) &&
         mep_send_at_once(transfer, true)))
        return MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    unsigned flags = mode == MPIDI_PTYPE_SSEND ? MEP_MODE_SYNCHRONOUS : 0;
    return mep_transfer_send(&transfer, flags, &request) ? NULL : request;
}

/* Returns false, and does nothing, if it takes MPICH. */
MEP_INLINE bool start(MPI_Request handle)
{
    MPIR_Request *persistent = mep_persistent_request(handle);
    if (!persistent || persistent->u.persist.real_request || !mep_comm_is_open(persistent->comm))
        return false;
    const MPIDI_prequest_t *call = &persistent->dev.ch4.preq;
    if (!mep_is_running_on_host(call->buffer))
        return false;
    MPIR_Request *request = start_transfer(
        call->p_type, (struct mep_transfer){call->buffer, call->count, call->datatype, call->rank,
                                            call->tag, persistent->comm, 0});
    if (MEP_UNLIKELY(!request))
        return false;
    persistent->u.persist.real_request = request;
    persistent->cc_ptr = &request->cc;
    return true;
}

MEP_ENTRY(MPI_Start, start);
int PMPI_Start(MPI_Request *request)
{
    return mep_is_running() && request && start(*request) ? MPI_SUCCESS
                                                          : mep_general_start(request);
}

MEP_ENTRY(MPI_Startall, startall);
int PMPI_Startall(int count, MPI_Request array_of_requests[])
{
    if (!mep_is_running() || count <= 0 || !array_of_requests)
        return mep_general_startall(count, array_of_requests);
    /* One at a time, so that an error goes to the handler of its own request. */
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && !error; i++) {
        if (MEP_UNLIKELY(!start(array_of_requests[i])))
            error = mep_general_startall(1, &array_of_requests[i]);
    }
    return error;
}
