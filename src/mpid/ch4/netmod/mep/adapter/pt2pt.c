#include "adapter/pt2pt.h"

#include "adapter/diagnosis/awaited.h"
#include "engine/background.h"
#include "memory/gpu/message.h"
#include "p2p/receive.h"
#include "p2p/send.h"

/* MPICH's own messages, in another context, are never spread. */
static struct mep_endpoint *enter(const struct mep_transfer *transfer, bool sends,
                                  struct mep_key *key)
{
    MPIR_Comm *comm = transfer->comm;
    struct mep_endpoint *endpoint = sends ? mep_comm_of(comm)->sender : mep_comm_of(comm)->receiver;
    *key = sends ? (struct mep_key){comm->context_id + transfer->context_offset, comm->rank,
                                    transfer->tag & ((1 << MEP_TAG_BITS) - 1)}
                 : (struct mep_key){comm->recvcontext_id + transfer->context_offset, transfer->rank,
                                    transfer->tag};
    if (transfer->context_offset != MPIR_CONTEXT_INTRA_PT2PT) {
        mep_endpoint_enter(endpoint);
    } else {
        if (!mep_comm_is_open(comm))
            mep_comm_open(comm);
        endpoint = sends ? mep_route_send(comm, mep_comm_peer(comm, transfer->rank), key, SIZE_MAX)
                         : mep_route_receive(comm, key);
    }
    mep_recent_endpoint = endpoint->index;
    return endpoint;
}

static struct mep_op *aim(MPIR_Request *request, struct mep_span span, MPI_Datatype type)
{
    struct mep_request *ours = mep_request_of(request);
    ours->op.data = span.start;
    ours->op.bytes = span.bytes;
    ours->op.layout = span.layout;
    ours->op.done = mep_request_ended;
    ours->type = span.layout ? type : MPI_DATATYPE_NULL;
    ours->retains = false;
    atomic_store_explicit(&ours->watch, 0, memory_order_relaxed);
    if (span.layout)
        MPIR_Datatype_add_ref_if_not_builtin(type);
    return &ours->op;
}

/* A request that has ended may still wait for its datatype to be freed. */
static bool is_under_way(MPIR_Request *request)
{
    return !MPIR_Request_is_complete(request) && mep_request_of(request)->op.done;
}

static void leave_to_background(struct mep_endpoint *endpoint, MPIR_Request *request)
{
    if (is_under_way(request)) {
        mep_request_of(request)->retains = true;
        mep_endpoint_retain(endpoint);
        mep_endpoint_poll_before_leaving(endpoint);
    }
}

/* Without the background thread, a sender that never waits would never read its answer. */
static bool must_look_for_credit(const struct mep_conn *conn)
{
    return conn && !mep_credit_is_left(conn) && conn->credit.asking &&
           !mep_background_is_running(&mep_job);
}

/* Polls and leaves. A poll may change the route, so the caller has to enter anew. */
static bool poll_and_leave(struct mep_endpoint *endpoint)
{
    bool has_news = mep_endpoint_poll(endpoint, true);
    mep_endpoint_leave(endpoint);
    return has_news;
}

int mep_transfer_send(const struct mep_transfer *transfer, unsigned mode, MPIR_Request **request)
{
    struct mep_span span = mep_span_of(transfer->buffer, transfer->count, transfer->type);
    uint16_t error_bits = (uint16_t)(transfer->tag >> MEP_TAG_BITS);
    uint32_t peer = mep_comm_peer(transfer->comm, transfer->rank);
    bool synchronous = mode & MEP_MODE_SYNCHRONOUS;
    struct mep_gpu_buffer device;
    bool on_device =
        mep_gpu_suspected() && mep_gpu_find(span.start, span.bytes, span.layout, &device);

    struct mep_key key;
    struct mep_endpoint *endpoint = enter(transfer, true, &key);
    if (must_look_for_credit(endpoint->conns[peer])) {
        poll_and_leave(endpoint);
        endpoint = enter(transfer, true, &key);
    }
    bool sent = !synchronous && !error_bits && !span.layout && !on_device &&
                mep_send_quick(endpoint, peer, key, span.start, span.bytes, false);
    *request = sent ? MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND)
                    : mep_request_new(endpoint, MPIR_REQUEST_KIND__SEND, transfer->comm);
    if (!sent && *request) {
        struct mep_op *op = aim(*request, span, transfer->type);
        op->entry.key = key;
        op->error_bits = error_bits;
        op->synchronous = synchronous;
        op->unanswerable = false;
        if (on_device)
            mep_gpu_send(endpoint, peer, op, &device);
        else
            mep_send(endpoint, peer, op);
        /* The sends of a collective are awaited by its schedule. */
        if (transfer->context_offset != MPIR_CONTEXT_INTRA_PT2PT)
            mep_buffer_want(op, MEP_NEED_AWAITED);
        /* A short synchronous send lacks only its answer. */
        if (!(mode & MEP_MODE_BLOCKING) &&
            (!synchronous || on_device || span.bytes > MEP_LONG_BYTES))
            leave_to_background(endpoint, *request);
    }
    mep_endpoint_leave(endpoint);
    return *request ? MPI_SUCCESS : mep_request_limit_error();
}

