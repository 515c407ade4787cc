/* The sender registers one stripe on each of its rails, and puts the keys into its RTS. The
 * receiver reads the stripes and answers with a FIN, so the sender has nothing to do in between.
 * Whichever side cannot register its buffer has the message copied through packets. */
#include "transport/net/read.h"

#include "p2p/damage.h"
#include "p2p/rendezvous.h"
#include "transport/net/bulk.h"
#include "transport/net/memory/registry.h"
#include "util/trace.h"
#include <errno.h>
#include <search.h>
#include <stdlib.h>

/* A send's `registration`. */
struct source {
    unsigned count;
    unsigned telling; /* the set of rails whose addresses are among the keys */
    size_t keys_bytes;
    char *keys;
    struct {
        struct mep_mr *mr;
        unsigned rail;
    } stripes[];
};

/* What came with an RTS, until its message is fetched. */
struct keys {
    uint64_t sender_op;
    size_t bytes;
    char stripes[];
};

static size_t stripe_length(const struct mep_stripe *stripe)
{
    return sizeof *stripe + mep_round_up(stripe->rkey_bytes, 8) +
           mep_round_up(stripe->address_bytes, 8);
}

/* A read in software is not worth registering every buffer for, as on the first efa NICs. */
static bool reads(const struct mep_network *network)
{
    return network->rma_for_messages || (network->rma_for_windows && !network->registers_locally);
}

/* Our polls then serve the reads, and do not report them. */
static bool is_emulated(const struct mep_network *network)
{
    return reads(network) && !network->rma_for_messages;
}

/* Returns false if the RTS has no room for it. */
static bool describe(struct mep_op *op, struct mep_rail_part cut, const struct mep_mr *mr)
{
    struct source *source = op->registration;
    const struct mep_address *address = mep_port_address(mr->port);
    const struct mep_rkey *rkey = &mr->memory.rkey;
    bool tells = mep_bulk_is_apart(op->conn, cut.rail) &&
                 !(mep_net_conn_of(op->conn)->rails_told[0] & 1U << cut.rail);
    struct mep_stripe stripe = {.bytes = cut.bytes,
                                .address = mep_mr_address(mr, op->data + cut.offset),
                                .key = mr->memory.key,
                                .rail = cut.rail,
                                .rkey_bytes =
                                    mep_net_of(op->conn)->driver->make_key ? sizeof rkey->bytes : 0,
                                .address_bytes = tells ? mep_address_bytes(address) : 0};
    while (stripe.rkey_bytes && !rkey->bytes[stripe.rkey_bytes - 1])
        stripe.rkey_bytes--;
    size_t before = source->keys_bytes, length = stripe_length(&stripe);
    if (sizeof(struct mep_control) + before + length > op->conn->packet_bytes)
        return false;
    source->keys = mep_realloc(source->keys, source->keys_bytes += length);
    char *after = mempcpy(memset(source->keys + before, 0, length), &stripe, sizeof stripe);
    memcpy(after, rkey->bytes, stripe.rkey_bytes);
    memcpy(after + mep_round_up(stripe.rkey_bytes, 8), address, stripe.address_bytes);
    source->telling |= tells ? 1U << cut.rail : 0;
    return true;
}

static void release_source(struct mep_op *op)
{
    struct source *source = op->registration;
    for (unsigned n = 0; n < source->count; n++) {
        mep_mr_release(source->stripes[n].mr);
        mep_bulk_count_uses(op->conn, source->stripes[n].rail, -1);
    }
    op->conn->endpoint->needs_polling -= is_emulated(mep_net_of(op->conn));
    free(source->keys);
    free(source);
    op->registration = NULL;
}

/* Returns 0, -ENOMEM if a registration fails, or -EMSGSIZE if the keys are too long. */
static int register_stripes(struct mep_op *op, bool may_stripe)
{
    struct mep_network *network = mep_net_of(op->conn);
    struct mep_rail_part cuts[MEP_MAX_RAILS];
    unsigned count = mep_bulk_cut(op->conn, op->bytes, may_stripe, cuts);
    struct source *source = mep_alloc(sizeof *source + count * sizeof *source->stripes);
    *source = (struct source){0};
    op->registration = source;
    op->conn->endpoint->needs_polling += is_emulated(network);
    int error = 0;
    for (unsigned n = 0; n < count && !error; n++) {
        struct mep_mr **mr = &source->stripes[source->count++].mr;
        mep_bulk_count_uses(op->conn, source->stripes[n].rail = cuts[n].rail, 1);
        /* Without RMA, this shows that the data can be sent when the receiver asks for it. */
        if (!mep_mr_acquire(network, mep_bulk_port(op->conn, cuts[n].rail),
                            op->data + cuts[n].offset, cuts[n].bytes,
                            reads(network) ? MEP_MR_REMOTE_READ : MEP_MR_SOURCE, mr))
            error = -ENOMEM;
        else if (reads(network) && !describe(op, cuts[n], *mr))
            error = -EMSGSIZE;
    }
    if (error)
        release_source(op);
    return error;
}

