#include "p2p/send.h"

#include "p2p/damage.h"
#include "p2p/message.h"
#include <errno.h>
#include <stdlib.h>

/* A poll sends no more than this many packets on one connection, so that it also gets
 * to receive. */
enum { BURST_PACKETS = 16 };
enum { OVERLAPPED_PARTS = 4 };
/* Data with gaps takes longer to copy, so shorter parts of it are worth sending ahead. */
enum { GAPPED_DIVISOR = 4 };
enum { STAGE_BYTES = 16 << 10 };
/* Copying this much outlasts a round trip. It is wasted if no receive is posted. */
enum { AHEAD_BYTES = 64 << 10 };

/* A control packet that had to be queued, with its header. */
struct control_packet {
    struct mep_op op;
    void (*done)(void *argument);
    void *argument;
    size_t head_bytes;
    char head[];
};

/* Streaming stores need whole lines, so the data is packed into the cache first. */
void mep_op_stream_gapped(const struct mep_op *op, char *to, size_t bytes)
{
    alignas(MEP_LINE_BYTES) char packed[STAGE_BYTES];
    for (size_t done = 0, part; done < bytes; done += part) {
        part = mep_min(bytes - done, sizeof packed);
        mep_layout_pack(op->layout, op->data, op->moved + done, packed, part);
        mep_copy_non_temporal(to + done, packed, part);
    }
}

/* Sends `head` with `bytes` of data: the next of `op`, or else those at `data`. */
MEP_INLINE int put_packet(struct mep_conn *conn, const void *head, size_t head_bytes,
                          const struct mep_op *op, const void *data, size_t bytes)
{
    const struct mep_transport *transport = conn->link->transport;
    char *packet = transport->reserve(conn, head_bytes + bytes);
    if (!packet)
        return -EAGAIN;
    if (op)
        mep_op_read(op, packet + head_bytes, bytes, conn->non_temporal);
    else
        mep_copy_to_peer(packet + head_bytes, data, bytes, conn->non_temporal);
    memcpy(packet, head, head_bytes);
    return transport->commit(conn, head_bytes + bytes);
}

static int put(struct mep_conn *conn, const void *head, size_t head_bytes, const void *data,
               size_t bytes)
{
    return put_packet(conn, head, head_bytes, NULL, data, bytes);
}

int mep_send_now(struct mep_conn *conn, const struct mep_control *packet)
{
    return put(conn, packet, sizeof *packet, NULL, 0);
}

static int put_from(const struct mep_op *op, const void *head, size_t head_bytes, size_t bytes)
{
    return put_packet(op->conn, head, head_bytes, op, NULL, bytes);
}

/* How much of a message goes into one packet with this much of a header. */
static size_t part_bytes(const struct mep_op *op, size_t head_bytes)
{
    size_t room = op->conn->packet_bytes - head_bytes, overlap = op->conn->overlap_bytes;
    /* A control packet is never cut where it need not be. */
    if (!overlap || op->state == MEP_OP_CONTROL)
        return room;
    const struct mep_endpoint *endpoint = op->conn->endpoint;
    room -= room % MEP_LINE_BYTES;
    if (op->layout)
        overlap /= GAPPED_DIVISOR;
    else if (endpoint->rendezvous_sends + endpoint->fetches > 1 ||
             !mep_queue_empty(&endpoint->posted))
        return room; /* the transfers overlap each other */
    size_t parts = mep_min(mep_round_up(op->total, overlap) / overlap, OVERLAPPED_PARTS);
    if (parts > 1)
        room = mep_min(room, mep_round_up((op->total + parts - 1) / parts, MEP_LINE_BYTES));
    return room;
}

static bool is_gathered(const struct mep_op *op, size_t bytes)
{
    return op->conn->gathered_bytes && bytes >= op->conn->gathered_bytes && !op->layout &&
           (op->state == MEP_OP_EAGER || op->state == MEP_OP_MORE);
}

static bool is_whole(const struct mep_op *op)
{
    return op->state == MEP_OP_EAGER && is_gathered(op, op->total) &&
           op->total <= op->conn->whole_bytes;
}

void mep_send_part_left(struct mep_op *op)
{
    if (!--op->gathering && op->state == MEP_OP_ZERO_COPY && op->moved == op->total)
        mep_send_end(op);
}