void mep_request_press(MPIR_Request *request, enum mep_need need)
{
    if (request->kind == MPIR_REQUEST_KIND__PREQUEST_SEND)
        request = request->u.persist.real_request;
    if (!request || request->kind != MPIR_REQUEST_KIND__SEND || MPIR_Request_is_complete(request) ||
        !mep_buffer_is_possible(&mep_request_of(request)->op))
        return;
    struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(request)];
    mep_endpoint_enter(endpoint);
    mep_buffer_want(&mep_request_of(request)->op, need);
    mep_endpoint_leave(endpoint);
}

int mep_isend(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
              MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
              MPIR_Request **request)
{
    (void)address;
    return mep_transfer_send(
        &(struct mep_transfer){buffer, count, type, rank, tag, comm, context_offset}, 0, request);
}

int mep_issend(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
               MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
               MPIR_Request **request)
{
    (void)address;
    return mep_transfer_send(
        &(struct mep_transfer){buffer, count, type, rank, tag, comm, context_offset},
        MEP_MODE_SYNCHRONOUS, request);
}

int mep_isend_coll(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                   MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
                   MPIR_Request **request, MPIR_Errflag_t *errflag)
{
    if (*errflag == MPIR_ERR_PROC_FAILED)
        MPIR_TAG_SET_PROC_FAILURE_BIT(tag);
    else if (*errflag != MPIR_ERR_NONE)
        MPIR_TAG_SET_ERROR_BIT(tag);
    return mep_isend(buffer, count, type, rank, tag, comm, context_offset, address, request);
}

static struct mep_op *aim_receive(MPIR_Request *request, struct mep_span span, MPI_Datatype type)
{
    struct mep_op *op = aim(request, span, type);
    struct mep_gpu_buffer device;
    if (mep_gpu_suspected() && mep_gpu_find(span.start, span.bytes, span.layout, &device))
        mep_gpu_adopt(op, &device);
    return op;
}

int mep_transfer_receive(const struct mep_transfer *transfer, unsigned mode, MPIR_Request **request)
{
    struct mep_span span = mep_span_of(transfer->buffer, transfer->count, transfer->type);
    struct mep_key key;
    struct mep_endpoint *endpoint = enter(transfer, false, &key);
    MPIR_Request *created = mep_request_new(endpoint, MPIR_REQUEST_KIND__RECV, transfer->comm);
    if (created) {
        struct mep_op *op = aim_receive(created, span, transfer->type);
        if (span.bytes > MEP_LONG_BYTES && !(mode & MEP_MODE_BLOCKING)) {
            mep_receive_lazily(endpoint, op, key);
            leave_to_background(endpoint, created);
        } else {
            mep_receive(endpoint, op, key);
        }
    }
    mep_endpoint_leave(endpoint);
    /* MPI_Irecv reads the request even after a failure. */
    *request = created ? created : MPIR_Request_create_null_recv();
    return created ? MPI_SUCCESS : mep_request_limit_error();
}

int mep_irecv(void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag, MPIR_Comm *comm,
              int context_offset, MPIDI_av_entry_t *address, MPIR_Request **request,
              MPIR_Request *partner)
{
    (void)address, (void)partner;
    return mep_transfer_receive(
        &(struct mep_transfer){buffer, count, type, rank, tag, comm, context_offset}, 0, request);
}

