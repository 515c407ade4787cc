#include "p2p/receive.h"

#include "p2p/damage.h"
#include "p2p/migrate.h"
#include "p2p/partition.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include "p2p/spread.h"
#include <stdlib.h>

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
    mep_receive_pair(op, message->entry.key, message->error_bits, message->total);
    if (MEP_UNLIKELY(message->moved)) {
        mep_migrate_receive_at_source(op, message);
        return;
    }
    MEP_ASSERT(mep_lock_is_held(&message->conn->endpoint->lock));
    if (!message->rts.sender_op) {
        begin_filling(message->conn, op, message->data, message->held);
    } else if (!message->rts.taker) {
        mep_rendezvous_accept(message->conn, op, message->rts, message->data, message->held);
    } else {
        *message->rts.taker = op;
        return;
    }
    mep_message_free(message);
}

MEP_INLINE void search(struct mep_endpoint *endpoint, struct mep_op *op, struct mep_key key,
                       void (*receive)(struct mep_op *op, struct mep_message *message))
{
    struct mep_message *message = mep_message_find(endpoint, key);
    if (message) {
        mep_message_claim(endpoint, message);
        receive(op, message);
    } else {
        mep_receive_post(endpoint, op, key);
    }
}

void mep_receive_search(struct mep_endpoint *endpoint, struct mep_op *op, struct mep_key key)
{
    search(endpoint, op, key, mep_receive_message);
}

struct lazy_receive {
    struct mep_task task;
    struct mep_op *op;
    struct mep_message *message;
};

static int begin_receive(struct mep_task *task)
{
    struct lazy_receive *lazy = MEP_CONTAINER(task, struct lazy_receive, task);
    mep_receive_message(lazy->op, lazy->message);
    free(lazy);
    return 1;
}

void mep_receive_message_lazily(struct mep_op *op, struct mep_message *message)
{
    if (message->moved || !message->rts.sender_op || message->held == message->total) {
        mep_receive_message(op, message);
        return;
    }
    mep_receive_pair(op, message->entry.key, message->error_bits, message->total);
    struct lazy_receive *lazy = mep_alloc(sizeof *lazy);
    *lazy = (struct lazy_receive){{.run = begin_receive}, op, message};
    mep_task_post(message->conn->endpoint, &lazy->task);
}

void mep_receive_lazily(struct mep_endpoint *endpoint, struct mep_op *op, struct mep_key key)
{
    search(endpoint, op, key, mep_receive_message_lazily);
}

bool mep_receive_recall(struct mep_op *op)
{
    MEP_ASSERT(op->state == MEP_OP_PREPOSTED || op->state == MEP_OP_CANCELLING);
    bool was_cancelling = op->state == MEP_OP_CANCELLING;
    op->state = MEP_OP_PREPOSTED;
    op->conn->link->transport->recall(op);
    return was_cancelling;
}

void mep_receive_cancel(struct mep_endpoint *endpoint, struct mep_op *op)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    if (op->state == MEP_OP_MOVED) {
        mep_migrate_cancel(op);
        return;
    }
    if (op->state == MEP_OP_PREPOSTED) {
        op->state = MEP_OP_CANCELLING;
        op->conn->link->transport->recall(op);
    }
    if (op->state != MEP_OP_POSTED)
        return;
    mep_queue_remove(&endpoint->posted, &op->entry);
    op->state = MEP_OP_CANCELLED;
    op->total = 0;
    op->error_bits = 0;
    op->done(op);
}

static void check_opening(struct mep_conn *conn, const struct mep_opening *opening, size_t bytes)
{
    mep_require(conn, !conn->filling_op && !conn->filling_message,
                "it begins a message before the last one has ended");
    mep_require(conn, bytes <= opening->total && opening->total <= MEP_MAX_MESSAGE_BYTES,
                "the length of its message is wrong");
}

static void first_arrived(struct mep_conn *conn, const struct mep_opening *first, size_t bytes)
{
    /* At least one byte is still to come. */
    check_opening(conn, first, bytes + 1);
    struct mep_key key = mep_key_of(&first->header);
    uint16_t error_bits = first->header.error_bits;
    struct mep_op *op = mep_receive_match(conn, key, error_bits, first->total);
    if (op) {
        begin_filling(conn, op, first + 1, bytes);
    } else {
        conn->filling_message = mep_message_keep(conn, key, error_bits, first->total, first->total);
        mep_message_fill(conn->filling_message, first + 1, bytes);
    }
}

