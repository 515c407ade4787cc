/* The receiver asks for the message chunk by chunk. Each chunk then travels as a message of its
 * own, in the best way that the transport has for host memory, while the devices copy the chunks
 * before and after it. If one chunk holds all and the RTS has an address, that chunk takes the
 * RTS up itself.
 *
 * Between the devices of a node it asks only where a chunk is, and copies it from there by IPC.
 * That place is a bounce buffer of the sender's, or the message's own buffer if that may stay
 * mapped. What cannot be had so is asked for again, in the first way. */
#include "memory/gpu/pipeline.h"

#include "memory/gpu/bounce.h"
#include "memory/gpu/copy.h"
#include "memory/gpu/ipc.h"
#include "memory/gpu/message.h"
#include "memory/gpu/pinned.h"
#include "memory/gpu/stream.h"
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
    struct mep_op *op;
    struct mep_gpu_buffer buffer;
    size_t landed;
    bool direct;
    bool at_once; /* its one chunk answers the RTS */
};

enum path { BY_MESSAGES, BY_IPC, BY_IPC_AT_ONCE };

/* A part of it that has yet to be asked for. */
struct range {
    struct mep_list link; /* in the connection's `chunked` */
    struct fetch *fetch;
    size_t next, end;
    enum path path;
};

/* The answer to LOCATE. */
struct location {
    struct mep_ipc_handle handle;
    uint64_t bytes; /* of those asked for, that lie there */
    uint32_t is_bounce;
    int32_t tag; /* of the empty message that gives the bounce buffer back */
};

_Static_assert(sizeof(struct location) == 112, "wire format");

/* At the sender, the receive of that message. */
struct lent {
    struct mep_op op;
    struct mep_bounce *bounce;
};

struct chunk {
    struct mep_op op;
    struct mep_conn *conn;
    struct fetch *fetch; /* NULL at the sender */
    size_t offset, bytes;
    void *pinned, *packed; /* where the data stops on its way, if it does */
    struct location location;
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
    mep_stream_copy(chunk->stream, direction, buffer, chunk->offset, packed, chunk->bytes);
    chunk->task.run = poll_copy;
    mep_task_post(chunk->conn->endpoint, &chunk->task);
}

static struct chunk *new_chunk(struct mep_conn *conn, size_t offset, size_t bytes)
{
    struct chunk *chunk = mep_alloc(sizeof *chunk);
    *chunk = (struct chunk){.op.bytes = bytes, .conn = conn, .offset = offset, .bytes = bytes};
    return chunk;
}

static struct chunk *chunk_of(struct mep_op *op)
{
    return MEP_CONTAINER(op, struct chunk, op);
}

static struct mep_key key_of(int32_t tag)
{
    return (struct mep_key){MEP_CHUNK_CONTEXT, 0, tag};
}

static int32_t new_tag(struct mep_endpoint *endpoint)
{
    return (int32_t)(++endpoint->last_chunk_tag & INT32_MAX);
}

static bool is_to_self(const struct mep_conn *conn)
{
    return conn->peer == conn->endpoint->job->rank;
}

/* Whether a receiver may copy from the program's own buffer. CUDA leaves it undefined what happens
 * if that is freed while it is mapped, and to map it for one message takes too long. */
static bool shares_buffers(const struct mep_conn *conn)
{
    return is_to_self(conn) || mep_settings.cuda_ipc == MEP_IPC_KEEP;
}

