#include "core/receive.h"

#include "core/rendezvous.h"
#include "core/send.h"
#include "core/watch.h"

void mep_receive_fill(struct mep_op *op, const void *data, size_t bytes)
{
    size_t fitting = op->moved < op->bytes ? mep_min(bytes, op->bytes - op->moved) : 0;
    if (op->layout)
        mep_layout_unpack(op->layout, op->data, op->moved, data, fitting);
    else if (fitting)
        mep_copy_part(op->data + op->moved, data, fitting, op->total);
    op->moved += bytes;
}

/* Gives a receive the start of an eager message, and has any further parts go to it. */
static void begin_filling(struct mep_conn *conn, struct mep_op *op, const void *data, size_t bytes)
{
    op->moved = 0;
    mep_receive_fill(op, data, bytes);
    if (op->moved == op->total) {
        op->done(op);
    } else {
        conn->filling_op = op;
        conn->filling_message = NULL;
    }
}

void mep_receive_message(struct mep_op *op, struct mep_message *message)
{
    mep_receive_pair(op, message->entry.key, message->marks, message->total);
    if (message->offer.sender_op)
        mep_rendezvous_accept(message->conn, op, message->offer, message->data, message->held);
    else
        begin_filling(message->conn, op, message->data, message->held);
    mep_message_free(message);
}

void mep_receive_cancel(struct mep_endpoint *endpoint, struct mep_op *op)
{
    if (op->state != MEP_OP_POSTED)
        return;
    mep_queue_remove(&endpoint->posted, &op->entry);
    op->state = MEP_OP_CANCELLED;
    op->total = 0;
    op->marks = 0;
    op->done(op);
}

static void first_arrived(struct mep_conn *conn, const struct mep_opening *first, size_t bytes)
{
    struct mep_key key = mep_key_of(&first->header);
    uint16_t marks = first->header.marks;
    struct mep_op *op = mep_receive_match(conn->endpoint, key, marks, first->total);
    if (op) {
        begin_filling(conn, op, first + 1, bytes);
    } else {
        conn->filling_message = mep_message_keep(conn, key, marks, first->total, first->total);
        mep_message_fill(conn->filling_message, first + 1, bytes);
    }
}

static void more_arrived(struct mep_conn *conn, const void *data, size_t bytes)
{
    struct mep_op *op = conn->filling_op;
    if (!op) {
        mep_message_fill(conn->filling_message, data, bytes);
        return;
    }
    mep_receive_fill(op, data, bytes);
    if (op->moved == op->total) {
        conn->filling_op = NULL;
        op->done(op);
    }
}

static void active_arrived(struct mep_conn *conn, struct mep_opening *opening, size_t bytes)
{
    char *header = (char *)(opening + 1), *data = header + opening->handler_bytes;
    size_t present = bytes - opening->handler_bytes;
    struct mep_op *op = mep_job.deliver_active(conn->endpoint, opening->handler, header, data,
                                               present, opening->total);
    if (present < opening->total) {
        op->total = opening->total;
        begin_filling(conn, op, data, present);
    }
}

void mep_packet_dispatch(struct mep_conn *conn, struct mep_header *packet, size_t bytes)
{
    struct mep_opening *opening = (struct mep_opening *)(void *)packet;
    const struct mep_control *control = (const struct mep_control *)(void *)packet;
    switch (packet->kind) {
    case MEP_PACKET_FIRST:
        first_arrived(conn, opening, bytes - sizeof *opening);
        break;
    case MEP_PACKET_MORE:
        more_arrived(conn, packet + 1, bytes - sizeof *packet);
        break;
    case MEP_PACKET_ACTIVE:
        active_arrived(conn, opening, bytes - sizeof *opening);
        break;
    case MEP_PACKET_OFFER:
        mep_rendezvous_offered(conn, control, bytes - sizeof *control);
        break;
    case MEP_PACKET_PIECE:
        mep_rendezvous_piece(conn, control, bytes - sizeof *control);
        break;
    case MEP_PACKET_WITHDRAW:
        mep_rendezvous_withdraw(conn, control->sender_op);
        break;
    case MEP_PACKET_STREAM:
    case MEP_PACKET_FINISH:
    case MEP_PACKET_WITHDRAWN:
    case MEP_PACKET_PAUSE:
    case MEP_PACKET_RESUME:
        mep_send_answered(conn, control);
        break;
    case MEP_PACKET_ALARM:
        mep_watch_alarm((uint32_t)packet->source);
        break;
    case MEP_PACKET_WINDOW:
    case MEP_PACKET_LOCATE:
        mep_job.serve_window(conn, control);
        break;
    case MEP_PACKET_SHARE:
    case MEP_PACKET_SHARED:
    case MEP_PACKET_BULK:
        conn->link->transport->control(conn, control);
        break;
    default:
        mep_die("a damaged packet of kind %u came from rank %u", packet->kind, conn->peer);
    }
}