void mep_transfer_receive_matched(void *buffer, MPI_Aint count, MPI_Datatype type, unsigned mode,
                                  MPIR_Request *request)
{
    struct mep_span span = mep_span_of(buffer, count, type);
    struct mep_message *message = mep_request_of(request)->message;
    struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(request)];
    mep_endpoint_enter(endpoint);
    request->kind = MPIR_REQUEST_KIND__RECV;
    if (mode & MEP_MODE_BLOCKING) {
        mep_receive_message(aim_receive(request, span, type), message);
    } else {
        mep_receive_message_lazily(aim_receive(request, span, type), message);
        leave_to_background(endpoint, request);
    }
    mep_endpoint_leave(endpoint);
}

int mep_imrecv(void *buffer, MPI_Aint count, MPI_Datatype type, MPIR_Request *request)
{
    mep_transfer_receive_matched(buffer, count, type, 0, request);
    return MPI_SUCCESS;
}

int mep_transfer_probe(const struct mep_transfer *transfer, int *found, MPIR_Request **request,
                       MPI_Status *status)
{
    struct mep_key key;
    struct mep_endpoint *endpoint = enter(transfer, false, &key);
    int error = MPI_SUCCESS;
    *found = false;
    if (MEP_UNLIKELY(mep_spread_is_deferred(key))) {
        if ((error = mep_route_outwait_gather(transfer->comm)))
            return error;
        endpoint = enter(transfer, false, &key);
    }
    struct mep_message *message = mep_message_find(endpoint, key);
    /* MPICH polls only after the probe, which would hide from a single call what has arrived. */
    if (!message) {
        if (mep_watch_is_on(&mep_job))
            mep_awaited_note_probe(transfer->comm,
                                   (struct mep_key){key.context, key.source, transfer->tag});
        if (!poll_and_leave(endpoint))
            return MPI_SUCCESS;
        endpoint = enter(transfer, false, &key);
        message = mep_message_find(endpoint, key);
    }
    if (message && request) {
        if ((*request = mep_request_new(endpoint, MPIR_REQUEST_KIND__MPROBE, transfer->comm))) {
            mep_message_claim(endpoint, message);
            mep_request_of(*request)->message = message;
        } else {
            error = mep_request_limit_error();
        }
    }
    *found = message && !error;
    if (*found && status != MPI_STATUS_IGNORE)
        mep_status_set(status, message->entry.key, message->error_bits, message->total);
    mep_endpoint_leave(endpoint);
    /* A matched probe has taken its message, so no loop of them goes on for ever. */
    return *found && !request ? mep_progress_glance(endpoint) : error;
}

int mep_iprobe(int rank, int tag, MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
               int *found, MPI_Status *status)
{
    (void)address;
    struct mep_transfer probe = {
        .rank = rank, .tag = tag, .comm = comm, .context_offset = context_offset};
    return mep_transfer_probe(&probe, found, NULL, status);
}

int mep_improbe(int rank, int tag, MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
                int *found, MPIR_Request **request, MPI_Status *status)
{
    (void)address;
    struct mep_transfer probe = {
        .rank = rank, .tag = tag, .comm = comm, .context_offset = context_offset};
    *request = NULL;
    return mep_transfer_probe(&probe, found, request, status);
}

int mep_cancel_send(MPIR_Request *request)
{
    struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(request)];
    mep_endpoint_enter(endpoint);
    if (is_under_way(request))
        mep_send_cancel(&mep_request_of(request)->op);
    mep_endpoint_wake_waiters(endpoint);
    mep_endpoint_leave(endpoint);
    return MPI_SUCCESS;
}

/* For this one, MPICH has taken the lock. */
int mep_cancel_recv(MPIR_Request *request)
{
    struct mep_endpoint *endpoint = mep_job.endpoints[MPIR_REQUEST_POOL(request)];
    if (is_under_way(request))
        mep_receive_cancel(endpoint, &mep_request_of(request)->op);
    mep_endpoint_wake_waiters(endpoint);
    return MPI_SUCCESS;
}
