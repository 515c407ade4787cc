/* Where a long message cannot be read (see read.c), it is sent. The receiver posts a tagged receive
 * and only then names the tag to the sender, since a message that nobody expects would block the
 * connection on some providers. With several rails it asks so for one stripe on each. A stripe
 * above the driver's limit takes several rounds.
 *
 * A sender that cannot register a round sends empty messages instead. The receiver then waits for
 * its other stripes, and has the whole message copied through packets. */
#include "transport/net/bulk.h"

#include "memory/gpu/message.h"
#include "p2p/backlog.h"
#include "p2p/damage.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include "transport/net/memory/registry.h"
#include "transport/net/read.h"
#include "util/trace.h"
#include <stdlib.h>

enum { STRIPE_UNIT_BYTES = 4096 };
/* Into a socket, a round may go in pieces, with consecutive tags. A sender holds the socket's lock
 * for a whole write, and under BBR one of 1 MiB takes 40 % longer than two of these. */
enum { PIECE_BYTES = 512 << 10, MAX_PIECES = 64 };
/* The address in an RTS: where its data is and, if on a GPU, which rail it will come through. */
enum { TO_BE_COPIED, FROM_HOST, FROM_HOME_RAIL, FROM_GPU_RAIL };

static const struct mep_rails *rails_of(const struct mep_conn *conn)
{
    return &mep_net_of(conn)->rails;
}

unsigned mep_bulk_cut(struct mep_conn *conn, size_t bytes, bool may_stripe,
                      struct mep_rail_part cuts[MEP_MAX_RAILS])
{
    unsigned rails[MEP_MAX_RAILS];
    unsigned count = mep_rails_list(rails_of(conn), conn->endpoint->index, rails);
    if (!may_stripe || mep_conn_is_dynamic(conn) || bytes < MEP_MIN_STRIPE_BYTES)
        count = 1;
    else
        count = mep_min(count, bytes / MEP_MIN_STRIPE_BYTES);
    /* Only an endpoint's own ports are rails. */
    if (count > 1)
        mep_wireup_begin(mep_net_conn_of(conn));
    if (mep_net_conn_of(conn)->borrows)
        rails[0] = MEP_BORROWED_RAIL;
    size_t stripe = bytes / count / STRIPE_UNIT_BYTES * STRIPE_UNIT_BYTES;
    for (unsigned n = 0; n < count; n++)
        cuts[n] = (struct mep_rail_part){rails[n], n * stripe,
                                         n + 1 < count ? stripe : bytes - n * stripe};
    return count;
}

static bool is_rail(const struct mep_conn *conn, unsigned rail)
{
    return rail < rails_of(conn)->plane_count * MEP_PLANE_RAILS;
}

unsigned mep_bulk_facing(const struct mep_conn *conn, unsigned rail)
{
    return is_rail(conn, rail) ? mep_rail_facing(rails_of(conn), rail) : rail;
}

struct mep_port *mep_bulk_port(const struct mep_conn *conn, unsigned rail)
{
    return rail == MEP_BORROWED_RAIL ? mep_net_of(conn)->first_port
                                     : mep_net_rail_port(mep_net_link_of(conn->link), rail);
}

bool mep_bulk_is_apart(const struct mep_conn *conn, unsigned rail)
{
    return rail != MEP_BORROWED_RAIL &&
           rail != mep_rail_home(rails_of(conn), conn->endpoint->index);
}

void mep_bulk_count_uses(const struct mep_conn *conn, unsigned rail, int change)
{
    struct mep_net_link *link = mep_net_link_of(conn->link);
    if (rail == MEP_BORROWED_RAIL)
        link->borrowed_uses += change;
    else if (mep_bulk_is_apart(conn, rail))
        mep_net_count_stripes(link, change);
}

/* Whether a transfer takes another route than the connection's frames. */
static bool needs_address(const struct mep_conn *conn, unsigned rail, bool from_gpu)
{
    return rail < MEP_MAX_RAILS && (from_gpu || mep_bulk_is_apart(conn, rail));
}

void mep_bulk_learn_rail(struct mep_conn *conn, unsigned rail, unsigned own_rail, bool from_gpu,
                         const void *address, size_t address_bytes)
{
    struct mep_net_conn *net = mep_net_conn_of(conn);
    mep_require(conn, rail == MEP_BORROWED_RAIL ? conn->endpoint->index != 0 : !net->borrows,
                "it names a port that is not in use");
    if (rail == MEP_BORROWED_RAIL)
        return;
    mep_require(conn, is_rail(conn, rail), "it names no rail");
    if (address_bytes && !(net->rails_heard[from_gpu] & 1U << rail)) {
        net->rail_routes[from_gpu][rail] =
            mep_net_learn_address(net, mep_bulk_port(conn, own_rail), address, address_bytes);
        net->rails_heard[from_gpu] |= 1U << rail;
    }
    mep_require(conn,
                !needs_address(conn, rail, from_gpu) || net->rails_heard[from_gpu] & 1U << rail,
                "it names a rail without its address");
}

