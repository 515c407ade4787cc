/* MPI_Send, MPI_Isend, MPI_Recv and MPI_Irecv for predefined datatypes. */
#include "binding/entry.h"

#include "p2p/receive.h"
#include "p2p/send.h"

enum { TAG_UB = (1 << (MEP_TAG_BITS - 1)) - 1 };

/* A receive that needs no request, because its caller waits for it. */
struct blocking {
    struct mep_op op;
    MPIR_Comm *held; /* its communicator, while it has a reference to that */
    atomic_bool done;
};

MEP_INLINE MPIR_Comm *open_comm(MPI_Comm handle, const void *buffer)
{
    unsigned index = HANDLE_INDEX(handle);
    if (MEP_UNLIKELY(!mep_is_running_on_host(buffer)))
        return NULL;
    MPIR_Comm *comm =
        mep_handle_is(handle, HANDLE_KIND_BUILTIN, MPIR_COMM) && index < MPIR_COMM_N_BUILTIN
            ? &MPIR_Comm_builtin[index]
            : mep_object(handle, MPIR_COMM, &MPIR_Comm_mem);
    return comm && mep_comm_is_open(comm) ? comm : NULL;
}

MEP_INLINE bool send_at_once(const void *buffer, int count, MPI_Datatype type, int rank, int tag,
                             MPI_Comm handle, bool nonblocking)
{
    MPIR_Comm *comm = open_comm(handle, buffer);
    if (MEP_UNLIKELY(!comm || !mep_is_plain(buffer, count, type) ||
                     (unsigned)rank >= (unsigned)comm->remote_size || (unsigned)tag > TAG_UB))
        return false;
    struct mep_endpoint *endpoint = mep_comm_of(comm)->sender;
    uint32_t peer = mep_comm_peer(comm, rank);
    mep_endpoint_enter(endpoint);
    bool sent = mep_send_quick(endpoint, peer, (struct mep_key){comm->context_id, comm->rank, tag},
                               buffer, mep_bytes_of(count, type), nonblocking);
    mep_endpoint_leave(endpoint);
    return sent;
}

MEP_PROFILED(MPI_Send);
int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    if (MEP_LIKELY(send_at_once(buf, count, datatype, dest, tag, comm, false)))
        return MPI_SUCCESS;
    return mep_general_send(buf, count, datatype, dest, tag, comm);
}

static __attribute__((noinline)) int isend_slowly(const void *buffer, int count, MPI_Datatype type,
                                                  int rank, int tag, MPI_Comm handle,
                                                  MPI_Request *request)
{
    /* A program that frees each request at once may never wait. */
    if (mep_is_running())
        mep_completions_run(mep_job.endpoints[mep_recent_endpoint]);
    return mep_general_isend(buffer, count, type, rank, tag, handle, request);
}

MEP_PROFILED(MPI_Isend);
int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    if (MEP_UNLIKELY(!request || !send_at_once(buf, count, datatype, dest, tag, comm, true))) {
        return isend_slowly(buf, count, datatype, dest, tag, comm, request);
    }
    *request = MPIR_REQUEST_COMPLETE_SEND;
    return MPI_SUCCESS;
}

/* The communicator, if the receive is a common one. */
MEP_INLINE MPIR_Comm *receiving_comm(const void *buffer, int count, MPI_Datatype type, int rank,
                                     int tag, MPI_Comm handle)
{
    MPIR_Comm *comm = open_comm(handle, buffer);
    return MEP_LIKELY(comm && mep_is_plain(buffer, count, type) &&
                      ((unsigned)rank < (unsigned)comm->remote_size || rank == MPI_ANY_SOURCE) &&
                      tag >= MPI_ANY_TAG && tag <= TAG_UB)
               ? comm
               : NULL;
}

