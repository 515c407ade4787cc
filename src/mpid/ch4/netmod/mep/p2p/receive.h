/* Everything that reaches an endpoint: receives from above, packets from below. The caller holds
 * the endpoint's lock. */
#ifndef MEP_P2P_RECEIVE_H
#define MEP_P2P_RECEIVE_H

#include "p2p/message.h"
#include "p2p/stamp.h"

/* Receives a message that has been claimed. It may complete before this returns. */
void mep_receive_message(struct mep_op *op, struct mep_message *message);

/* For a nonblocking call, which must not do a long copy: like the above and mep_receive, but a task
 * fetches the data of a rendezvous. */
void mep_receive_message_lazily(struct mep_op *op, struct mep_message *message);
void mep_receive_lazily(struct mep_endpoint *endpoint, struct mep_op *op, struct mep_key key);

/* Completes the receive as cancelled, now or in a later poll, unless it has found its message. */
void mep_receive_cancel(struct mep_endpoint *endpoint, struct mep_op *op);

/* Takes a preposted receive back from its transport, when no message for it can be on its way
 * there. Returns whether it was being cancelled. */
bool mep_receive_recall(struct mep_op *op);

void mep_packet_dispatch(struct mep_conn *conn, struct mep_header *packet, size_t bytes);

MEP_INLINE void mep_receive_post(struct mep_endpoint *endpoint, struct mep_op *op,
                                 struct mep_key key)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    op->entry.key = key;
    op->state = MEP_OP_POSTED;
    endpoint->posted_lengths |= op->bytes;
    mep_queue_append(&endpoint->posted, &op->entry);
}

void mep_receive_search(struct mep_endpoint *endpoint, struct mep_op *op, struct mep_key key);

/* Starts a receive. It may complete before this returns. */
MEP_INLINE void mep_receive(struct mep_endpoint *endpoint, struct mep_op *op, struct mep_key key)
{
    if (MEP_LIKELY(mep_queue_empty(&endpoint->unexpected)))
        mep_receive_post(endpoint, op, key);
    else
        mep_receive_search(endpoint, op, key);
}

MEP_INLINE void mep_receive_pair(struct mep_op *op, struct mep_key key, uint16_t error_bits,
                                 size_t total)
{
    op->entry.key = key;
    op->total = total;
    op->error_bits = error_bits;
    op->state = MEP_OP_RECEIVING;
}

/* The posted receive that gets a message which has arrived with this key, or NULL. */
MEP_INLINE struct mep_op *mep_receive_match(const struct mep_conn *conn, struct mep_key key,
                                            uint16_t error_bits, size_t total)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    key = mep_stamp_remove(conn, key);
    struct mep_entry *entry = mep_queue_find_receive(&endpoint->posted, key);
    if (!entry)
        return NULL;
    struct mep_op *op = MEP_CONTAINER(entry, struct mep_op, entry);
    if (MEP_UNLIKELY(op->state != MEP_OP_POSTED))
        mep_receive_recall(op);
    mep_queue_remove(&endpoint->posted, entry);
    mep_receive_pair(op, key, error_bits, total);
    return op;
}

MEP_INLINE void mep_eager_arrived(struct mep_conn *conn, struct mep_key key, uint16_t error_bits,
                                  const void *data, size_t bytes)
{
    struct mep_op *op = mep_receive_match(conn, key, error_bits, bytes);
    if (MEP_LIKELY(op)) {
        if (MEP_UNLIKELY(op->layout))
            mep_layout_unpack(op->layout, op->data, 0, data, mep_min(bytes, op->bytes));
        else
            mep_copy(op->data, data, mep_min(bytes, op->bytes));
        op->done(op);
    } else {
        mep_message_fill(mep_message_keep(conn, key, error_bits, bytes, bytes), data, bytes);
    }
}

MEP_INLINE struct mep_key mep_key_of(const struct mep_header *header)
{
    return (struct mep_key){header->context, header->source, header->tag};
}

/* Transports call this for each packet, which is theirs again when it returns. */
MEP_INLINE void mep_packet_arrived(struct mep_conn *conn, struct mep_header *packet, size_t bytes)
{
    if (MEP_LIKELY(packet->kind == MEP_PACKET_EAGER))
        mep_eager_arrived(conn, mep_key_of(packet), packet->error_bits, packet + 1,
                          bytes - sizeof *packet);
    else
        mep_packet_dispatch(conn, packet, bytes);
}

/* Adds the next part of its message to a receive, dropping what does not fit. */
void mep_receive_fill(struct mep_op *op, const void *data, size_t bytes);

#endif