/* Sends `head` with the operation's next part, which then counts as moved. */
static int put_part(struct mep_op *op, const void *head, size_t head_bytes)
{
    size_t bytes =
        is_whole(op) ? op->total : mep_min(op->total - op->moved, part_bytes(op, head_bytes));
    bool gathers = is_gathered(op, bytes);
    int error = gathers ? op->conn->link->transport->gather(op, head, head_bytes, bytes)
                        : put_from(op, head, head_bytes, bytes);
    if (!error)
        op->moved += bytes;
    if (!error && gathers)
        op->gathering++;
    return error;
}

static struct mep_header header_of(const struct mep_op *op, enum mep_packet_kind kind)
{
    const struct mep_key *key = &op->entry.key;
    return (struct mep_header){kind, op->error_bits, key->context, key->source, key->tag};
}

/* Without `credited`, it brings no more than an envelope holds. */
static int put_rts(struct mep_op *op, bool credited)
{
    struct mep_conn *conn = op->conn;
    if (!op->handle) {
        op->handle = mep_handle_open(conn, MEP_HANDLE_SEND, op);
        conn->endpoint->rendezvous_sends++;
    }
    struct mep_control rts = {
        .header = header_of(op, MEP_PACKET_RTS), .sender_op = op->handle, .bytes = op->bytes};
    const struct mep_device_data *device = mep_op_device(op);
    /* A short synchronous send needs only the answer, so its data goes along. */
    bool is_short = op->bytes <= conn->eager_threshold;
    bool welcome = credited || op->bytes <= MEP_ENVELOPE_ROOM;
    if (!device && (op->unanswerable || (is_short && welcome)) &&
        op->bytes <= conn->packet_bytes - sizeof rts)
        return put_from(op, &rts, sizeof rts, op->bytes);
    /* A copy may take its place. Nor must a flood take a registration for each message. */
    if (!credited && (mep_buffer_is_possible(op) || (is_short && !device)))
        return put_from(op, &rts, sizeof rts, 0);
    if (mep_op_is_registrable(op))
        conn->link->transport->register_memory(op, &rts);
    if (device && !rts.address)
        rts.ticket = MEP_TICKET_DEVICE;
    if (device && device->eager)
        rts.eager = credited;
    size_t key_bytes = 0;
    const void *keys = op->registration ? conn->link->transport->keys(op, &key_bytes) : NULL;
    return key_bytes ? put(conn, &rts, sizeof rts, keys, key_bytes)
                     : put_from(op, &rts, sizeof rts, 0);
}

static void close_handle(struct mep_op *op)
{
    mep_handle_close(op->conn, op->handle);
    op->handle = 0;
    op->conn->endpoint->rendezvous_sends--;
}

void mep_send_end(struct mep_op *op)
{
    MEP_ASSERT(mep_lock_is_held(&op->conn->endpoint->lock) && !mep_buffer_is_possible(op));
    if (op->handle)
        close_handle(op);
    if (op->registration)
        op->conn->link->transport->deregister_memory(op);
    op->done(op);
}

static int put_opening(struct mep_op *op)
{
    if (op->state == MEP_OP_CONTROL) {
        const struct control_packet *packet = MEP_CONTAINER(op, struct control_packet, op);
        return put_part(op, packet->head, packet->head_bytes);
    }
    struct mep_opening opening = {.header = header_of(op, MEP_PACKET_FIRST), .total = op->total};
    if (op->total > part_bytes(op, sizeof opening.header) && !is_whole(op))
        return put_part(op, &opening, sizeof opening);
    opening.header.kind = MEP_PACKET_EAGER;
    return put_part(op, &opening.header, sizeof opening.header);
}

static void update_quick_bytes(struct mep_conn *conn)
{
    size_t largest = mep_min(conn->eager_threshold, conn->packet_bytes - sizeof(struct mep_header));
    if (conn->overlap_bytes)
        largest = mep_min(largest, conn->overlap_bytes);
    conn->quick_bytes = mep_list_empty(&conn->messages) ? largest + 1 : 0;
}

static int put_data(struct mep_op *op)
{
    struct mep_control piece = {.header.kind = MEP_PACKET_DATA, .ticket = op->ticket};
    return put_part(op, &piece, sizeof piece);
}

/* One message at a time does so, or it would take the room of the next ones' RTSs. */
static void send_ahead(struct mep_op *op)
{
    op->conn->sends_ahead = false;
    while (op->moved < mep_min(op->total, AHEAD_BYTES) && !put_data(op))
        continue;
}