MEP_PROFILED(MPI_Irecv);
int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    MPIR_Comm *object = receiving_comm(buf, count, datatype, source, tag, comm);
    if (MEP_LIKELY(object && request)) {
        struct mep_endpoint *endpoint = mep_comm_of(object)->receiver;
        mep_endpoint_enter(endpoint);
        MPIR_Request *created = mep_request_new(endpoint, MPIR_REQUEST_KIND__RECV, object);
        if (MEP_LIKELY(created)) {
            struct mep_op *op = &mep_request_of(created)->op;
            op->data = buf;
            op->bytes = mep_bytes_of(count, datatype);
            op->layout = NULL;
            op->done = mep_request_received;
            *request = created->handle;
            struct mep_key key = {object->recvcontext_id, source, tag};
            if (MEP_LIKELY(op->bytes <= MEP_LONG_BYTES))
                mep_receive(endpoint, op, key);
            else
                mep_irecv_long(endpoint, created, key);
        }
        mep_endpoint_leave(endpoint);
        if (MEP_LIKELY(created))
            return MPI_SUCCESS;
    }
    return mep_general_irecv(buf, count, datatype, source, tag, comm, request);
}

static void blocking_done(struct mep_op *op)
{
    struct blocking *receive = MEP_CONTAINER(op, struct blocking, op);
    /* An error needs the communicator's handler. */
    if (receive->held && op->total <= op->bytes && mep_comm_spare_reference(receive->held))
        receive->held = NULL;
    /* Release, paired with the acquire in is_done, for the data: a helper may have received it. */
    atomic_store_explicit(&receive->done, true, memory_order_release);
}

MEP_INLINE bool is_done(const struct blocking *receive)
{
    return atomic_load_explicit(&receive->done, memory_order_acquire);
}

/* The receive is on the stack, so not even an error in MPICH's own work may end this early. */
MEP_INLINE int await(const struct blocking *receive, const struct mep_endpoint *endpoint)
{
    struct mep_wait wait = {.op = &receive->op};
    int error = MPI_SUCCESS;
    do {
        int failure = mep_progress_round(&wait, mep_endpoint_bit(endpoint->index));
        error = error ? error : failure;
    } while (!is_done(receive));
    return error;
}

MEP_PROFILED(MPI_Recv);
int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status *status)
{
    MPIR_Comm *object = receiving_comm(buf, count, datatype, source, tag, comm);
    if (MEP_UNLIKELY(!object || !status))
        return mep_general_recv(buf, count, datatype, source, tag, comm, status);

    struct mep_endpoint *endpoint = mep_comm_of(object)->receiver;
    struct blocking receive;
    receive.op.data = buf;
    receive.op.bytes = mep_bytes_of(count, datatype);
    receive.op.layout = NULL;
    receive.op.done = blocking_done;
    /* Another thread may free the communicator while this one waits. */
    receive.held = mep_job.threaded ? object : NULL;
    atomic_init(&receive.done, false);
    mep_endpoint_enter(endpoint);
    if (receive.held)
        mep_comm_take_reference(object, endpoint);
    mep_receive(endpoint, &receive.op, (struct mep_key){object->recvcontext_id, source, tag});
    mep_endpoint_leave(endpoint);

    int error = is_done(&receive) ? MPI_SUCCESS : await(&receive, endpoint);

    if (status != MPI_STATUS_IGNORE)
        mep_status_set(status, receive.op.entry.key, 0, mep_op_accepted(&receive.op));
    if (MEP_UNLIKELY(receive.op.total > receive.op.bytes))
        error = mep_status_truncated(&receive.op);
    if (MEP_UNLIKELY(error)) {
        error = MPIR_Err_create_code(error, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_OTHER,
                                     "**mpi_recv", "**mpi_recv %p %d %D %i %t %C %p", buf, count,
                                     datatype, source, tag, comm, status);
        error = MPIR_Err_return_comm(object, __func__, error);
    }
    if (MEP_UNLIKELY(receive.held))
        MPIR_Comm_release(object);
    return error;
}
