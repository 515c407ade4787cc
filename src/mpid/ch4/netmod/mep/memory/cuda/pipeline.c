/* The receiver asks for the message chunk by chunk. Each chunk then travels as a message of its
 * own, in the best way that the transport has for host memory, while the devices copy the chunks
 * before and after it. If one chunk holds all and the RTS has an address, that chunk takes the
 * RTS up itself.
 *
 * Between devices on one node it first asks where the data is, and if it can map that, one copy
 * moves everything. */
#include "memory/cuda/pipeline.h"

#include "memory/cuda/copy.h"
#include "memory/cuda/gdr.h"
#include "memory/cuda/ipc.h"
#include "memory/cuda/message.h"
#include "memory/cuda/pinned.h"
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include <stdlib.h>

/* From one peer at a time: one in each of the three stages, and one being asked for. A limit for
 * all peers together would let one that has left MPI hold up the others. */
enum { OPEN_CHUNKS = 4 };

/* A receive that is being fetched. */
struct fetch {
    struct mep_list link; /* in the connection's `chunked` until all has been asked for */
    struct mep_op *op;
    struct mep_gpu_buffer buffer;
    size_t asked, landed;
    bool direct;
    bool at_once; /* its one chunk answers the RTS */
};

struct chunk {
    struct mep_op op;
    struct mep_conn *conn;
    struct fetch *fetch; /* NULL at the sender */
    size_t offset;
    void *pinned, *packed; /* where the data stops on its way, if it does */
    struct mep_ipc_handle source;
    struct mep_ipc_mapping *mapping;

    /* While a device copies. */
    struct mep_task task;
    struct mep_stream *stream;
    void (*copied)(struct chunk *chunk);
};

static int poll_copy(struct mep_task *task)
{
    struct chunk *chunk = MEP_CONTAINER(task, struct chunk, task);
    if (!mep_stream_try_finish(chunk->stream)) {
        mep_task_post(chunk->conn->endpoint, task);
        return 0;
    }
    chunk->copied(chunk);
    return 1;
}

static void start_copy(struct chunk *chunk, enum mep_direction direction,
                       const struct mep_gpu_buffer *buffer, const void *packed,
                       void (*copied)(struct chunk *))
{
    chunk->stream = mep_stream_take(buffer->context);
    chunk->copied = copied;
    mep_stream_copy(chunk->stream, direction, buffer, chunk->offset, packed, chunk->op.bytes);
    chunk->task.run = poll_copy;
    mep_task_post(chunk->conn->endpoint, &chunk->task);
}

static struct chunk *new_chunk(struct mep_conn *conn, size_t offset, size_t bytes)
{
    struct chunk *chunk = mep_alloc(sizeof *chunk);
    *chunk = (struct chunk){.op.bytes = bytes, .conn = conn, .offset = offset};
    return chunk;
}

static struct chunk *chunk_of(struct mep_op *op)
{
    return MEP_CONTAINER(op, struct chunk, op);
}

/* Chooses the host memory that the transport will see. */
static void place(struct chunk *chunk, const struct mep_gpu_buffer *buffer)
{
    if (buffer->context)
        chunk->op.data = chunk->pinned = mep_pinned_take(buffer->context, chunk->op.bytes);
    else if (buffer->layout)
        chunk->op.data = chunk->packed = mep_alloc(chunk->op.bytes);
    else
        chunk->op.data = buffer->start + chunk->offset;
}

static void free_chunk(struct mep_op *op)
{
    struct chunk *chunk = chunk_of(op);
    if (chunk->pinned)
        mep_pinned_give(chunk->pinned, op->bytes);
    free(chunk->packed);
    free(chunk);
}

static void send_chunk(struct chunk *chunk)
{
    struct mep_endpoint *endpoint = chunk->conn->endpoint;
    /* The message was counted with its RTS. */
    endpoint->bytes_sent -= chunk->op.bytes;
    mep_send(endpoint, chunk->conn->peer, &chunk->op);
}