mep_route mep_bulk_route(struct mep_conn *conn, unsigned rail, bool from_gpu)
{
    const struct mep_net_conn *net = mep_net_conn_of(conn);
    return rail == MEP_BORROWED_RAIL             ? net->first_route
           : needs_address(conn, rail, from_gpu) ? net->rail_routes[from_gpu][rail]
                                                 : net->route;
}

unsigned mep_bulk_gpu_rail(const struct mep_op *op)
{
    return mep_op_device(op) && !mep_conn_is_dynamic(op->conn)
               ? mep_net_link_of(op->conn->link)->gpu_rail
               : 0;
}

void mep_bulk_register(struct mep_op *op, struct mep_control *rts)
{
    if (mep_op_device(op))
        rts->address = mep_bulk_gpu_rail(op) ? FROM_GPU_RAIL : FROM_HOME_RAIL;
    else
        rts->address = mep_read_register(op) ? FROM_HOST : TO_BE_COPIED;
}

/* Our rail for a transfer on one of the receiver's. */
static unsigned own_rail(const struct mep_op *op, bool sending, unsigned rail)
{
    return !sending || rail == MEP_BORROWED_RAIL ? rail
           : mep_bulk_gpu_rail(op)               ? mep_bulk_gpu_rail(op)
                                                 : mep_bulk_facing(op->conn, rail);
}

/* The first request on a rail brings the address of its port along. */
static void request(struct mep_net_conn *conn, struct mep_port *port, bool from_gpu,
                    struct mep_control packet)
{
    const struct mep_address *address = mep_port_address(port);
    unsigned rail = packet.header.error_bits;
    bool known =
        !needs_address(&conn->base, rail, from_gpu) || conn->rails_told[from_gpu] & 1U << rail;
    if (!known)
        conn->rails_told[from_gpu] |= 1U << rail;
    packet.header.kind = MEP_PACKET_BULK;
    packet.header.context = known ? 0 : mep_address_bytes(address);
    mep_send_packet(&conn->base, &packet, sizeof packet, address, packet.header.context, NULL,
                    NULL);
}

static struct mep_control request_for(const struct mep_net_transfer *last)
{
    const struct mep_op *op = last->op;
    size_t before = (size_t)last->pieces_before * PIECE_BYTES;
    return (struct mep_control){.header.error_bits = last->rail,
                                .header.tag = last->pieces_before != 0,
                                .sender_op = op->peer_op,
                                .bytes = mep_op_accepted(op),
                                .offset = last->data - op->data - before,
                                .length = before + last->bytes,
                                .ticket = (uint32_t)(last->tag - last->pieces_before)};
}

void mep_bulk_defer(struct mep_net_transfer *bulk)
{
    struct mep_conn *conn = bulk->op->conn;
    struct mep_net_link *link = mep_net_link_of(conn->link);
    if (!bulk->was_refused)
        MEP_TRACE(MEP_TRACE_RETRY, "a transfer of %zu bytes with rank %u waits for the network",
                  bulk->bytes, conn->peer);
    bulk->was_refused = true;
    bulk->next = NULL;
    *(link->refused ? &link->last_refused->next : &link->refused) = bulk;
    link->last_refused = bulk;
    mep_task_post(conn->endpoint, &link->retry);
}

/* Returns the next piece, if that is to be posted now. */
static struct mep_net_transfer *post_piece(struct mep_net_transfer *bulk)
{
    struct mep_op *op = bulk->op;
    struct mep_net_conn *conn = mep_net_conn_of(op->conn);
    /* Once the driver has the transfer, another thread that shares the port may collect it. */
    struct mep_net_transfer *next = bulk->next_piece;
    bool sending = bulk->kind == MEP_BULK_SEND;
    bool from_gpu = sending ? mep_bulk_gpu_rail(op) : op->peer_address == FROM_GPU_RAIL;
    struct mep_port *port = mep_bulk_port(op->conn, own_rail(op, sending, bulk->rail));
    mep_route to = sending ? mep_bulk_route(op->conn, bulk->rail, from_gpu) : MEP_NO_ROUTE;
    struct mep_control packet = sending ? (struct mep_control){0} : request_for(bulk);
    bool routed = to != MEP_NO_ROUTE;
    bool refused = (sending && !routed) || mep_port_post_bulk(port, bulk, to);
    if (routed)
        mep_refusal_note(conn, refused, port, to);
    if (refused) {
        mep_bulk_defer(bulk);
        return NULL;
    }
    if (!sending && !next)
        request(conn, port, from_gpu, packet);
    return next;
}

