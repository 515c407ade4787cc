/* If the sender has registered its buffer, the receiver reads it by RMA. Otherwise the receiver
 * posts a tagged receive and only then names the tag to the sender, since a message that nobody
 * expects would block the connection on some providers. With several rails it asks so for one
 * stripe on each. A stripe above the driver's limit takes several rounds. */
#include "p2p/damage.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include "transport/net/conn.h"
#include <stdlib.h>

enum { STRIPE_UNIT_BYTES = 4096 };
/* Into a socket, a round may go in pieces, with consecutive tags. A sender holds the socket's lock
 * for a whole write, and under BBR one of 1 MiB takes a third longer than four of these. */
enum { PIECE_BYTES = 256 << 10, MAX_PIECES = 128 };
/* The address in an RTS with no ticket, if its data is on a GPU: which rail it will
 * come through. */
enum { FROM_HOME_RAIL = 2, FROM_GPU_RAIL };

/* A transfer that began between the ports 0 ends there, though its connection may move meanwhile.
 * A request says so by this rail, and an RTS by this bit in its address. */
enum { BORROWED_RAIL = UINT16_MAX };
#define BORROWED_ADDRESS (UINT64_C(1) << 63)

struct send_registration {
    struct mep_registration memory;
    bool is_borrowed;
};

static const struct mep_rails *rails_of(const struct mep_conn *conn)
{
    return &mep_net_of(conn)->rails;
}

static bool is_home(const struct mep_conn *conn, unsigned rail)
{
    return rail == mep_rail_home(rails_of(conn), conn->endpoint->index);
}

/* Whether a transfer takes the route of the connection's frames. */
static bool needs_no_address(const struct mep_conn *conn, unsigned rail, bool from_gpu)
{
    return is_home(conn, rail) && !from_gpu;
}

/* The rail of its own that our end of an operation has, or 0. */
static unsigned gpu_rail(const struct mep_op *op)
{
    return mep_op_device(op) && !mep_conn_is_dynamic(op->conn)
               ? mep_net_link_of(op->conn->link)->gpu_rail
               : 0;
}

static unsigned rails_for(const struct mep_conn *conn, size_t bytes, unsigned rails[MEP_MAX_RAILS])
{
    unsigned count = mep_rails_list(rails_of(conn), conn->endpoint->index, rails);
    if (mep_conn_is_dynamic(conn) || bytes < MEP_MIN_STRIPE_BYTES)
        return 1;
    return mep_min(count, bytes / MEP_MIN_STRIPE_BYTES);
}

static struct mep_port *home_port(const struct mep_conn *conn, bool is_borrowed)
{
    return is_borrowed ? mep_net_of(conn)->first_port : mep_net_port(conn->link);
}

static void register_send(struct mep_op *op)
{
    struct send_registration fresh = {.is_borrowed = mep_net_conn_of(op->conn)->borrows};
    if (!mep_port_register(home_port(op->conn, fresh.is_borrowed), op->data, op->bytes, false,
                           &fresh.memory))
        return;
    op->registration = memcpy(mep_alloc(sizeof fresh), &fresh, sizeof fresh);
    mep_net_link_of(op->conn->link)->borrowed_uses += fresh.is_borrowed;
}

/* An RTS's ticket is the key plus one, or 0 for none. Its address is then plus one too, since a
 * provider may call the start 0. */
void mep_bulk_register(struct mep_op *op, struct mep_control *rts)
{
    unsigned rails[MEP_MAX_RAILS];
    if (mep_net_of(op->conn)->rma_for_messages && !op->registration && !mep_op_device(op) &&
        rails_for(op->conn, op->bytes, rails) == 1)
        register_send(op);
    const struct send_registration *registered = op->registration;
    if (mep_op_device(op))
        rts->address = gpu_rail(op) ? FROM_GPU_RAIL : FROM_HOME_RAIL;
    else if (registered)
        rts->address =
            (1 + registered->memory.address) | (registered->is_borrowed ? BORROWED_ADDRESS : 0);
    else
        rts->address = 1;
    rts->ticket = registered ? 1 + registered->memory.key : 0;
}

void mep_bulk_deregister(struct mep_op *op)
{
    struct send_registration *registered = op->registration;
    mep_port_deregister(home_port(op->conn, registered->is_borrowed), &registered->memory);
    mep_net_link_of(op->conn->link)->borrowed_uses -= registered->is_borrowed;
    free(registered);
}

/* Our rail for a transfer on one of the receiver's. */
static unsigned own_rail(const struct mep_op *op, bool sending, unsigned rail)
{
    return !sending       ? rail
           : gpu_rail(op) ? gpu_rail(op)
                          : mep_rail_facing(rails_of(op->conn), rail);
}

