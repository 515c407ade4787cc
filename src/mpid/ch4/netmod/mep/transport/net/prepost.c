/* Has the driver put a long eager message straight into its receive's buffer.
 *
 * A frame's tag covers its number on the connection and its message's key: see tagged.h. So a
 * buffer that is preposted for a connection's next number gets nothing but the very next frame, and
 * that only if the core would give it to the same receive. A wrong guess only costs time.
 *
 * The guess is the key that followed the last one before, or else that of the oldest receive for
 * the last one's communicator and source. */
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "transport/net/conn.h"
#include "transport/net/tagged.h"
#include <stdlib.h>

enum {
    /* Each is a receive in the driver's list, which it searches from the start. */
    MAX_WATCHED = 32,
    /* In a row. Short messages beside a long receive must not pay for a guess each. */
    MAX_MISSES = 2,
    SCANNED_RECEIVES = 32,
};

static struct mep_net_link *link_of(const struct mep_net_conn *conn)
{
    return mep_net_link_of(conn->base.link);
}

static void unwatch(struct mep_net_conn *conn)
{
    if (!conn->prepost.watched.next)
        return;
    mep_list_remove(&conn->prepost.watched);
    conn->prepost.watched.next = NULL;
    link_of(conn)->watched_count--;
}

static struct mep_net_conn *conn_of(struct mep_list *watched)
{
    return MEP_CONTAINER(watched, struct mep_net_conn, prepost.watched);
}

static struct mep_key *successor_of(struct mep_prepost *prepost, struct mep_key key)
{
    return &prepost->successors[((uint32_t)key.tag + key.context % 61) % MEP_SUCCESSORS];
}

void mep_prepost_learn(struct mep_net_conn *conn, struct mep_key key)
{
    struct mep_net_link *link = link_of(conn);
    struct mep_prepost *prepost = &conn->prepost;
    unwatch(conn);
    /* A stamp never comes again. */
    if (key.source < 0)
        return;
    if (link->watched_count == MAX_WATCHED)
        unwatch(conn_of(link->watched.next));
    mep_list_append(&link->watched, &prepost->watched);
    link->watched_count++;
    link->may_prepost = true;
    for (int i = 0; !prepost->has_keys && i < MEP_SUCCESSORS; i++)
        prepost->successors[i] = key;
    prepost->has_keys = true;
    prepost->last = *successor_of(prepost, prepost->last) = key;
    prepost->misses = 0;
}

/* The receive that would get a message with this key, if the driver can have its buffer. With
 * MEP_ANY_SOURCE, another connection might fill that at the same time. */
static struct mep_op *taker_of(const struct mep_conn *conn, struct mep_key key)
{
    struct mep_entry *entry = mep_queue_find_receive(&conn->endpoint->posted, key);
    struct mep_op *op = entry ? mep_op_of(&entry->link) : NULL;
    return op && op->state == MEP_OP_POSTED && entry->key.source != MEP_ANY_SOURCE && !op->layout &&
                   op->bytes >= conn->gathered_bytes
               ? op
               : NULL;
}

static struct mep_op *guess(struct mep_net_conn *conn, struct mep_key *key)
{
    struct mep_key last = conn->prepost.last;
    struct mep_op *op = taker_of(&conn->base, *key = *successor_of(&conn->prepost, last));
    struct mep_list *end = &conn->base.endpoint->posted.entries, *link = end->next;
    for (int i = 0; !op && i < SCANNED_RECEIVES && link != end; i++, link = link->next) {
        *key = mep_entry_of(link)->key;
        key->tag = key->tag == MEP_ANY_TAG ? last.tag : key->tag;
        if (key->context == last.context && key->source == last.source && key->tag >= 0)
            op = taker_of(&conn->base, *key);
    }
    return op;
}

static void prepost(struct mep_net_conn *conn)
{
    struct mep_key key;
    struct mep_op *op = guess(conn, &key);
    if (!op)
        return;
    const struct mep_endpoint *endpoint = conn->base.endpoint;
    struct mep_frame next = {.key = endpoint->job->key,
                             .sender = conn->base.peer,
                             .sequence = conn->next_expected,
                             .endpoint = endpoint->index};
    size_t room = mep_min(op->bytes, MEP_TAGGED_MESSAGE_BYTES);
    struct mep_net_transfer *frame = mep_alloc(sizeof *frame + MEP_EAGER_HEAD_BYTES);
    *frame = (struct mep_net_transfer){.kind = MEP_PREPOSTED_FRAME,
                                       .peer = conn->base.peer,
                                       .bytes = MEP_EAGER_HEAD_BYTES + room,
                                       .data = op->data,
                                       .bytes_after = room,
                                       .endpoint = endpoint->index,
                                       .tag = mep_frame_tag(&next, key)};
    conn->prepost.port = mep_net_conn_port(conn);
    if (mep_port_post_bulk(conn->prepost.port, frame, MEP_NO_ROUTE)) {
        free(frame);
        return;
    }
    conn->prepost.frame = frame;
    conn->prepost.op = op;
    op->conn = &conn->base;
    op->state = MEP_OP_PREPOSTED;
}

void mep_prepost_all(struct mep_net_link *link)
{
    link->may_prepost = false;
    link->base.endpoint->posted_lengths = 0;
    for (struct mep_list *node = link->watched.next; node != &link->watched; node = node->next) {
        if (!conn_of(node)->prepost.frame)
            prepost(conn_of(node));
    }
}

/* Leaves the receive as if it had never been preposted. Returns whether it is to be cancelled. */
static bool detach(struct mep_net_conn *conn)
{
    struct mep_op *op = conn->prepost.op;
    bool is_cancelled = op->state == MEP_OP_CANCELLING;
    op->state = MEP_OP_POSTED;
    conn->prepost.frame = NULL;
    link_of(conn)->may_prepost = true;
    return is_cancelled;
}

void mep_prepost_recall(struct mep_op *op)
{
    struct mep_net_conn *conn = mep_net_conn_of(op->conn);
    mep_port_cancel(conn->prepost.port, conn->prepost.frame);
    if (op->state == MEP_OP_PREPOSTED)
        detach(conn);
}

void mep_prepost_miss(struct mep_net_conn *conn)
{
    mep_port_cancel(conn->prepost.port, conn->prepost.frame);
    if (++conn->prepost.misses == MAX_MISSES)
        unwatch(conn);
    if (detach(conn))
        mep_receive_cancel(conn->base.endpoint, conn->prepost.op);
}

void mep_prepost_cancelled(struct mep_net_conn *conn, const struct mep_net_transfer *frame)
{
    if (frame == conn->prepost.frame && detach(conn))
        mep_receive_cancel(conn->base.endpoint, conn->prepost.op);
}

void mep_prepost_filled(struct mep_net_conn *conn, const struct mep_net_transfer *frame)
{
    const struct mep_header *packet = (const void *)(frame->frame + 1);
    struct mep_key key = mep_key_of(packet);
    mep_require(&conn->base,
                frame == conn->prepost.frame && frame->frame->kind == MEP_FRAME_PACKET &&
                    packet->kind == MEP_PACKET_EAGER &&
                    frame->tag == mep_frame_tag(frame->frame, key),
                "its frame is not the one that its tag names");
    detach(conn);
    struct mep_op *op = mep_receive_match(&conn->base, key, packet->error_bits,
                                          frame->frame->bytes - MEP_EAGER_HEAD_BYTES);
    MEP_ASSERT(op == conn->prepost.op);
    mep_prepost_learn(conn, key);
    op->done(op);
}
