/* How far a sender may run ahead of its receiver. The caller holds the endpoint's lock.
 *
 * A PAUSE can be late by all that a transport buffers, which for one socket may be 36 MiB. So a
 * sender begins each stretch of its messages with an INQUIRY, but not before the last one has been
 * answered: it cannot miss a pause by more than two stretches. To hear of one sooner, it takes a
 * stretch in allowances, and polls between them. */
#ifndef MEP_P2P_ALLOWANCE_H
#define MEP_P2P_ALLOWANCE_H

#include "transport/transport.h"

/* One is sent while the answer travels, so it must outlast a round trip on any network. */
enum { MEP_STRETCH_BYTES = 2 << 20 };

void mep_allowance_init(struct mep_conn *conn);

/* After a poll. It gives nothing once the stretch is used up. */
void mep_allowance_renew(struct mep_conn *conn);

/* Whether the next message waits for nothing but an INQUIRY. */
static inline bool mep_allowance_needs_inquiry(const struct mep_conn *conn)
{
    return conn->allowance_bytes + conn->stretch_bytes <= 0 && !conn->inquiring;
}

void mep_allowance_note_inquiry(struct mep_conn *conn);
void mep_allowance_note_answer(struct mep_conn *conn);

/* Roughly what the receiver may have to keep of a message that brings `bytes` of data. */
MEP_INLINE void mep_allowance_charge(struct mep_conn *conn, size_t bytes)
{
    enum { ENVELOPE_BYTES = 128 };
    conn->allowance_bytes -= (ptrdiff_t)(bytes + ENVELOPE_BYTES);
}

#endif