static int begin_rendezvous(struct mep_op *op)
{
    struct mep_conn *conn = op->conn;
    bool credited = mep_credit_is_left(conn);
    if (credited)
        mep_buffer_forbid(op);
    if (put_rts(op, credited)) {
        /* Credit may come before room does. */
        if (op->state == MEP_OP_EAGER)
            close_handle(op);
        return -EAGAIN;
    }
    /* The data of a short one may have gone along, or be fetched at once. */
    if (credited)
        mep_credit_spend(conn, op->bytes <= conn->eager_threshold ? op->bytes : 0);
    mep_list_remove(&op->entry.link);
    op->state = MEP_OP_RTS_SENT;
    if (conn->sends_ahead && credited && op->bytes > conn->eager_threshold && !mep_op_device(op))
        send_ahead(op);
    mep_buffer_note_refused(op);
    return 0;
}

/* Sends the next packet of the oldest queued message. Returns 0 or -EAGAIN. */
static int advance_message(struct mep_conn *conn)
{
    static const struct mep_header more = {.kind = MEP_PACKET_MORE};
    struct mep_op *op = mep_op_of(conn->messages.next);
    bool begins = op->state == MEP_OP_EAGER || op->state == MEP_OP_RTS;
    MEP_ASSERT(begins || op->state == MEP_OP_MORE || op->state == MEP_OP_CONTROL);
    if (begins && !mep_credit_admit(conn))
        return -EAGAIN;
    if (op->state == MEP_OP_RTS || (begins && !mep_credit_is_left(conn)))
        return begin_rendezvous(op);
    if (op->state == MEP_OP_MORE ? put_part(op, &more, sizeof more) : put_opening(op))
        return -EAGAIN;
    if (begins) {
        mep_buffer_forbid(op);
        mep_credit_spend(conn, op->bytes);
    }
    op->state = MEP_OP_MORE;
    if (op->moved == op->total) {
        mep_list_remove(&op->entry.link);
        if (op->gathering)
            op->state = MEP_OP_ZERO_COPY;
        else
            op->done(op);
    }
    return 0;
}

static int advance_stream(struct mep_conn *conn)
{
    struct mep_op *op = mep_op_of(conn->streams.next);
    MEP_ASSERT(op->state == MEP_OP_DATA);
    if (put_data(op))
        return -EAGAIN;
    if (op->moved == op->total) {
        mep_list_remove(&op->entry.link);
        op->state = MEP_OP_RTS_SENT;
    }
    return 0;
}

int mep_send_flush(struct mep_conn *conn)
{
    MEP_ASSERT(mep_lock_is_held(&conn->endpoint->lock));
    int packets = conn->credit.answer_due && !mep_credit_answer(conn);
    while (!mep_list_empty(&conn->messages) && !advance_message(conn))
        packets++;
    while (packets < BURST_PACKETS && !mep_list_empty(&conn->streams) && !advance_stream(conn))
        packets++;

    if (!mep_list_empty(&conn->messages) || !mep_list_empty(&conn->streams) ||
        conn->credit.answer_due)
        mep_backlog_keep(conn, packets);
    else
        mep_backlog_end(conn);
    update_quick_bytes(conn);
    return packets;
}

static void enqueue(struct mep_conn *conn, struct mep_op *op, enum mep_op_state state)
{
    op->conn = conn;
    op->state = state;
    op->total = op->bytes;
    op->moved = op->gathering = 0;
    op->handle = op->ticket = 0;
    op->registration = NULL;
    mep_list_append(&conn->messages, &op->entry.link);
    mep_send_flush(conn);
}

void mep_send_set_threshold(struct mep_conn *conn, size_t eager_bytes)
{
    conn->eager_threshold = eager_bytes;
    update_quick_bytes(conn);
}

void mep_send_init(struct mep_conn *conn)
{
    const struct mep_transport *transport = conn->link->transport;
    mep_list_init(&conn->messages);
    mep_list_init(&conn->streams);
    mep_list_init(&conn->copies);
    mep_list_init(&conn->uncopied);
    mep_backlog_init(&conn->backlog);
    conn->send_eager = transport->send_eager;
    conn->send_soon = transport->send_soon ? transport->send_soon : conn->send_eager;
    mep_credit_init(conn);
    update_quick_bytes(conn);
}

void mep_send(struct mep_endpoint *endpoint, uint32_t peer, struct mep_op *op)
{
    struct mep_conn *conn = mep_endpoint_conn(endpoint, peer);
    bool eager = !op->synchronous && op->bytes <= conn->eager_threshold;
    const struct mep_device_data *device = mep_op_device(op);
    mep_buffer_set(op, eager || (device && device->eager) ? MEP_BUFFERING_ALLOWED
                                                          : MEP_BUFFERING_NEVER);
    endpoint->bytes_sent += op->bytes;
    enqueue(conn, op, eager ? MEP_OP_EAGER : MEP_OP_RTS);
}

