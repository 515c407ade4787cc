/* The receives, and MPI_Sendrecv. */
#include "binding/transfer.h"

/* A receive of plain data that needs no request, because its caller waits for it. */
struct blocking {
    struct mep_op op;
    struct mep_endpoint *endpoint;
    MPIR_Comm *held; /* its communicator, while it has a reference to that */
    atomic_bool done;
};

static void blocking_done(struct mep_op *op)
{
    struct blocking *receive = MEP_CONTAINER(op, struct blocking, op);
    /* An error needs the communicator's handler. */
    if (receive->held && op->total <= op->bytes &&
        mep_comm_spare_reference(receive->held, receive->endpoint))
        receive->held = NULL;
    /* Release, paired with the acquire in is_done, for the data: a helper may have received it. */
    atomic_store_explicit(&receive->done, true, memory_order_release);
}

MEP_INLINE bool is_done(const struct blocking *receive)
{
    return atomic_load_explicit(&receive->done, memory_order_acquire);
}

MEP_INLINE void post(struct blocking *receive, struct mep_transfer transfer)
{
    struct mep_key key = {transfer.comm->recvcontext_id, transfer.rank, transfer.tag};
    receive->op.data = (char *)transfer.buffer;
    receive->op.bytes = mep_bytes_of(transfer.count, transfer.type);
    receive->op.layout = NULL;
    receive->op.done = blocking_done;
    /* Another thread may free the communicator while this one waits. */
    receive->held = mep_job.threaded ? transfer.comm : NULL;
    atomic_init(&receive->done, false);
    struct mep_endpoint *endpoint = receive->endpoint = mep_route_receive(transfer.comm, &key);
    if (receive->held)
        mep_comm_take_reference(transfer.comm, endpoint);
    mep_receive(endpoint, &receive->op, key);
    mep_endpoint_leave(endpoint);
}

/* The receive is on the stack, so not even an error in MPICH's own work may end this early. */
MEP_INLINE int finish(const char *name, struct blocking *receive, MPIR_Comm *comm,
                      MPI_Status *status)
{
    int error = MPI_SUCCESS;
    if (!is_done(receive)) {
        struct mep_wait wait = {.op = &receive->op};
        do {
            int failure = mep_progress_round(&wait, mep_endpoint_bit(receive->endpoint->index));
            error = error ? error : failure;
        } while (!is_done(receive));
    }
    if (status != MPI_STATUS_IGNORE)
        mep_status_set(status, receive->op.entry.key, 0, mep_op_accepted(&receive->op));
    if (MEP_UNLIKELY(receive->op.total > receive->op.bytes))
        error = mep_status_truncated(&receive->op);
    error = mep_outcome(name, comm, error);
    if (MEP_UNLIKELY(receive->held))
        MPIR_Comm_release(comm);
    return error;
}

static __attribute__((noinline)) int receive_by_request(const char *name, void *buffer,
                                                        MPI_Count count, MPI_Datatype type,
                                                        int rank, int tag, MPI_Comm comm,
                                                        MPI_Status *status)
{
    struct mep_transfer receive = mep_transfer_of(buffer, count, type, rank, tag, comm);
    if (!status || !mep_has_source(receive) || !mep_has_data(receive))
        return MEP_UNSERVED;
    MPIR_Request *request;
    int error = mep_transfer_receive(&receive, MEP_MODE_BLOCKING, &request);
    return mep_outcome(name, receive.comm, error ? error : mep_wait_for_own(request, status));
}

MEP_INLINE int receive_and_wait(const char *name, void *buffer, MPI_Count count, MPI_Datatype type,
                                int rank, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct mep_transfer transfer = mep_transfer_of(buffer, count, type, rank, tag, comm);
    if (MEP_UNLIKELY(!mep_has_source(transfer) || !mep_has_plain_data(transfer) || !status))
        return receive_by_request(name, buffer, count, type, rank, tag, comm, status);
    struct blocking receive;
    post(&receive, transfer);
    return finish(name, &receive, transfer.comm, status);
}

static __attribute__((noinline)) int start_any(const char *name, void *buffer, MPI_Count count,
                                               MPI_Datatype type, int rank, int tag, MPI_Comm comm,
                                               MPI_Request *handle)
{
    struct mep_transfer receive = mep_transfer_of(buffer, count, type, rank, tag, comm);
    if (!handle || !mep_has_source(receive) || !mep_has_data(receive))
        return MEP_UNSERVED;
    MPIR_Request *request;
    int error = mep_transfer_receive(&receive, 0, &request);
    *handle = request->handle;
    return mep_outcome(name, receive.comm, error);
}

