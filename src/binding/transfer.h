/* What the entry points of sends and receives share: the tests of their arguments, and the shortest
 * ways to start either. Those take predefined datatypes, and all else is left to adapter/pt2pt.h.
 */
#ifndef MEP_BINDING_TRANSFER_H
#define MEP_BINDING_TRANSFER_H

#include "binding/entry.h"

#include "adapter/pt2pt.h"
#include "p2p/receive.h"
#include "p2p/send.h"

enum { MEP_TAG_UB = (1 << (MEP_TAG_BITS - 1)) - 1 };

/* NULL unless the communicator is open, and the buffer in host memory. */
MEP_INLINE MPIR_Comm *mep_open_comm(MPI_Comm handle, const void *buffer)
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

MEP_INLINE struct mep_transfer mep_transfer_of(const void *buffer, MPI_Count count,
                                               MPI_Datatype type, int rank, int tag, MPI_Comm comm)
{
    return (struct mep_transfer){buffer, count, type, rank, tag, mep_open_comm(comm, buffer), 0};
}

MEP_INLINE bool mep_has_target(struct mep_transfer send)
{
    return send.comm && (unsigned)send.rank < (unsigned)send.comm->remote_size &&
           (unsigned)send.tag <= MEP_TAG_UB;
}

MEP_INLINE bool mep_has_source(struct mep_transfer receive)
{
    return receive.comm &&
           ((unsigned)receive.rank < (unsigned)receive.comm->remote_size ||
            receive.rank == MPI_ANY_SOURCE) &&
           receive.tag >= MPI_ANY_TAG && receive.tag <= MEP_TAG_UB;
}

MEP_INLINE bool mep_has_plain_data(struct mep_transfer transfer)
{
    return mep_is_plain(transfer.buffer, transfer.count, transfer.type);
}

/* Plain data, or elements of a committed datatype. */
static inline bool mep_has_data(struct mep_transfer transfer)
{
    const MPIR_Datatype *type = mep_object(transfer.type, MPIR_DATATYPE, &MPIR_Datatype_mem);
    MPI_Aint bytes;
    if (!type)
        return mep_has_plain_data(transfer);
    return MPIR_Object_get_ref(type) > 0 && type->is_committed && transfer.count >= 0 &&
           (transfer.buffer || type->true_lb) &&
           !__builtin_mul_overflow(transfer.count, type->size, &bytes);
}

/* For plain data. Returns whether it has left, and needs no request. */
MEP_INLINE bool mep_send_at_once(struct mep_transfer send, bool nonblocking)
{
    uint32_t peer = mep_comm_peer(send.comm, send.rank);
    size_t bytes = mep_bytes_of(send.count, send.type);
    struct mep_key key = {send.comm->context_id, send.comm->rank, send.tag};
    struct mep_endpoint *endpoint = mep_route_send(send.comm, peer, &key, bytes);
    bool sent = mep_send_quick(endpoint, peer, key, send.buffer, bytes, nonblocking);
    mep_endpoint_leave(endpoint);
    return sent;
}

/* For plain data. Returns NULL, and does nothing, if it is long or requests have run out. */
MEP_INLINE MPIR_Request *mep_receive_at_once(struct mep_transfer receive)
{
    size_t bytes = mep_bytes_of(receive.count, receive.type);
    if (MEP_UNLIKELY(bytes > MEP_LONG_BYTES))
        return NULL;
    struct mep_key key = {receive.comm->recvcontext_id, receive.rank, receive.tag};
    struct mep_endpoint *endpoint = mep_route_receive(receive.comm, &key);
    MPIR_Request *request = mep_request_new(endpoint, MPIR_REQUEST_KIND__RECV, receive.comm);
    if (MEP_UNLIKELY(!request)) {
        mep_endpoint_leave(endpoint);
        return NULL;
    }
    struct mep_op *op = &mep_request_of(request)->op;
    op->data = (char *)receive.buffer;
    op->bytes = bytes;
    op->layout = NULL;
    op->done = mep_request_received;
    mep_receive(endpoint, op, key);
    mep_endpoint_leave(endpoint);
    return request;
}

/* wait.c: waits for a send or receive that the user never sees, and frees it. Returns its error,
 * or else one of other work. `status` may be MPI_STATUS_IGNORE. */
int mep_wait_for_own(MPIR_Request *request, MPI_Status *status);
/* Only waits, on the endpoints of both at once. */
int mep_wait_for_both(MPIR_Request *send, MPIR_Request *receive);

#endif