static void post(struct mep_net_transfer *bulk)
{
    while (bulk)
        bulk = post_piece(bulk);
}

static size_t piece_count(size_t bytes, bool in_pieces)
{
    return in_pieces ? mep_round_up(bytes, PIECE_BYTES) / PIECE_BYTES : 1;
}

/* Returns the pieces that move a stripe or its next round. A network that pins memory has one. */
static struct mep_net_transfer *new_round(struct mep_op *op, enum mep_net_transfer_kind kind,
                                          struct mep_rail_part cut, struct mep_mr *mr, uint64_t tag,
                                          bool in_pieces)
{
    struct mep_conn *conn = op->conn;
    bool sending = kind == MEP_BULK_SEND;
    size_t most = in_pieces ? (size_t)MAX_PIECES * PIECE_BYTES : SIZE_MAX;
    size_t now =
        sending ? cut.bytes : mep_min(cut.bytes, mep_min(most, mep_net_of(conn)->largest_transfer));
    unsigned pieces = piece_count(now, in_pieces);
    if (sending)
        op->gathering += pieces;
    else
        tag = mep_port_take_tags(mep_bulk_port(conn, cut.rail), pieces);
    struct mep_net_transfer *first = NULL;
    for (unsigned n = pieces; n--;) {
        size_t start = (size_t)n * PIECE_BYTES;
        struct mep_net_transfer *bulk = mep_alloc(sizeof *bulk);
        *bulk = (struct mep_net_transfer){.kind = kind,
                                          .peer = conn->peer,
                                          .to_dynamic = sending && mep_conn_is_dynamic(conn),
                                          .rail = cut.rail,
                                          .bytes = first ? PIECE_BYTES : now - start,
                                          .bytes_after = first ? 0 : cut.bytes - now,
                                          .next_piece = first,
                                          .pieces_before = n,
                                          .op = op,
                                          .mr = mr,
                                          .data = op->data + cut.offset + start,
                                          .endpoint = conn->endpoint->index,
                                          .tag = n ? (uint32_t)(tag + n) : tag};
        first = bulk;
    }
    conn->endpoint->needs_polling += pieces;
    mep_bulk_count_uses(conn, own_rail(op, sending, cut.rail), (int)pieces);
    return first;
}

bool mep_bulk_acquire(const struct mep_op *op, struct mep_port *port, struct mep_rail_part cut,
                      unsigned access, struct mep_mr **mr)
{
    struct mep_network *network = mep_net_of(op->conn);
    if (!mep_op_device(op))
        return mep_mr_acquire(network, port, op->data + cut.offset, cut.bytes, access, mr);
    mep_gpu_runtime.enter(mep_gpu_buffer_of(op).context);
    bool is_acquired = mep_mr_acquire_gpu(network, port, op->data + cut.offset, cut.bytes,
                                          mep_op_device(op)->ordinal, access, mr);
    mep_gpu_runtime.leave();
    return is_acquired;
}

void mep_bulk_copy(struct mep_op *op)
{
    MEP_TRACE(MEP_TRACE_PROTOCOL, "%zu bytes from rank %u are copied: they are not registered",
              mep_op_accepted(op), op->conn->peer);
    mep_rendezvous_cts(op);
}

void mep_bulk_fetch(struct mep_op *op)
{
    if (mep_read_fetch(op))
        return;
    struct mep_conn *conn = op->conn;
    struct mep_rail_part cuts[MEP_MAX_RAILS];
    struct mep_mr *mrs[MEP_MAX_RAILS];
    unsigned count = mep_bulk_cut(conn, mep_op_accepted(op),
                                  !mep_op_device(op) && op->peer_address == FROM_HOST, cuts);
    if (mep_bulk_gpu_rail(op) && cuts[0].rail != MEP_BORROWED_RAIL)
        cuts[0].rail = mep_bulk_gpu_rail(op);
    for (unsigned n = 0; n < count; n++) {
        if (!mep_bulk_acquire(op, mep_bulk_port(conn, cuts[n].rail), cuts[n], MEP_MR_DESTINATION,
                              &mrs[n])) {
            while (n--)
                mep_mr_release(mrs[n]);
            mep_bulk_copy(op);
            return;
        }
    }
    MEP_TRACE(MEP_TRACE_PROTOCOL, "%zu bytes from rank %u are sent with a tag, on %u rail%s",
              mep_op_accepted(op), conn->peer, count, count == 1 ? "" : "s");
    /* In an exchange both ranks write first, and pieces were measured to cost more than they gain.
     */
    bool in_pieces = mep_net_of(conn)->is_stream && !conn->endpoint->rendezvous_sends;
    op->missing = 0;
    for (unsigned n = 0; n < count; n++)
        post(new_round(op, MEP_BULK_RECEIVE, cuts[n], mrs[n], 0, in_pieces));
}