void mep_pipeline_serve(struct mep_op *op, const struct mep_control *request)
{
    struct mep_conn *conn = op->conn;
    struct mep_gpu_buffer buffer = mep_gpu_buffer_of(op);
    mep_require(conn,
                request->header.kind == MEP_PACKET_LOCATE
                    ? request->length == sizeof(struct mep_ipc_handle)
                    : request->length <= MEP_CHUNK_BYTES,
                "it asks for a chunk of the wrong length");
    struct chunk *chunk = new_chunk(conn, request->offset, request->length);
    chunk->op.entry.key = (struct mep_key){MEP_CHUNK_CONTEXT, 0, (int32_t)request->ticket};
    chunk->op.done = free_chunk;
    if (request->header.kind == MEP_PACKET_LOCATE) {
        if (conn->peer != conn->endpoint->job->rank)
            chunk->source = mep_ipc_export(&buffer);
        else if (!buffer.layout)
            chunk->source.address = (uintptr_t)buffer.start;
        chunk->op.data = (char *)&chunk->source;
    } else {
        place(chunk, &buffer);
    }
    if (chunk->packed)
        mep_gpu_read(&buffer, chunk->offset, chunk->packed, chunk->op.bytes);
    if (chunk->pinned)
        start_copy(chunk, MEP_FROM_BUFFER, &buffer, chunk->pinned, send_chunk);
    else
        send_chunk(chunk);
}

static void ask(struct chunk *chunk, enum mep_packet_kind kind)
{
    struct mep_conn *conn = chunk->conn;
    int32_t tag = (int32_t)(++conn->endpoint->last_chunk_tag & INT32_MAX);
    mep_receive(conn->endpoint, &chunk->op, (struct mep_key){MEP_CHUNK_CONTEXT, 0, tag});
    mep_send_control(conn, kind,
                     (struct mep_control){.sender_op = chunk->fetch->op->peer_op,
                                          .offset = chunk->offset,
                                          .length = chunk->op.bytes,
                                          .ticket = (uint64_t)tag});
}

static void take_up_rts(struct chunk *chunk)
{
    const struct mep_op *op = chunk->fetch->op;
    struct mep_rts rts = {op->peer_op, op->peer_address, op->ticket, NULL};
    mep_receive_pair(&chunk->op, op->entry.key, 0, chunk->op.bytes);
    mep_rendezvous_accept(chunk->conn, &chunk->op, rts, NULL, 0);
}

static void count_landed(struct chunk *chunk)
{
    struct fetch *fetch = chunk->fetch;
    fetch->landed += chunk->op.bytes;
    free_chunk(&chunk->op);
    if (fetch->landed == mep_op_accepted(fetch->op)) {
        if (fetch->at_once)
            mep_rendezvous_end(fetch->op);
        else
            mep_rendezvous_fin(fetch->op);
        free(fetch);
    }
}

static void open_chunks(struct mep_conn *conn);

static void chunk_landed(struct chunk *chunk)
{
    struct mep_conn *conn = chunk->conn;
    count_landed(chunk);
    conn->open_chunks--;
    open_chunks(conn);
}

static void chunk_arrived(struct mep_op *op)
{
    struct chunk *chunk = chunk_of(op);
    const struct mep_gpu_buffer *buffer = &chunk->fetch->buffer;
    mep_require(chunk->conn, op->total == op->bytes, "its chunk has the wrong length");
    bool is_all = op->bytes == mep_op_accepted(chunk->fetch->op);
    if (chunk->packed)
        mep_gpu_write(buffer, chunk->offset, chunk->packed, op->bytes);
    if (!chunk->pinned || (is_all && mep_gdr_copy(MEP_TO_BUFFER, buffer, 0, op->data, op->bytes)))
        chunk_landed(chunk);
    else
        start_copy(chunk, MEP_TO_BUFFER, buffer, chunk->pinned, chunk_landed);
}

