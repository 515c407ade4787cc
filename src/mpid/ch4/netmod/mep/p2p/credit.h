/* Flow control: how far a sender may run ahead of its receiver. The caller holds the endpoint's
 * lock.
 *
 * A message costs its sender credit for what the receiver may have to keep of it. A connection
 * starts with two grants. As the sender begins on its last one it asks for another, and the
 * receiver answers at once: with a grant, or past MEP_UNRECEIVED_LIMIT with a refusal. A sender
 * that runs out waits for that answer alone. If refused it goes on with an RTS for each message, so
 * a receive can always reach any of them, and buffer.h keeps its short sends from blocking.
 *
 * So a receiver counts nothing per message. And since credit is only sent as an answer, and only
 * asked for ahead of a message, neither packet can be left over for a process that has exited. */
#ifndef MEP_P2P_CREDIT_H
#define MEP_P2P_CREDIT_H

#include "engine/endpoint.h"

enum {
    /* One is spent while the answer travels, so it should outlast a round trip. Many senders share
     * the limit, and get less. */
    MEP_MAX_GRANT_BYTES = 2 << 20,
    MEP_MIN_GRANT_BYTES = 128 << 10,
    /* What a refused sender may buffer. */
    MEP_MAX_BUFFER_BYTES = 16 << 20,
    MEP_MIN_BUFFER_BYTES = 512 << 10,
    /* Roughly what a receiver keeps of a message besides its data. */
    MEP_ENVELOPE_BYTES = 128,
};

void mep_credit_init(struct mep_conn *conn);

MEP_INLINE bool mep_credit_is_left(const struct mep_conn *conn)
{
    return conn->credit_bytes > 0;
}

/* The last message of a grant may run over. */
MEP_INLINE void mep_credit_spend(struct mep_conn *conn, size_t bytes)
{
    conn->credit_bytes -= (ptrdiff_t)(bytes + MEP_ENVELOPE_BYTES);
}

/* Comes before each message, and asks for credit if that is due. Returns false if the message has
 * to wait for the answer. */
bool mep_credit_admit(struct mep_conn *conn);

/* The two packets. A request leaves an answer due. */
void mep_credit_requested(struct mep_conn *conn);
void mep_credit_answered(struct mep_conn *conn, const struct mep_control *packet);

/* Sends the answer that is due, ahead of the queues: a flood of our own may wait in them. Returns 0
 * or -EAGAIN. */
int mep_credit_answer(struct mep_conn *conn);

#endif