/* The first request on a rail brings the address of its port along. */
static void request(struct mep_net_conn *conn, struct mep_port *port, bool from_gpu,
                    struct mep_control packet)
{
    const struct mep_address *address = mep_port_address(port);
    unsigned rail = packet.header.error_bits;
    bool known = rail == BORROWED_RAIL || needs_no_address(&conn->base, rail, from_gpu) ||
                 conn->rails_told[from_gpu] & 1U << rail;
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
    return (struct mep_control){.header.error_bits = last->is_borrowed ? BORROWED_RAIL : last->rail,
                                .header.tag = last->pieces_before != 0,
                                .sender_op = op->peer_op,
                                .bytes = mep_op_accepted(op),
                                .offset = last->data - op->data - before,
                                .length = before + last->bytes,
                                .ticket = (uint32_t)(last->tag - last->pieces_before)};
}

/* Returns the next piece, if that is to be posted now. */
static struct mep_net_transfer *post_piece(struct mep_net_transfer *bulk)
{
    struct mep_op *op = bulk->op;
    struct mep_net_conn *conn = mep_net_conn_of(op->conn);
    struct mep_net_link *link = mep_net_link_of(op->conn->link);
    /* Once the driver has the transfer, another thread that shares the port may collect it. */
    struct mep_net_transfer *next = bulk->next_piece;
    bool receiving = bulk->kind == MEP_BULK_RECEIVE, sending = bulk->kind == MEP_BULK_SEND;
    bool from_gpu = sending ? gpu_rail(op) : op->peer_address == FROM_GPU_RAIL;
    struct mep_port *port = bulk->is_borrowed
                                ? link->network->first_port
                                : mep_net_rail_port(link, own_rail(op, sending, bulk->rail));
    mep_route to = bulk->is_borrowed ? conn->first_route
                   : !sending || needs_no_address(op->conn, bulk->rail, from_gpu)
                       ? conn->route
                       : conn->rail_routes[from_gpu][bulk->rail];
    struct mep_control packet = request_for(bulk);
    bool routed = to != MEP_NO_ROUTE;
    bool refused = !(routed || receiving) || mep_port_post_bulk(port, bulk, to);
    if (routed && !receiving)
        mep_refusal_note(conn, refused, port, to);
    if (refused) {
        bulk->next = link->refused;
        link->refused = bulk;
        mep_task_post(op->conn->endpoint, &link->retry);
        return NULL;
    }
    if (receiving && !next)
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

/* Begins to move a stripe, or what is left of one. */
static void begin_round(struct mep_op *op, enum mep_net_transfer_kind kind, unsigned rail,
                        size_t offset, size_t bytes, uint64_t tag, bool in_pieces)
{
    struct mep_conn *conn = op->conn;
    struct mep_net_link *link = mep_net_link_of(conn->link);
    size_t most = in_pieces ? (size_t)MAX_PIECES * PIECE_BYTES : SIZE_MAX;
    size_t now = kind == MEP_BULK_SEND
                     ? bytes
                     : mep_min(bytes, mep_min(most, link->network->largest_transfer));
    unsigned pieces = piece_count(now, in_pieces);
    bool is_borrowed = rail == BORROWED_RAIL;
    if (is_borrowed)
        rail = mep_rail_home(rails_of(conn), conn->endpoint->index);
    if (kind == MEP_BULK_RECEIVE)
        tag = mep_port_take_tags(
            is_borrowed ? link->network->first_port : mep_net_rail_port(link, rail), pieces);
    struct mep_net_transfer *first = NULL;
    for (unsigned n = pieces; n--;) {
        size_t start = (size_t)n * PIECE_BYTES;
        struct mep_net_transfer *bulk = mep_alloc(sizeof *bulk);
        *bulk = (struct mep_net_transfer){
            .kind = kind,
            .peer = conn->peer,
            .to_dynamic = kind == MEP_BULK_SEND && mep_conn_is_dynamic(conn),
            .is_borrowed = is_borrowed,
            .rail = rail,
            .bytes = first ? PIECE_BYTES : now - start,
            .bytes_after = first ? 0 : bytes - now,
            .next_piece = first,
            .pieces_before = n,
            .op = op,
            .data = op->data + offset + start,
            .endpoint = conn->endpoint->index,
            .tag = n ? (uint32_t)(tag + n) : tag,
            .remote_address = (op->peer_address & ~BORROWED_ADDRESS) - 1 + offset};
        first = bulk;
    }
    conn->endpoint->needs_polling += pieces;
    link->borrowed_uses += is_borrowed ? pieces : 0;
    if (!is_home(conn, own_rail(op, kind == MEP_BULK_SEND, rail)))
        mep_net_count_stripes(link, (int)pieces);
    post(first);
}

static void check_port(struct mep_conn *conn, bool is_borrowed)
{
    mep_require(conn, is_borrowed ? conn->endpoint->index != 0 : !mep_net_conn_of(conn)->borrows,
                "it names a port that is not in use");
}

void mep_bulk_fetch(struct mep_op *op)
{
    size_t bytes = mep_op_accepted(op);
    unsigned rails[MEP_MAX_RAILS], count = rails_for(op->conn, bytes, rails);
    if (gpu_rail(op)) {
        /* The sender's memory is registered only for our home. */
        op->peer_address = op->ticket ? 1 : op->peer_address;
        op->ticket = 0;
        rails[0] = gpu_rail(op);
    }
    if (mep_op_device(op) || op->peer_address >= FROM_HOME_RAIL)
        count = 1;
    if (op->ticket) {
        /* Such a driver's keys are addresses, and no RTS has one. */
        mep_require(op->conn, !mep_net_of(op->conn)->driver->make_key,
                    "it has a key that cannot be");
        bool is_borrowed = op->peer_address & BORROWED_ADDRESS;
        check_port(op->conn, is_borrowed);
        begin_round(op, MEP_BULK_READ, is_borrowed ? BORROWED_RAIL : rails[0], 0, bytes,
                    op->ticket - 1, false);
        return;
    }
    /* Only an endpoint's own ports are rails. */
    if (count > 1)
        mep_wireup_begin(mep_net_conn_of(op->conn));
    if (mep_net_conn_of(op->conn)->borrows)
        rails[0] = BORROWED_RAIL;
    /* In an exchange both ranks write first, and pieces were measured to cost more than they gain.
     */
    bool in_pieces = mep_net_of(op->conn)->is_stream && !op->conn->endpoint->rendezvous_sends;
    size_t stripe = bytes / count / STRIPE_UNIT_BYTES * STRIPE_UNIT_BYTES;
    for (unsigned n = 0; n < count; n++)
        begin_round(op, MEP_BULK_RECEIVE, rails[n], n * stripe,
                    n + 1 < count ? stripe : bytes - n * stripe, 0, in_pieces);
}

static void learn_rail(struct mep_op *op, const struct mep_control *packet, size_t address_bytes)
{
    struct mep_net_conn *conn = mep_net_conn_of(op->conn);
    unsigned rail = packet->header.error_bits;
    bool from_gpu = gpu_rail(op);
    check_port(op->conn, rail == BORROWED_RAIL);
    if (rail == BORROWED_RAIL)
        return;
    mep_require(op->conn, rail < rails_of(op->conn)->plane_count * MEP_PLANE_RAILS,
                "it names no rail");
    mep_require(op->conn, address_bytes == packet->header.context, "it is cut short");
    if (address_bytes) {
        struct mep_port *port =
            mep_net_rail_port(mep_net_link_of(op->conn->link), own_rail(op, true, rail));
        conn->rail_routes[from_gpu][rail] =
            mep_net_learn_address(conn, port, packet + 1, address_bytes);
        conn->rails_heard[from_gpu] |= 1U << rail;
    }
    mep_require(op->conn,
                needs_no_address(op->conn, rail, from_gpu) ||
                    conn->rails_heard[from_gpu] & 1U << rail,
                "it names a rail without its address");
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
        op->moved = op->asked = 0;
    }
    /* The send ends with its last byte, so no part may still be on its way then. */
    mep_require(conn,
                packet->length && mep_lies_within(packet->offset, packet->length, op->total) &&
                    mep_lies_within(op->asked, packet->length, op->total),
                "it asks for more than the message has");
    mep_require(conn, piece_count(packet->length, packet->header.tag) <= MAX_PIECES,
                "it asks for too many pieces");
    op->asked += packet->length;
    learn_rail(op, packet, bytes);
    begin_round(op, MEP_BULK_SEND, packet->header.error_bits, packet->offset, packet->length,
                packet->ticket, packet->header.tag);
}