MEP_INLINE int start(const char *name, void *buffer, MPI_Count count, MPI_Datatype type, int rank,
                     int tag, MPI_Comm comm, MPI_Request *handle)
{
    struct mep_transfer receive = mep_transfer_of(buffer, count, type, rank, tag, comm);
    MPIR_Request *request =
        MEP_LIKELY(mep_has_source(receive) && mep_has_plain_data(receive) && handle)
            ? mep_receive_at_once(receive)
            : NULL;
    if (MEP_UNLIKELY(!request))
        return start_any(name, buffer, count, type, rank, tag, comm, handle);
    *handle = request->handle;
    return MPI_SUCCESS;
}

/* The receive comes first, so that no poll for the send finds its message unexpected. */
static int exchange_by_requests(const struct mep_transfer *send, const struct mep_transfer *receive,
                                MPI_Status *status)
{
    MPIR_Request *incoming, *outgoing;
    int error = mep_transfer_receive(receive, MEP_MODE_BLOCKING, &incoming);
    if (error)
        return error;
    if ((error = mep_transfer_send(send, MEP_MODE_BLOCKING, &outgoing))) {
        MPIR_Cancel_impl(incoming);
        mep_wait_for_own(incoming, status);
        return error;
    }
    error = mep_wait_for_both(outgoing, incoming);
    int send_error = mep_wait_for_own(outgoing, MPI_STATUS_IGNORE);
    int receive_error = mep_wait_for_own(incoming, status);
    return receive_error ? receive_error : send_error ? send_error : error;
}

MEP_INLINE int exchange(const char *name, struct mep_transfer send, struct mep_transfer receive,
                        MPI_Status *status)
{
    if (MEP_UNLIKELY(!status || !mep_has_target(send) || !mep_has_source(receive)))
        return MEP_UNSERVED;
    if (MEP_LIKELY(mep_has_plain_data(send) && mep_has_plain_data(receive) &&
                   mep_send_at_once(send, false))) {
        struct blocking blocking;
        post(&blocking, receive);
        return finish(name, &blocking, receive.comm, status);
    }
    if (!mep_has_data(send) || !mep_has_data(receive))
        return MEP_UNSERVED;
    return mep_outcome(name, send.comm, exchange_by_requests(&send, &receive, status));
}

MEP_ENTRY(MPI_Recv, recv);
int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status *status)
{
    int result = receive_and_wait(__func__, buf, count, datatype, source, tag, comm, status);
    return result == MEP_UNSERVED
               ? mep_general_recv(buf, count, datatype, source, tag, comm, status)
               : result;
}

MEP_ENTRY(MPI_Recv_c, recv_c);
int PMPI_Recv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                MPI_Comm comm, MPI_Status *status)
{
    int result = receive_and_wait(__func__, buf, count, datatype, source, tag, comm, status);
    return result == MEP_UNSERVED
               ? mep_general_recv_c(buf, count, datatype, source, tag, comm, status)
               : result;
}

MEP_ENTRY(MPI_Irecv, irecv);
int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    int result = start(__func__, buf, count, datatype, source, tag, comm, request);
    return result == MEP_UNSERVED
               ? mep_general_irecv(buf, count, datatype, source, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Irecv_c, irecv_c);
int PMPI_Irecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                 MPI_Comm comm, MPI_Request *request)
{
    int result = start(__func__, buf, count, datatype, source, tag, comm, request);
    return result == MEP_UNSERVED
               ? mep_general_irecv_c(buf, count, datatype, source, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Sendrecv, sendrecv);
int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                  MPI_Comm comm, MPI_Status *status)
{
    int result =
        exchange(__func__, mep_transfer_of(sendbuf, sendcount, sendtype, dest, sendtag, comm),
                 mep_transfer_of(recvbuf, recvcount, recvtype, source, recvtag, comm), status);
    return result == MEP_UNSERVED
               ? mep_general_sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
                                      recvcount, recvtype, source, recvtag, comm, status)
               : result;
}

MEP_ENTRY(MPI_Sendrecv_c, sendrecv_c);
int PMPI_Sendrecv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                    int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                    int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    int result =
        exchange(__func__, mep_transfer_of(sendbuf, sendcount, sendtype, dest, sendtag, comm),
                 mep_transfer_of(recvbuf, recvcount, recvtype, source, recvtag, comm), status);
    return result == MEP_UNSERVED
               ? mep_general_sendrecv_c(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
                                        recvcount, recvtype, source, recvtag, comm, status)
               : result;
}