static void control_done(struct mep_op *op)
{
    struct control_packet *packet = MEP_CONTAINER(op, struct control_packet, op);
    if (packet->done)
        packet->done(packet->argument);
    free(packet);
}

void mep_send_packet(struct mep_conn *conn, const void *head, size_t head_bytes, const void *data,
                     size_t bytes, void (*done)(void *argument), void *argument)
{
    MEP_ASSERT(mep_lock_is_held(&conn->endpoint->lock));
    if (mep_list_empty(&conn->messages) && head_bytes + bytes <= conn->packet_bytes &&
        !put(conn, head, head_bytes, data, bytes)) {
        if (done)
            done(argument);
        return;
    }
    struct control_packet *packet = mep_alloc(sizeof *packet + head_bytes);
    *packet =
        (struct control_packet){.op = {.data = (char *)data, .bytes = bytes, .done = control_done},
                                .done = done,
                                .argument = argument,
                                .head_bytes = head_bytes};
    memcpy(packet->head, head, head_bytes);
    enqueue(conn, &packet->op, MEP_OP_CONTROL);
}

void mep_send_control(struct mep_conn *conn, enum mep_packet_kind kind, struct mep_control packet)
{
    packet.header.kind = kind;
    mep_send_packet(conn, &packet, sizeof packet, NULL, 0, NULL, NULL);
}

void mep_send_cancel(struct mep_op *op)
{
    MEP_ASSERT(mep_lock_is_held(&op->conn->endpoint->lock));
    mep_buffer_forbid(op);
    if (op->state == MEP_OP_RTS_SENT) {
        mep_send_control(op->conn, MEP_PACKET_WITHDRAW,
                         (struct mep_control){.sender_op = op->handle});
    } else if (op->state == MEP_OP_EAGER || op->state == MEP_OP_RTS) {
        mep_list_remove(&op->entry.link);
        op->state = MEP_OP_CANCELLED;
        mep_send_end(op);
    }
}

struct mep_op *mep_send_asked_for(struct mep_conn *conn, const struct mep_control *packet,
                                  uint64_t bytes)
{
    enum mep_packet_kind kind = packet->header.kind;
    struct mep_op *op = mep_handle_follow(conn, MEP_HANDLE_SEND, packet->sender_op);
    mep_require(
        conn,
        op->state == MEP_OP_RTS_SENT || (op->state == MEP_OP_DATA && kind == MEP_PACKET_FIN) ||
            (op->state == MEP_OP_ZERO_COPY &&
             (kind == MEP_PACKET_BULK || (kind == MEP_PACKET_CTS && op->moved < op->total))),
        "it comes out of turn for the send that it names");
    mep_require(conn, bytes <= op->bytes, "it asks for more than the message has");
    mep_buffer_forbid(op);
    return op;
}

static void take_cts(struct mep_op *op, const struct mep_control *cts)
{
    struct mep_conn *conn = op->conn;
    bool took_ahead = cts->header.error_bits;
    mep_require(conn, !took_ahead || op->moved <= cts->bytes, "it asks for less than it has taken");
    conn->sends_ahead = took_ahead && conn->overlap_bytes;
    op->moved = took_ahead ? op->moved : 0;
    op->total = cts->bytes;
    op->ticket = cts->ticket;
    if (op->moved == op->total)
        return;
    op->state = MEP_OP_DATA;
    mep_list_append(&conn->streams, &op->entry.link);
    mep_send_flush(conn);
}

void mep_send_answered(struct mep_conn *conn, const struct mep_control *packet)
{
    struct mep_op *op;
    switch (packet->header.kind) {
    case MEP_PACKET_CTS:
        take_cts(mep_send_asked_for(conn, packet, packet->bytes), packet);
        break;
    case MEP_PACKET_FIN:
        op = mep_send_asked_for(conn, packet, 0);
        /* The receiver may have grown tired of waiting for pieces, and read the rest itself. */
        if (op->state == MEP_OP_DATA)
            mep_list_remove(&op->entry.link);
        op->state = MEP_OP_ZERO_COPY;
        op->moved = op->total;
        if (!op->gathering)
            mep_send_end(op);
        break;
    default:
        MEP_ASSERT(packet->header.kind == MEP_PACKET_WITHDRAWN);
        op = mep_send_asked_for(conn, packet, 0);
        mep_require(conn, !op->gathering, "it gives back a message that it has asked for");
        op->state = MEP_OP_CANCELLED;
        mep_send_end(op);
    }
}