static void carry_location(struct chunk *chunk)
{
    chunk->op.data = (char *)&chunk->location;
    chunk->op.bytes = sizeof chunk->location;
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
        mep_pinned_give(chunk->pinned, chunk->bytes);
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

/* ---- The sender ---- */

static void given_back(struct mep_op *op)
{
    struct lent *lent = MEP_CONTAINER(op, struct lent, op);
    mep_bounce_give(lent->bounce);
    free(lent);
}

static void lend(struct chunk *chunk, const struct mep_gpu_buffer *buffer,
                 struct mep_bounce *bounce)
{
    struct mep_endpoint *endpoint = chunk->conn->endpoint;
    struct lent *lent = mep_alloc(sizeof *lent);
    *lent = (struct lent){.op.done = given_back, .bounce = bounce};
    chunk->bytes = mep_min(chunk->bytes, MEP_BOUNCE_BYTES);
    chunk->location = (struct location){bounce->handle, chunk->bytes, true, new_tag(endpoint)};
    mep_receive(endpoint, &lent->op, key_of(chunk->location.tag));
    start_copy(chunk, MEP_FROM_BUFFER, buffer, (void *)(uintptr_t)bounce->handle.address,
               send_chunk);
}

static void serve_location(struct chunk *chunk, const struct mep_gpu_buffer *buffer)
{
    struct mep_ipc_handle *handle = &chunk->location.handle;
    carry_location(chunk);
    if (is_to_self(chunk->conn) && !buffer->layout)
        handle->address = (uintptr_t)buffer->start;
    else if (shares_buffers(chunk->conn))
        *handle = mep_ipc_export(buffer);
    struct mep_bounce *bounce = NULL;
    if (handle->address) {
        handle->address += chunk->offset;
        chunk->location.bytes = chunk->bytes;
    } else if (buffer->context && mep_settings.cuda_ipc != MEP_IPC_OFF) {
        bounce = mep_bounce_take(buffer->context);
    }
    if (bounce)
        lend(chunk, buffer, bounce);
    else
        send_chunk(chunk);
}

void mep_pipeline_serve(struct mep_op *op, const struct mep_control *request)
{
    struct mep_conn *conn = op->conn;
    struct mep_gpu_buffer buffer = mep_gpu_buffer_of(op);
    bool locates = request->header.kind == MEP_PACKET_LOCATE;
    mep_require(conn, locates || request->length <= MEP_CHUNK_BYTES,
                "it asks for a chunk of the wrong length");
    struct chunk *chunk = new_chunk(conn, request->offset, request->length);
    chunk->op.entry.key = key_of((int32_t)request->ticket);
    chunk->op.done = free_chunk;
    if (locates) {
        serve_location(chunk, &buffer);
        return;
    }
    place(chunk, &buffer);
    if (chunk->packed)
        mep_gpu_read(&buffer, chunk->offset, chunk->packed, chunk->op.bytes);
    if (chunk->pinned)
        start_copy(chunk, MEP_FROM_BUFFER, &buffer, chunk->pinned, send_chunk);
    else
        send_chunk(chunk);
}

/* ---- The receiver ---- */

static void ask(struct chunk *chunk, enum mep_packet_kind kind)
{
    struct mep_conn *conn = chunk->conn;
    int32_t tag = new_tag(conn->endpoint);
    mep_receive(conn->endpoint, &chunk->op, key_of(tag));
    mep_send_control(conn, kind,
                     (struct mep_control){.sender_op = chunk->fetch->op->peer_op,
                                          .offset = chunk->offset,
                                          .length = chunk->bytes,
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
    fetch->landed += chunk->bytes;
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
    if (!chunk->pinned ||
        (is_all && mep_gpu_runtime.copy_by_cpu(MEP_TO_BUFFER, buffer, 0, op->data, op->bytes)))
        chunk_landed(chunk);
    else
        start_copy(chunk, MEP_TO_BUFFER, buffer, chunk->pinned, chunk_landed);
}

static void add_range(struct fetch *fetch, size_t start, size_t end, enum path path)
{
    if (start == end)
        return;
    struct range *range = mep_alloc(sizeof *range);
    *range = (struct range){.fetch = fetch, .next = start, .end = end, .path = path};
    mep_list_append(&fetch->op->conn->chunked, &range->link);
}

static void copied_by_ipc(struct chunk *chunk)
{
    if (chunk->mapping)
        mep_ipc_release(chunk->mapping, true);
    if (chunk->location.is_bounce) {
        struct chunk *receipt = new_chunk(chunk->conn, 0, 0);
        receipt->op.entry.key = key_of(chunk->location.tag);
        receipt->op.done = free_chunk;
        send_chunk(receipt);
    }
    chunk_landed(chunk);
}

/* Returns NULL if the data is out of reach. */
static char *reach(struct chunk *chunk)
{
    const struct location *location = &chunk->location;
    struct mep_gpu_context *context = chunk->fetch->buffer.context;
    char *source = NULL;
    if (is_to_self(chunk->conn))
        return (char *)(uintptr_t)location->handle.address;
    chunk->mapping = mep_ipc_map(chunk->conn->peer, &location->handle, context, &source);
    if (!source && location->is_bounce)
        mep_ipc_give_up(chunk->conn->peer, context);
    return source;
}

static void located(struct mep_op *op)
{
    struct chunk *chunk = chunk_of(op);
    mep_require(chunk->conn, op->total == op->bytes && chunk->location.bytes <= chunk->bytes,
                "its chunk has the wrong length");
    const char *source = chunk->location.bytes ? reach(chunk) : NULL;
    size_t end = chunk->offset + chunk->bytes;
    chunk->bytes = source ? chunk->location.bytes : 0;
    add_range(chunk->fetch, chunk->offset + chunk->bytes, end, source ? BY_IPC : BY_MESSAGES);
    if (source) {
        start_copy(chunk, MEP_TO_BUFFER, &chunk->fetch->buffer, source, copied_by_ipc);
        open_chunks(chunk->conn);
    } else {
        copied_by_ipc(chunk);
    }
}

static void open_message(struct chunk *chunk)
{
    const struct fetch *fetch = chunk->fetch;
    chunk->op.done = chunk_arrived;
    if (fetch->direct) {
        struct mep_gpu_buffer part = fetch->buffer;
        chunk->op.data = part.start += chunk->offset;
        mep_gpu_adopt(&chunk->op, &part);
    } else {
        place(chunk, &fetch->buffer);
    }
    if (fetch->at_once)
        take_up_rts(chunk);
    else
        ask(chunk, MEP_PACKET_CHUNK);
}

static void open_chunk(struct mep_conn *conn, struct range *range)
{
    static const size_t most_bytes[] = {
        [BY_MESSAGES] = MEP_CHUNK_BYTES, [BY_IPC] = MEP_BOUNCE_BYTES, [BY_IPC_AT_ONCE] = SIZE_MAX};
    enum path path = range->path;
    struct chunk *chunk =
        new_chunk(conn, range->next, mep_min(range->end - range->next, most_bytes[path]));
    chunk->fetch = range->fetch;
    range->next += chunk->bytes;
    if (range->next == range->end) {
        mep_list_remove(&range->link);
        free(range);
    }
    if (path == BY_MESSAGES) {
        open_message(chunk);
    } else {
        carry_location(chunk);
        chunk->op.done = located;
        ask(chunk, MEP_PACKET_LOCATE);
    }
}

static void open_chunks(struct mep_conn *conn)
{
    /* One that lands at once comes back here. */
    if (conn->opening_chunks)
        return;
    conn->opening_chunks = true;
    while (conn->open_chunks < OPEN_CHUNKS && !mep_list_empty(&conn->chunked)) {
        conn->open_chunks++;
        open_chunk(conn, MEP_CONTAINER(conn->chunked.next, struct range, link));
    }
    conn->opening_chunks = false;
}

static enum path path_of(const struct fetch *fetch)
{
    const struct mep_op *op = fetch->op;
    const struct mep_conn *conn = op->conn;
    if (!fetch->buffer.context || op->peer_address || op->ticket != MEP_TICKET_DEVICE ||
        !(is_to_self(conn) ||
          mep_ipc_reaches(conn->endpoint->job, conn->peer, fetch->buffer.context)))
        return BY_MESSAGES;
    return shares_buffers(conn) ? BY_IPC_AT_ONCE : BY_IPC;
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
    add_range(fetch, 0, mep_op_accepted(op), path_of(fetch));
    open_chunks(conn);
}