static void open_chunks(struct mep_conn *conn)
{
    /* One that lands at once comes back here. */
    if (conn->opening_chunks)
        return;
    conn->opening_chunks = true;
    while (conn->open_chunks < OPEN_CHUNKS && !mep_list_empty(&conn->chunked)) {
        struct fetch *fetch = MEP_CONTAINER(conn->chunked.next, struct fetch, link);
        size_t left = mep_op_accepted(fetch->op) - fetch->asked;
        struct chunk *chunk = new_chunk(conn, fetch->asked, mep_min(left, MEP_CHUNK_BYTES));
        chunk->fetch = fetch;
        chunk->op.done = chunk_arrived;
        if (fetch->direct) {
            struct mep_gpu_buffer part = fetch->buffer;
            chunk->op.data = part.start += chunk->offset;
            mep_gpu_adopt(&chunk->op, &part);
        } else {
            place(chunk, &fetch->buffer);
        }
        fetch->asked += chunk->op.bytes;
        if (left == chunk->op.bytes)
            mep_list_remove(&fetch->link);
        conn->open_chunks++;
        if (fetch->at_once)
            take_up_rts(chunk);
        else
            ask(chunk, MEP_PACKET_CHUNK);
    }
    conn->opening_chunks = false;
}

static void fetch_chunks(struct fetch *fetch)
{
    mep_list_append(&fetch->op->conn->chunked, &fetch->link);
    open_chunks(fetch->op->conn);
}

static void all_copied(struct chunk *chunk)
{
    if (chunk->mapping)
        mep_ipc_release(chunk->mapping);
    count_landed(chunk);
}

static void located(struct mep_op *op)
{
    struct chunk *chunk = chunk_of(op);
    struct fetch *fetch = chunk->fetch;
    uint32_t peer = chunk->conn->peer;
    char *source = NULL;
    mep_require(chunk->conn, op->total == op->bytes, "its chunk has the wrong length");
    if (peer == chunk->conn->endpoint->job->rank)
        source = (char *)(uintptr_t)chunk->source.address;
    else
        chunk->mapping = mep_ipc_map(peer, &chunk->source, fetch->buffer.context, &source);
    if (source) {
        op->bytes = mep_op_accepted(fetch->op);
        start_copy(chunk, MEP_TO_BUFFER, &fetch->buffer, source, all_copied);
    } else {
        free_chunk(op);
        fetch_chunks(fetch);
    }
}

static void locate(struct fetch *fetch)
{
    struct chunk *chunk = new_chunk(fetch->op->conn, 0, sizeof chunk->source);
    chunk->fetch = fetch;
    chunk->op.data = (char *)&chunk->source;
    chunk->op.done = located;
    ask(chunk, MEP_PACKET_LOCATE);
}

void mep_pipeline_fetch(struct mep_op *op)
{
    struct mep_conn *conn = op->conn;
    /* Only a chunk that the NIC is to put on the device comes here itself. */
    bool is_chunk = op->entry.key.context == MEP_CHUNK_CONTEXT;
    bool direct = is_chunk || mep_gpu_is_direct(conn, op, MEP_TO_BUFFER, mep_op_accepted(op));
    if (direct && op->peer_address) {
        conn->link->transport->fetch(op);
        return;
    }
    if (is_chunk) {
        mep_rendezvous_cts(op);
        return;
    }

    struct fetch *fetch = mep_alloc(sizeof *fetch);
    *fetch = (struct fetch){.op = op,
                            .buffer = mep_gpu_buffer_of(op),
                            .direct = direct,
                            .at_once = op->peer_address && mep_op_accepted(op) <= MEP_CHUNK_BYTES};
    if (fetch->buffer.context && !op->peer_address && op->ticket == MEP_TICKET_DEVICE &&
        (conn->peer == conn->endpoint->job->rank ||
         mep_ipc_reaches(conn->endpoint->job, conn->peer)))
        locate(fetch);
    else
        fetch_chunks(fetch);
}
