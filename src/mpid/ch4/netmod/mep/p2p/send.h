/* Everything that leaves an endpoint. What finds no room waits in its connection's queues, and
 * polls send it on. The caller holds the endpoint's lock. */
#ifndef MEP_P2P_SEND_H
#define MEP_P2P_SEND_H

#include "p2p/buffer.h"
#include "p2p/credit.h"

void mep_send_init(struct mep_conn *conn);
void mep_send_set_threshold(struct mep_conn *conn, size_t eager_bytes);

/* Sends what it can of all that waits. Returns how many packets that was. */
int mep_send_flush(struct mep_conn *conn);

/* Sends a packet ahead of the queues. Returns 0 or -EAGAIN. */
int mep_send_now(struct mep_conn *conn, const struct mep_control *packet);

/* Starts a send whose `error_bits` and two flags are set too. It may complete before this returns.
 */
void mep_send(struct mep_endpoint *endpoint, uint32_t peer, struct mep_op *op);

/* Asks that a send which has not completed be cancelled. It completes either way. */
void mep_send_cancel(struct mep_op *op);

void mep_send_control(struct mep_conn *conn, enum mep_packet_kind kind, struct mep_control packet);
/* Sends any packet that fits `packet_bytes`. `head` is copied, and `done` may be NULL. */
void mep_send_packet(struct mep_conn *conn, const void *head, size_t head_bytes, const void *data,
                     size_t bytes, void (*done)(void *argument), void *argument);

/* The send that a packet asks to read from, up to `bytes`. It reports any other as damaged. */
struct mep_op *mep_send_asked_for(struct mep_conn *conn, const struct mep_control *packet,
                                  uint64_t bytes);
/* Completes a rendezvous's send. Its buffer is out of the peer's reach from now on. */
void mep_send_end(struct mep_op *op);

/* For a transport: it has no more use for a part that it has gathered. */
void mep_send_part_left(struct mep_op *op);

/* Handles CTS, FIN and WITHDRAWN. */
void mep_send_answered(struct mep_conn *conn, const struct mep_control *packet);

/* Sends a short standard-mode message at once. If that cannot be done, it returns false and the
 * caller turns to mep_send. With `nonblocking`, it may be held back for a moment: see task.h. */
MEP_INLINE bool mep_send_quick(struct mep_endpoint *endpoint, uint32_t peer, struct mep_key key,
                               const void *data, size_t bytes, bool nonblocking)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    struct mep_conn *conn = endpoint->conns[peer];
    if (MEP_UNLIKELY(!conn || bytes >= conn->quick_bytes || !mep_credit_is_left(conn) ||
                     (nonblocking ? conn->send_soon : conn->send_eager)(
                         conn, key.context, key.source, key.tag, data, bytes)))
        return false;
    mep_credit_spend(conn, bytes);
    endpoint->bytes_sent += bytes;
    return true;
}

#endif