static void send_round(struct mep_op *op, struct mep_rail_part cut, uint64_t tag, bool in_pieces)
{
    struct mep_port *port = mep_bulk_port(op->conn, own_rail(op, true, cut.rail));
    struct mep_mr *mr;
    bool is_acquired = mep_bulk_acquire(op, port, cut, MEP_MR_SOURCE, &mr);
    struct mep_net_transfer *first = new_round(op, MEP_BULK_SEND, cut, mr, tag, in_pieces);
    op->moved += is_acquired ? cut.bytes : 0;
    for (struct mep_net_transfer *piece = first; piece && !is_acquired; piece = piece->next_piece) {
        piece->data = mep_port_memory(port, &(size_t){0});
        piece->bytes = 0;
    }
    post(first);
}

void mep_bulk_control(struct mep_conn *conn, const struct mep_control *packet, size_t bytes)
{
    mep_require(conn, packet->header.kind == MEP_PACKET_BULK && packet->ticket <= UINT32_MAX,
                "it does not belong on the network");
    struct mep_op *op = mep_send_asked_for(conn, packet, packet->bytes);
    mep_require(conn, mep_op_is_registrable(op), "it asks for data that was not registered");
    if (op->state == MEP_OP_RTS_SENT) {
        op->state = MEP_OP_ZERO_COPY;
        op->total = packet->bytes;
        op->moved = 0;
    }
    /* The send ends with its last byte, so no part may still be on its way then. */
    mep_require(conn,
                packet->length && mep_lies_within(packet->offset, packet->length, op->total) &&
                    mep_lies_within(op->moved, packet->length, op->total),
                "it asks for more than the message has");
    size_t most_pieces = mep_net_of(conn)->pins_memory ? 1 : MAX_PIECES;
    mep_require(conn, piece_count(packet->length, packet->header.tag) <= most_pieces,
                "it asks for too many pieces");
    mep_require(conn, bytes == packet->header.context, "it is cut short");
    struct mep_rail_part cut = {packet->header.error_bits, packet->offset, packet->length};
    mep_bulk_learn_rail(conn, cut.rail, own_rail(op, true, cut.rail), mep_bulk_gpu_rail(op),
                        packet + 1, bytes);
    /* That has shown that the data can be registered, and has held the room for it. */
    if (op->registration)
        mep_read_deregister(op);
    send_round(op, cut, packet->ticket, packet->header.tag);
}

static void piece_received(struct mep_op *op, const struct mep_net_transfer *bulk)
{
    struct mep_rail_part rest = {bulk->rail, bulk->data + bulk->bytes - op->data,
                                 bulk->bytes_after};
    if (bulk->error)
        op->missing += bulk->bytes + rest.bytes;
    else
        op->moved += bulk->bytes;
    if (rest.bytes && !bulk->error)
        post(new_round(op, MEP_BULK_RECEIVE, rest, bulk->mr, 0, bulk->pieces_before));
    else
        mep_mr_release(bulk->mr);
    if (op->moved == mep_op_accepted(op))
        mep_rendezvous_end(op);
    else if (op->moved + op->missing == mep_op_accepted(op))
        mep_bulk_copy(op);
}

void mep_bulk_ended(struct mep_net_transfer *bulk)
{
    struct mep_op *op = bulk->op;
    bool sending = bulk->kind == MEP_BULK_SEND;
    op->conn->endpoint->needs_polling--;
    mep_bulk_count_uses(op->conn, own_rail(op, sending, bulk->rail), -1);
    if (sending) {
        mep_mr_release(bulk->mr);
        mep_send_part_left(op);
    } else {
        piece_received(op, bulk);
    }
    free(bulk);
}

/* They take turns, so that a poll costs the same however many peers do not read. */
int mep_bulk_retry(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, retry);
    const struct mep_net_transfer *last = link->last_refused;
    bool was_last = false;
    for (unsigned futile = 0; link->refused && !was_last && futile < MEP_STALLED_PER_POLL;) {
        struct mep_net_transfer *bulk = link->refused;
        link->refused = bulk->next;
        was_last = bulk == last;
        if (bulk->kind == MEP_BULK_READ)
            mep_read_post(bulk);
        else
            post(bulk);
        futile += link->refused && link->last_refused == bulk;
    }
    if (link->refused)
        mep_task_post(link->base.endpoint, task);
    return 0;
}
