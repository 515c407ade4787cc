/* The receiver asks for the message window by window. Each window then travels as a message of its
 * own, in the best way that the transport has for host memory, while the devices copy the windows
 * before and after it. If one window holds all and the offer has an address, that window takes the
 * offer up itself.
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
enum { OPEN_WINDOWS = 4 };

/* A receive that is being fetched. */
struct fetch {
    struct mep_list link; /* in the connection's `windowed` until all has been asked for */
    struct mep_op *op;
    struct mep_gpu_buffer buffer;
    size_t asked, landed;
    bool direct;
    bool at_once; /* its one window answers the offer */
};

struct window {
    struct mep_op op;
    struct mep_conn *conn;
    struct fetch *fetch; /* NULL at the sender */
    size_t offset;
    void *pinned, *packed; /* where the data stops on its way, if it does */
    struct mep_ipc_handle offer;
    struct mep_ipc_mapping *mapping;

    /* While a device copies. */
    struct mep_task task;
    struct mep_stream *stream;
    void (*copied)(struct window *window);
};

static int poll_copy(struct mep_task *task)
{
    struct window *window = MEP_CONTAINER(task, struct window, task);
    if (!mep_stream_try_finish(window->stream)) {
        mep_task_post(window->conn->endpoint, task);
        return 0;
    }
    window->copied(window);
    return 1;
}

static void start_copy(struct window *window, enum mep_direction direction,
                       const struct mep_gpu_buffer *buffer, const void *packed,
                       void (*copied)(struct window *))
{
    window->stream = mep_stream_take(buffer->context);
    window->copied = copied;
    mep_stream_copy(window->stream, direction, buffer, window->offset, packed, window->op.bytes);
    window->task.run = poll_copy;
    mep_task_post(window->conn->endpoint, &window->task);
}

static struct window *new_window(struct mep_conn *conn, size_t offset, size_t bytes)
{
    struct window *window = mep_alloc(sizeof *window);
    *window = (struct window){.op.bytes = bytes, .conn = conn, .offset = offset};
    return window;
}

static struct window *window_of(struct mep_op *op)
{
    return MEP_CONTAINER(op, struct window, op);
}

/* Chooses the host memory that the transport will see. */
static void place(struct window *window, const struct mep_gpu_buffer *buffer)
{
    if (buffer->context)
        window->op.data = window->pinned = mep_pinned_take(buffer->context, window->op.bytes);
    else if (buffer->layout)
        window->op.data = window->packed = mep_alloc(window->op.bytes);
    else
        window->op.data = buffer->start + window->offset;
}

static void free_window(struct mep_op *op)
{
    struct window *window = window_of(op);
    if (window->pinned)
        mep_pinned_give(window->pinned, op->bytes);
    free(window->packed);
    free(window);
}

static void send_window(struct window *window)
{
    struct mep_endpoint *endpoint = window->conn->endpoint;
    /* The message was counted when it was offered. */
    endpoint->bytes_sent -= window->op.bytes;
    mep_send(endpoint, window->conn->peer, &window->op);
}

void mep_pipeline_serve(struct mep_op *op, const struct mep_control *request)
{
    struct mep_conn *conn = op->conn;
    struct mep_gpu_buffer buffer = mep_gpu_buffer_of(op);
    mep_require(conn,
                request->header.kind == MEP_PACKET_LOCATE
                    ? request->length == sizeof(struct mep_ipc_handle)
                    : request->length <= MEP_SEGMENT_BYTES,
                "it asks for a window of the wrong length");
    struct window *window = new_window(conn, request->offset, request->length);
    window->op.entry.key = (struct mep_key){MEP_WINDOW_CONTEXT, 0, (int32_t)request->ticket};
    window->op.done = free_window;
    if (request->header.kind == MEP_PACKET_LOCATE) {
        if (conn->peer != conn->endpoint->job->rank)
            window->offer = mep_ipc_export(&buffer);
        else if (!buffer.layout)
            window->offer.address = (uintptr_t)buffer.start;
        window->op.data = (char *)&window->offer;
    } else {
        place(window, &buffer);
    }
    if (window->packed)
        mep_gpu_read(&buffer, window->offset, window->packed, window->op.bytes);
    if (window->pinned)
        start_copy(window, MEP_FROM_BUFFER, &buffer, window->pinned, send_window);
    else
        send_window(window);
}

static void ask(struct window *window, enum mep_packet_kind kind)
{
    struct mep_conn *conn = window->conn;
    int32_t tag = (int32_t)(++conn->endpoint->last_segment_tag & INT32_MAX);
    mep_receive(conn->endpoint, &window->op, (struct mep_key){MEP_WINDOW_CONTEXT, 0, tag});
    mep_send_control(conn, kind,
                     (struct mep_control){.sender_op = window->fetch->op->peer_op,
                                          .offset = window->offset,
                                          .length = window->op.bytes,
                                          .ticket = (uint64_t)tag});
}

static void take_up_rts(struct window *window)
{
    const struct mep_op *op = window->fetch->op;
    struct mep_offer offer = {op->peer_op, op->peer_address, op->ticket, NULL};
    mep_receive_pair(&window->op, op->entry.key, 0, window->op.bytes);
    mep_rendezvous_accept(window->conn, &window->op, offer, NULL, 0);
}