static void more_arrived(struct mep_conn *conn, const void *data, size_t bytes)
{
    struct mep_op *op = conn->filling_op;
    struct mep_message *message = conn->filling_message;
    mep_require(conn, op || message, "it continues no message");
    mep_require(conn, bytes <= (op ? op->total - op->moved : message->total - message->held),
                "it runs past the end of its message");
    if (!op) {
        mep_message_fill(message, data, bytes);
        if (message->held == message->total)
            conn->filling_message = NULL;
        return;
    }
    mep_receive_fill(op, data, bytes);
    if (op->moved == op->total) {
        conn->filling_op = NULL;
        op->done(op);
    }
}

static void chunk_asked(struct mep_conn *conn, const struct mep_control *request)
{
    struct mep_op *op = mep_send_asked_for(conn, request, 0);
    mep_require(conn, mep_lies_within(request->offset, request->length, op->bytes),
                "it asks for more than the message has");
    conn->endpoint->job->serve_chunk(op, request);
}

static size_t head_bytes(enum mep_packet_kind kind)
{
    if (kind == MEP_PACKET_MORE || kind == MEP_PACKET_RMA)
        return sizeof(struct mep_header);
    return kind == MEP_PACKET_FIRST ? sizeof(struct mep_opening) : sizeof(struct mep_control);
}

void mep_packet_dispatch(struct mep_conn *conn, struct mep_header *packet, size_t bytes)
{
    MEP_ASSERT(mep_lock_is_held(&conn->endpoint->lock));
    struct mep_opening *opening = (struct mep_opening *)(void *)packet;
    const struct mep_control *control = (const struct mep_control *)(void *)packet;
    mep_require(conn, bytes >= head_bytes(packet->kind), "it is cut short");
    bytes -= head_bytes(packet->kind);
    switch (packet->kind) {
    case MEP_PACKET_FIRST:
        first_arrived(conn, opening, bytes);
        break;
    case MEP_PACKET_MORE:
        more_arrived(conn, packet + 1, bytes);
        break;
    case MEP_PACKET_RMA:
        conn->endpoint->job->serve_window(conn, packet, bytes);
        break;
    case MEP_PACKET_RTS:
        mep_rendezvous_rts(conn, control, bytes);
        break;
    case MEP_PACKET_DATA:
        mep_rendezvous_data(conn, control, bytes);
        break;
    case MEP_PACKET_WITHDRAW:
        mep_rendezvous_withdraw(conn, control->sender_op);
        break;
    case MEP_PACKET_CTS:
    case MEP_PACKET_FIN:
    case MEP_PACKET_WITHDRAWN:
        mep_send_answered(conn, control);
        break;
    case MEP_PACKET_CREDIT_REQUEST:
        mep_credit_requested(conn);
        mep_send_flush(conn);
        break;
    case MEP_PACKET_CREDIT:
        mep_credit_answered(conn, control);
        mep_send_flush(conn);
        break;
    case MEP_PACKET_ALARM:
        mep_require(conn, conn->endpoint->index == 0, "an alarm belongs on endpoint 0");
        if (conn->endpoint->job->alarm)
            conn->endpoint->job->alarm(conn->endpoint->job, (uint32_t)packet->source);
        break;
    case MEP_PACKET_CHUNK:
    case MEP_PACKET_LOCATE:
        chunk_asked(conn, control);
        break;
    case MEP_PACKET_SPREAD:
        mep_spread_arrived(conn, control);
        break;
    case MEP_PACKET_STAMP:
        mep_stamp_announced(conn, control);
        break;
    case MEP_PACKET_CLEAR:
        mep_psend_cleared(conn, control);
        break;
    case MEP_PACKET_RUN:
        mep_precv_run_arrived(conn, control, bytes);
        break;
    case MEP_PACKET_SHARE:
    case MEP_PACKET_SHARED:
    case MEP_PACKET_BULK:
        conn->link->transport->control(conn, control, bytes);
        break;
    default:
        mep_damage_report(conn, "its kind is unknown");
    }
}
