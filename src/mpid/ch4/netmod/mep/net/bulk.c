/* If the sender has exposed its buffer, the receiver reads it by RMA. Otherwise the receiver posts
 * a tagged receive and only then names the tag to the sender, since a message that nobody expects
 * would block the connection on some providers. A message above the provider's limit takes several
 * rounds. */
#include "core/rendezvous.h"
#include "core/send.h"
#include "net/conn.h"
#include <stdlib.h>

/* An offer's ticket is the key plus one, or 0 for none. Its address is then plus one too, since a
 * provider may call the start 0. */
void mep_bulk_expose(struct mep_op *op, struct mep_control *offer)
{
    struct mep_exposure fresh;
    if (mep_network.rma_for_messages && !op->exposure &&
        mep_port_expose(mep_net_port(op->conn->link), op->data, op->bytes, false, &fresh))
        op->exposure = memcpy(mep_alloc(sizeof fresh), &fresh, sizeof fresh);
    const struct mep_exposure *exposure = op->exposure;
    offer->address = 1 + (exposure ? exposure->address : 0);
    offer->ticket = exposure ? 1 + exposure->key : 0;
}

void mep_bulk_conceal(struct mep_op *op)
{
    mep_port_conceal(mep_net_port(op->conn->link), op->exposure);
    free(op->exposure);
}

static void post(struct mep_transfer *bulk)
{
    struct mep_op *op = bulk->op;
    struct mep_conn *conn = op->conn;
    struct mep_net_link *link = mep_net_link_of(conn->link);
    /* Once the driver has the transfer, another thread that shares the port may collect it. */
    bool receiving = bulk->kind == MEP_BULK_RECEIVE;
    struct mep_control request = {.sender_op = op->peer_op,
                                  .bytes = mep_op_accepted(op),
                                  .offset = op->moved,
                                  .length = bulk->bytes,
                                  .ticket = bulk->tag};
    if (mep_port_post_bulk(mep_net_port(conn->link), bulk, mep_net_conn_of(conn)->route)) {
        bulk->next = link->refused;
        link->refused = bulk;
        mep_endpoint_note_chores(conn->endpoint);
    } else if (receiving) {
        mep_send_control(conn, MEP_PACKET_BULK, request);
    }
}

static void begin_round(struct mep_op *op, enum mep_transfer_kind kind, size_t offset, size_t bytes,
                        uint64_t tag)
{
    struct mep_transfer *bulk = mep_alloc(sizeof *bulk);
    *bulk =
        (struct mep_transfer){.kind = kind,
                              .peer = op->conn->peer,
                              .to_guest = kind == MEP_BULK_SEND && op->conn->peer >= mep_job.size,
                              .bytes = bytes,
                              .op = op,
                              .data = op->data + offset,
                              .endpoint = op->conn->endpoint->index,
                              .tag = tag,
                              .remote_address = op->peer_address - 1 + offset};
    op->conn->endpoint->pumping++;
    post(bulk);
}

void mep_bulk_fetch(struct mep_op *op)
{
    size_t bytes = mep_min(mep_op_accepted(op) - op->moved, mep_network.largest_transfer);
    if (op->ticket)
        begin_round(op, MEP_BULK_READ, op->moved, bytes, op->ticket - 1);
    else
        begin_round(op, MEP_BULK_RECEIVE, op->moved, bytes,
                    mep_port_next_tag(mep_net_port(op->conn->link)));
}

void mep_bulk_control(struct mep_conn *conn, const struct mep_control *packet)
{
    (void)conn;
    struct mep_op *op = (struct mep_op *)(uintptr_t)packet->sender_op;
    op->total = packet->bytes;
    begin_round(op, MEP_BULK_SEND, packet->offset, packet->length, packet->ticket);
}

void mep_bulk_ended(struct mep_transfer *bulk)
{
    struct mep_op *op = bulk->op;
    bool sending = bulk->kind == MEP_BULK_SEND;
    op->moved += bulk->bytes;
    op->conn->endpoint->pumping--;
    free(bulk);
    if (op->moved < mep_op_accepted(op)) {
        if (!sending)
            mep_bulk_fetch(op);
    } else if (sending) {
        op->done(op);
    } else if (op->ticket) {
        mep_rendezvous_finish(op);
    } else {
        mep_rendezvous_end(op);
    }
}

void mep_bulk_retry(struct mep_net_link *link)
{
    struct mep_transfer *bulk = link->refused;
    link->refused = NULL;
    for (struct mep_transfer *next; bulk; bulk = next) {
        next = bulk->next;
        post(bulk);
    }
}