static void count_landed(struct window *window)
{
    struct fetch *fetch = window->fetch;
    fetch->landed += window->op.bytes;
    free_window(&window->op);
    if (fetch->landed == mep_op_accepted(fetch->op)) {
        if (fetch->at_once)
            mep_rendezvous_end(fetch->op);
        else
            mep_rendezvous_fin(fetch->op);
        free(fetch);
    }
}

static void open_windows(struct mep_conn *conn);

static void window_landed(struct window *window)
{
    struct mep_conn *conn = window->conn;
    count_landed(window);
    conn->open_windows--;
    open_windows(conn);
}

static void window_arrived(struct mep_op *op)
{
    struct window *window = window_of(op);
    const struct mep_gpu_buffer *buffer = &window->fetch->buffer;
    mep_require(window->conn, op->total == op->bytes, "its window has the wrong length");
    bool is_all = op->bytes == mep_op_accepted(window->fetch->op);
    if (window->packed)
        mep_gpu_write(buffer, window->offset, window->packed, op->bytes);
    if (!window->pinned || (is_all && mep_gdr_copy(MEP_TO_BUFFER, buffer, 0, op->data, op->bytes)))
        window_landed(window);
    else
        start_copy(window, MEP_TO_BUFFER, buffer, window->pinned, window_landed);
}

static void open_windows(struct mep_conn *conn)
{
    /* One that lands at once comes back here. */
    if (conn->opening_windows)
        return;
    conn->opening_windows = true;
    while (conn->open_windows < OPEN_WINDOWS && !mep_list_empty(&conn->windowed)) {
        struct fetch *fetch = MEP_CONTAINER(conn->windowed.next, struct fetch, link);
        size_t left = mep_op_accepted(fetch->op) - fetch->asked;
        struct window *window = new_window(conn, fetch->asked, mep_min(left, MEP_SEGMENT_BYTES));
        window->fetch = fetch;
        window->op.done = window_arrived;
        if (fetch->direct) {
            struct mep_gpu_buffer part = fetch->buffer;
            window->op.data = part.start += window->offset;
            mep_gpu_adopt(&window->op, &part);
        } else {
            place(window, &fetch->buffer);
        }
        fetch->asked += window->op.bytes;
        if (left == window->op.bytes)
            mep_list_remove(&fetch->link);
        conn->open_windows++;
        if (fetch->at_once)
            take_up_rts(window);
        else
            ask(window, MEP_PACKET_WINDOW);
    }
    conn->opening_windows = false;
}

static void fetch_windows(struct fetch *fetch)
{
    mep_list_append(&fetch->op->conn->windowed, &fetch->link);
    open_windows(fetch->op->conn);
}

static void all_copied(struct window *window)
{
    if (window->mapping)
        mep_ipc_release(window->mapping);
    count_landed(window);
}

static void located(struct mep_op *op)
{
    struct window *window = window_of(op);
    struct fetch *fetch = window->fetch;
    uint32_t peer = window->conn->peer;
    char *source = NULL;
    mep_require(window->conn, op->total == op->bytes, "its window has the wrong length");
    if (peer == window->conn->endpoint->job->rank)
        source = (char *)(uintptr_t)window->offer.address;
    else
        window->mapping = mep_ipc_map(peer, &window->offer, fetch->buffer.context, &source);
    if (source) {
        op->bytes = mep_op_accepted(fetch->op);
        start_copy(window, MEP_TO_BUFFER, &fetch->buffer, source, all_copied);
    } else {
        free_window(op);
        fetch_windows(fetch);
    }
}

static void locate(struct fetch *fetch)
{
    struct window *window = new_window(fetch->op->conn, 0, sizeof window->offer);
    window->fetch = fetch;
    window->op.data = (char *)&window->offer;
    window->op.done = located;
    ask(window, MEP_PACKET_LOCATE);
}

void mep_pipeline_fetch(struct mep_op *op)
{
    struct mep_conn *conn = op->conn;
    /* Only a window that the NIC is to put on the device comes here itself. */
    bool is_window = op->entry.key.context == MEP_WINDOW_CONTEXT;
    bool direct = is_window || mep_gpu_is_direct(conn, op, MEP_TO_BUFFER, mep_op_accepted(op));
    if (direct && op->peer_address) {
        conn->link->transport->fetch(op);
        return;
    }
    if (is_window) {
        mep_rendezvous_cts(op, false);
        return;
    }

    struct fetch *fetch = mep_alloc(sizeof *fetch);
    *fetch =
        (struct fetch){.op = op,
                       .buffer = mep_gpu_buffer_of(op),
                       .direct = direct,
                       .at_once = op->peer_address && mep_op_accepted(op) <= MEP_SEGMENT_BYTES};
    if (fetch->buffer.context && !op->peer_address && op->ticket == MEP_TICKET_DEVICE &&
        (conn->peer == conn->endpoint->job->rank ||
         mep_ipc_reaches(conn->endpoint->job, conn->peer)))
        locate(fetch);
    else
        fetch_windows(fetch);
}