bool mep_read_register(struct mep_op *op)
{
    const struct mep_network *network = mep_net_of(op->conn);
    /* An RTS that has found no room comes here again. */
    if (op->missing)
        return false;
    if (op->registration || !(reads(network) || network->pins_memory || network->hides_cache))
        return true;
    int error = register_stripes(op, reads(network));
    if (error == -EMSGSIZE)
        error = register_stripes(op, false);
    if (error)
        MEP_TRACE(MEP_TRACE_PROTOCOL, "%zu bytes for rank %u are copied: they are not registered",
                  op->bytes, op->conn->peer);
    op->missing = error ? op->bytes : 0;
    return !error;
}

const void *mep_read_keys(const struct mep_op *op, size_t *bytes)
{
    const struct source *source = op->registration;
    *bytes = source->keys_bytes;
    return source->keys;
}

void mep_read_deregister(struct mep_op *op)
{
    /* Only an answer shows that the RTS has left. */
    if (op->state != MEP_OP_CANCELLED)
        mep_net_conn_of(op->conn)->rails_told[0] |= ((struct source *)op->registration)->telling;
    release_source(op);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static const struct mep_stripe *stripe_at(const struct keys *keys, size_t place)
{
    return (const void *)(keys->stripes + place);
}

void mep_read_keep_keys(struct mep_conn *conn, const struct mep_control *rts, size_t bytes)
{
    struct keys *keys = mep_alloc(sizeof *keys + bytes);
    *keys = (struct keys){rts->sender_op, bytes};
    memcpy(keys->stripes, rts + 1, bytes);
    struct keys **node = tsearch(keys, &mep_net_conn_of(conn)->keys, compare_keys);
    if (!node)
        mep_die("out of memory for the keys of a message");
    mep_require(conn, *node == keys, "its RTS has come before");
    uint64_t left = rts->bytes;
    for (size_t place = 0, count = 0; place < bytes; count++) {
        const struct mep_stripe *stripe = stripe_at(keys, place);
        mep_require(conn, bytes - place >= sizeof *stripe && bytes - place >= stripe_length(stripe),
                    "it is cut short");
        mep_require(conn, count < MEP_MAX_RAILS && stripe->bytes && stripe->bytes <= left,
                    "its stripes are not its message");
        mep_require(conn, stripe->rkey_bytes <= sizeof(struct mep_rkey),
                    "it has a key that cannot be");
        mep_bulk_learn_rail(conn, stripe->rail, mep_bulk_facing(conn, stripe->rail), false,
                            (const char *)(stripe + 1) + mep_round_up(stripe->rkey_bytes, 8),
                            stripe->address_bytes);
        left -= stripe->bytes;
        place += stripe_length(stripe);
    }
    mep_require(conn, !left, "its stripes are not its message");
}

/* Returns NULL if the RTS had none. */
static struct keys *take_keys(struct mep_conn *conn, uint64_t sender_op)
{
    void **tree = &mep_net_conn_of(conn)->keys;
    struct keys **node = tfind(&sender_op, tree, compare_keys), *keys = node ? *node : NULL;
    if (keys)
        tdelete(keys, tree, compare_keys);
    return keys;
}

void mep_read_forget_keys(struct mep_conn *conn, uint64_t sender_op)
{
    free(take_keys(conn, sender_op));
}

void mep_read_forget_all(struct mep_net_conn *conn)
{
    tdestroy(conn->keys, free);
}

/* With such a driver the transfer is followed by its rkey, and its tag is 0 until a key is made. */
static bool make_key(struct mep_net_transfer *read, struct mep_port *port, mep_route to)
{
    const struct mep_conn *conn = read->op->conn;
    const struct mep_network *network = mep_net_of(conn);
    if (!network->driver->make_key || read->tag)
        return true;
    int error = mep_port_make_key(port, to, (const void *)read->frame, &read->tag);
    if (error && error != -EAGAIN)
        mep_port_fail(port, conn->peer, error);
    return !error;
}

void mep_read_post(struct mep_net_transfer *read)
{
    struct mep_conn *conn = read->op->conn;
    struct mep_port *port = mep_bulk_port(conn, mep_bulk_facing(conn, read->rail));
    mep_route to = mep_bulk_route(conn, read->rail, false);
    bool refused =
        to == MEP_NO_ROUTE || !make_key(read, port, to) || mep_port_post_bulk(port, read, to);
    if (to != MEP_NO_ROUTE)
        mep_refusal_note(mep_net_conn_of(conn), refused, port, to);
    if (refused)
        mep_bulk_defer(read);
}

/* A stripe above the driver's limit takes several rounds. */
static void begin_round(struct mep_net_transfer *read)
{
    read->data += read->bytes;
    read->remote_address += read->bytes;
    read->bytes = mep_min(read->bytes_after, mep_net_of(read->op->conn)->largest_transfer);
    read->bytes_after -= read->bytes;
    read->was_refused = false;
    memset(read->scratch, 0, sizeof read->scratch);
    mep_read_post(read);
}

static void round_ended(struct mep_net_transfer *read)
{
    struct mep_op *op = read->op;
    op->moved += read->bytes;
    if (read->bytes_after) {
        begin_round(read);
        return;
    }
    unsigned rail = mep_bulk_facing(op->conn, read->rail);
    if (mep_net_of(op->conn)->driver->make_key)
        mep_port_drop_key(mep_bulk_port(op->conn, rail), read->tag);
    mep_mr_release(read->mr);
    mep_bulk_count_uses(op->conn, rail, -1);
    op->conn->endpoint->needs_polling--;
    free(read);
    if (op->moved == mep_op_accepted(op))
        mep_rendezvous_fin(op);
}

/* Returns NULL if the buffer cannot be registered. */
static struct mep_net_transfer *new_read(struct mep_op *op, const struct mep_stripe *stripe,
                                         size_t offset)
{
    struct mep_conn *conn = op->conn;
    size_t bytes = mep_min(stripe->bytes, mep_op_accepted(op) - offset);
    struct mep_port *port = mep_bulk_port(conn, mep_bulk_facing(conn, stripe->rail));
    struct mep_mr *mr;
    if (!mep_bulk_acquire(op, port, (struct mep_rail_part){stripe->rail, offset, bytes},
                          MEP_MR_DESTINATION, &mr))
        return NULL;
    struct mep_net_transfer *read = mep_alloc(sizeof *read + sizeof(struct mep_rkey));
    *read = (struct mep_net_transfer){.kind = MEP_BULK_READ,
                                      .peer = conn->peer,
                                      .ended = round_ended,
                                      .op = op,
                                      .mr = mr,
                                      .data = op->data + offset,
                                      .bytes_after = bytes,
                                      .endpoint = conn->endpoint->index,
                                      .rail = stripe->rail,
                                      /* Such a driver would follow a number as an address. */
                                      .tag = mep_net_of(conn)->driver->make_key ? 0 : stripe->key,
                                      .remote_address = stripe->address};
    memcpy(memset(read->frame, 0, sizeof(struct mep_rkey)), stripe + 1, stripe->rkey_bytes);
    return read;
}

static void read_stripes(struct mep_op *op, const struct keys *keys)
{
    struct mep_net_transfer *all[MEP_MAX_RAILS];
    unsigned count = 0;
    for (size_t place = 0, offset = 0; offset < mep_op_accepted(op); count++) {
        const struct mep_stripe *stripe = stripe_at(keys, place);
        if (!(all[count] = new_read(op, stripe, offset))) {
            while (count--) {
                mep_mr_release(all[count]->mr);
                free(all[count]);
            }
            mep_bulk_copy(op);
            return;
        }
        offset += stripe->bytes;
        place += stripe_length(stripe);
    }
    MEP_TRACE(MEP_TRACE_PROTOCOL, "%zu bytes from rank %u are read by RMA, on %u rail%s",
              mep_op_accepted(op), op->conn->peer, count, count == 1 ? "" : "s");
    op->conn->endpoint->needs_polling += count;
    for (unsigned n = 0; n < count; n++) {
        mep_bulk_count_uses(op->conn, mep_bulk_facing(op->conn, all[n]->rail), 1);
        begin_round(all[n]);
    }
}

/* Only our home is known to reach the GPU's memory, and an older UCX reads only into the host's. */
static bool suits_gpu(const struct mep_op *op, const struct keys *keys)
{
    return !mep_bulk_gpu_rail(op) && stripe_at(keys, 0)->bytes >= mep_op_accepted(op) &&
           !mep_net_of(op->conn)->driver->make_key;
}

bool mep_read_fetch(struct mep_op *op)
{
    struct keys *keys = take_keys(op->conn, op->peer_op);
    /* Another job may have other settings. */
    bool can = keys && reads(mep_net_of(op->conn)) && (!mep_op_device(op) || suits_gpu(op, keys));
    if (can)
        read_stripes(op, keys);
    free(keys);
    return can;
}