void mep_bulk_ended(struct mep_net_transfer *bulk)
{
    struct mep_op *op = bulk->op;
    bool sending = bulk->kind == MEP_BULK_SEND;
    op->moved += bulk->bytes;
    op->conn->endpoint->needs_polling--;
    mep_net_link_of(op->conn->link)->borrowed_uses -= bulk->is_borrowed;
    if (!is_home(op->conn, own_rail(op, sending, bulk->rail)))
        mep_net_count_stripes(mep_net_link_of(op->conn->link), -1);
    if (bulk->bytes_after)
        begin_round(op, bulk->kind, bulk->is_borrowed ? BORROWED_RAIL : bulk->rail,
                    bulk->data + bulk->bytes - op->data, bulk->bytes_after, bulk->tag,
                    bulk->pieces_before);
    free(bulk);
    if (op->moved < mep_op_accepted(op))
        return;
    if (sending)
        mep_send_end(op);
    else if (op->ticket)
        mep_rendezvous_fin(op);
    else
        mep_rendezvous_end(op);
}

int mep_bulk_retry(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, retry);
    struct mep_net_transfer *bulk = link->refused;
    link->refused = NULL;
    for (struct mep_net_transfer *next; bulk; bulk = next) {
        next = bulk->next;
        post(bulk);
    }
    return 0;
}
