/* Active messages, on which MPICH builds RMA. The caller holds the lock of the VCI, which is the
 * same at both ends. */
#include "adapter/request.h"

#include "adapter/rma/window.h"
#include "memory/cuda/driver.h"
#include "p2p/send.h"

struct outgoing {
    MPIR_Request *request;
    struct mep_endpoint *endpoint;
    int handler;
    size_t packed_bytes;
    char packed[];
};

struct incoming {
    struct mep_op op;
    MPIR_Request *request;
    bool staged;
    char stage[];
};

/* A message that is held until all of it is here. Its header and its data follow. */
struct held {
    struct mep_op op;
    struct mep_opening opening;
};

/* A handler runs inside a poll, where there is no call of the user's to fail. */
static void check(int error)
{
    if (error)
        MPID_Abort(MPIR_Process.comm_world, error, 1, "MEP: a one-sided operation failed");
}

/* A send may end within a handler. */
static struct mep_endpoint *begin_serving(struct mep_endpoint *endpoint)
{
    struct mep_endpoint *before = mep_serving_endpoint;
    mep_serving_endpoint = endpoint;
    return before;
}

static void sent(void *argument)
{
    struct outgoing *outgoing = argument;
    struct mep_endpoint *before = begin_serving(outgoing->endpoint);
    check(MPIDIG_global.origin_cbs[outgoing->handler](outgoing->request));
    mep_serving_endpoint = before;
    mep_credit_repay(outgoing->endpoint, outgoing->packed_bytes);
    free(outgoing);
}

static void send_to(struct mep_conn *conn, int handler, const void *header, size_t header_bytes,
                    struct mep_span data, struct outgoing *outgoing)
{
    uint64_t copy[MEP_MAX_HANDLER_BYTES / sizeof(uint64_t)];
    memcpy(copy, header, mep_min(header_bytes, sizeof copy));
    mep_answers_expect(conn, handler, copy, data.bytes);
    mep_send_active(conn, handler, copy, header_bytes, data.start, data.bytes,
                    outgoing ? sent : NULL, outgoing);
}

static struct mep_conn *conn_to(int rank, MPIR_Comm *comm, int vci)
{
    return mep_endpoint_conn(mep_job.endpoints[vci], mep_comm_peer(comm, rank));
}

int mep_active_send_header(int rank, MPIR_Comm *comm, int handler, const void *header,
                           MPI_Aint header_bytes, int source_vci, int target_vci)
{
    (void)target_vci;
    send_to(conn_to(rank, comm, source_vci), handler, header, header_bytes, (struct mep_span){0},
            NULL);
    return MPI_SUCCESS;
}

int mep_active_send(int rank, MPIR_Comm *comm, int handler, const void *header,
                    MPI_Aint header_bytes, const void *data, MPI_Aint count, MPI_Datatype type,
                    int source_vci, int target_vci, MPIR_Request *request)
{
    (void)target_vci;
    struct mep_span span = mep_span_of(data, count, type);
    bool packs = span.layout || mep_gpu_holds(span.start, span.bytes, NULL);
    struct outgoing *outgoing = mep_alloc(sizeof *outgoing + (packs ? span.bytes : 0));
    *outgoing =
        (struct outgoing){request, mep_job.endpoints[source_vci], handler, packs ? span.bytes : 0};
    mep_credit_borrow(outgoing->endpoint, outgoing->packed_bytes);
    if (packs) {
        mep_span_pack(span, outgoing->packed);
        span.start = outgoing->packed;
    }
    send_to(conn_to(rank, comm, source_vci), handler, header, header_bytes, span, outgoing);
    return MPI_SUCCESS;
}

/* Where MPICH wants the data. Returns false if only its own copy knows. */
static bool find_target(MPIR_Request *request, struct mep_span *span)
{
    const MPIDIG_rreq_async_t *target = &MPIDIG_REQUEST(request, req->recv_async);
    if (target->recv_type == MPIDIG_RECV_DATATYPE)
        *span = mep_span_of(MPIDIG_REQUEST(request, buffer), MPIDIG_REQUEST(request, count),
                            MPIDIG_REQUEST(request, datatype));
    else
        *span = (struct mep_span){target->iov_one.iov_base, target->iov_one.iov_len, NULL};
    return target->recv_type == MPIDIG_RECV_DATATYPE || target->recv_type == MPIDIG_RECV_CONTIG;
}

static void received(struct mep_op *op)
{
    struct incoming *incoming = MEP_CONTAINER(op, struct incoming, op);
    MPIR_Request *request = incoming->request;
    MPIR_STATUS_SET_COUNT(request->status, mep_op_accepted(op));
    if (incoming->staged)
        MPIDIG_recv_copy(incoming->stage, request);
    struct mep_endpoint *before = begin_serving(op->conn->endpoint);
    free(incoming);
    check(MPIDIG_REQUEST(request, req->target_cmpl_cb)(request));
    mep_serving_endpoint = before;
}

static void release(struct mep_op *op)
{
    struct held *held = MEP_CONTAINER(op, struct held, op);
    mep_active_deliver(op->conn, &held->opening, op->total);
    free(held);
}

static struct mep_op *hold(struct mep_conn *conn, const struct mep_opening *opening)
{
    struct held *held = mep_alloc(sizeof *held + opening->handler_bytes + opening->total);
    held->opening = *opening;
    held->op = (struct mep_op){.data = mempcpy(held + 1, opening + 1, opening->handler_bytes),
                               .bytes = opening->total,
                               .done = release,
                               .conn = conn};
    return &held->op;
}

struct mep_op *mep_active_deliver(struct mep_conn *conn, struct mep_opening *opening,
                                  size_t present)
{
    size_t total = opening->total;
    if (present < total && mep_target_awaits_type(opening->handler))
        return hold(conn, opening);
    if (!mep_answers_admit(conn, opening))
        mep_target_check(conn, opening);

    char *header = (char *)(opening + 1), *data = header + opening->handler_bytes;
    MPIDIG_am_target_msg_cb handle = MPIDIG_global.target_msg_cbs[opening->handler];
    MPIR_Request *request = NULL;
    uint32_t attributes = 0;
    if (!mep_request_reserve(conn->endpoint->index))
        check(mep_request_limit_error());
    MPIDIG_AM_ATTR_SET_VCIS(attributes, conn->endpoint->index, conn->endpoint->index);
    if (present == total) {
        struct mep_endpoint *before = begin_serving(conn->endpoint);
        check(handle(header, data, (MPI_Aint)total, attributes, &request));
        mep_serving_endpoint = before;
        return NULL;
    }

    check(handle(header, NULL, (MPI_Aint)total, attributes | MPIDIG_AM_ATTR__IS_ASYNC, &request));
    struct mep_span span;
    bool staged =
        !find_target(request, &span) || mep_gpu_holds(span.start, span.bytes, span.layout);
    struct incoming *incoming = mep_alloc(sizeof *incoming + (staged ? total : 0));
    if (staged)
        span = (struct mep_span){incoming->stage, total, NULL};
    *incoming = (struct incoming){.op = {.data = span.start,
                                         .bytes = span.bytes,
                                         .layout = span.layout,
                                         .done = received,
                                         .conn = conn},
                                  .request = request,
                                  .staged = staged};
    return &incoming->op;
}
