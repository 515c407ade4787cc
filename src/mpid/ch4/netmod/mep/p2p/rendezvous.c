#include "p2p/rendezvous.h"

#include "p2p/damage.h"
#include "p2p/migrate.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include <stdlib.h>

/* Fetches a message whose sender must not wait for the receive. */
struct advance {
    struct mep_op op;
    struct mep_message *message;
    struct mep_op *taker;
};

/* Sends the last word on an RTS. */
static void answer(struct mep_conn *conn, enum mep_packet_kind kind, uint64_t sender_op)
{
    if (conn->link->transport->forget_keys)
        conn->link->transport->forget_keys(conn, sender_op);
    mep_send_control(conn, kind, (struct mep_control){.sender_op = sender_op});
}

static void release_sender(struct mep_op *op)
{
    answer(op->conn, MEP_PACKET_FIN, op->peer_op);
}

static void begin(struct mep_conn *conn, struct mep_op *op, struct mep_rts rts, const void *data,
                  size_t bytes)
{
    MEP_ASSERT(mep_lock_is_held(&conn->endpoint->lock) && op->state == MEP_OP_RECEIVING);
    op->conn = conn;
    op->peer_op = rts.sender_op;
    op->peer_address = rts.address;
    op->ticket = rts.ticket;
    op->started_ns = 0;
    op->moved = 0;
    if (bytes >= mep_op_accepted(op)) {
        mep_receive_fill(op, data, bytes);
        release_sender(op);
        op->done(op);
        return;
    }
    conn->endpoint->fetches++;
    /* Packed into chunks, data with gaps can be striped too. */
    bool striped = conn->striped_bytes && mep_op_accepted(op) >= conn->striped_bytes;
    if (rts.address && !op->layout)
        conn->link->transport->fetch(op);
    else if (striped || mep_op_device(op) || (!rts.address && rts.ticket == MEP_TICKET_DEVICE))
        conn->endpoint->job->fetch_chunks(op);
    else
        mep_rendezvous_cts(op);
}

void mep_rendezvous_accept(struct mep_conn *conn, struct mep_op *op, struct mep_rts rts,
                           const void *data, size_t bytes)
{
    /* A receive that ends as its RTS arrives may start this one. */
    conn->is_rts_fresh = false;
    begin(conn, op, rts, data, bytes);
}

static void fetched_in_advance(struct mep_op *op)
{
    struct advance *advance = MEP_CONTAINER(op, struct advance, op);
    struct mep_message *message = advance->message;
    message->held = message->total;
    message->rts.sender_op = 0;
    if (advance->taker)
        mep_receive_message(advance->taker, message);
    free(advance);
}

static void fetch_in_advance(struct mep_message *message)
{
    struct advance *advance = mep_alloc(sizeof *advance);
    *advance = (struct advance){
        .op = {.data = message->data, .bytes = message->total, .done = fetched_in_advance},
        .message = message};
    message->rts.taker = &advance->taker;
    mep_receive_pair(&advance->op, message->entry.key, message->error_bits, message->total);
    mep_rendezvous_accept(message->conn, &advance->op, message->rts, NULL, 0);
}

void mep_rendezvous_rts(struct mep_conn *conn, const struct mep_control *packet, size_t bytes)
{
    mep_require(conn, packet->sender_op, "its RTS has no handle");
    if (bytes && packet->address && conn->link->transport->keep_keys) {
        conn->link->transport->keep_keys(conn, packet, bytes);
        bytes = 0;
    }
    mep_require(conn, packet->bytes <= MEP_MAX_MESSAGE_BYTES && (!bytes || bytes == packet->bytes),
                "the length of its message is wrong");
    conn->taking_ahead = NULL;
    struct mep_key key = mep_key_of(&packet->header);
    struct mep_rts rts = {packet->sender_op, packet->address, packet->ticket, NULL};
    struct mep_op *op = mep_receive_match(conn, key, packet->header.error_bits, packet->bytes);
    if (op) {
        conn->is_rts_fresh = true;
        begin(conn, op, rts, packet + 1, bytes);
        conn->is_rts_fresh = false;
        return;
    }
    struct mep_message *message = mep_message_keep(
        conn, key, packet->header.error_bits, packet->bytes, packet->eager ? packet->bytes : bytes);
    message->rts = rts;
    if (packet->eager)
        fetch_in_advance(message);
    else
        mep_message_fill(message, packet + 1, bytes);
}

void mep_rendezvous_give_back(struct mep_message *message)
{
    answer(message->conn, MEP_PACKET_WITHDRAWN, message->rts.sender_op);
    mep_message_free(message);
}

void mep_rendezvous_withdraw(struct mep_conn *conn, uint64_t sender_op)
{
    mep_require(conn, sender_op, "its RTS has no handle");
    struct mep_message *message = mep_message_find_rts(conn->endpoint, conn, sender_op);
    if (!message) {
        mep_migrate_withdraw(conn, sender_op);
    } else if (!message->rts.taker) {
        mep_message_claim(conn->endpoint, message);
        mep_rendezvous_give_back(message);
    }
}

void mep_rendezvous_cts(struct mep_op *op)
{
    MEP_ASSERT(mep_lock_is_held(&op->conn->endpoint->lock) && op->state == MEP_OP_RECEIVING);
    struct mep_conn *conn = op->conn;
    op->moved = 0;
    op->ticket = ++conn->last_ticket;
    bool takes_ahead = conn->is_rts_fresh && op->total <= op->bytes;
    if (takes_ahead)
        conn->taking_ahead = op;
    mep_list_append(&conn->arriving, &op->entry.link);
    mep_send_control(conn, MEP_PACKET_CTS,
                     (struct mep_control){.header.error_bits = takes_ahead,
                                          .sender_op = op->peer_op,
                                          .bytes = mep_op_accepted(op),
                                          .ticket = op->ticket});
}

void mep_rendezvous_data(struct mep_conn *conn, const struct mep_control *piece, size_t bytes)
{
    /* Pieces of a receive that was finished another way are dropped. */
    if (mep_list_empty(&conn->arriving))
        return;
    /* And so are those ahead of a CTS that does not want them. */
    struct mep_op *op = piece->ticket ? mep_op_of(conn->arriving.next) : conn->taking_ahead;
    if (!op || (piece->ticket && op->ticket != piece->ticket))
        return;
    mep_require(conn, bytes <= mep_op_accepted(op) - op->moved,
                "it runs past the end of its message");
    mep_receive_fill(op, piece + 1, bytes);
    if (op->moved == mep_op_accepted(op)) {
        mep_list_remove(&op->entry.link);
        mep_rendezvous_fin(op);
    }
}

void mep_rendezvous_fin(struct mep_op *op)
{
    release_sender(op);
    mep_rendezvous_end(op);
}

void mep_rendezvous_end(struct mep_op *op)
{
    MEP_ASSERT(mep_lock_is_held(&op->conn->endpoint->lock) && op->conn->endpoint->fetches);
    const struct mep_transport *transport = op->conn->link->transport;
    if (op->conn->taking_ahead == op)
        op->conn->taking_ahead = NULL;
    if (transport->fetched)
        transport->fetched(op);
    op->conn->endpoint->fetches--;
    op->done(op);
}
