/* Sends that would have been eager, had their receiver not refused credit. The caller holds the
 * endpoint's lock.
 *
 * Their RTS names no address, so a copy of the data can take a send's place until the receiver asks
 * for it. Programs count on a short send to end by itself, and the refusal says how much may be
 * buffered for that. Only a send that the program is looking at is copied: a backlog that it leaves
 * alone uses up nothing. */
#ifndef MEP_P2P_BUFFER_H
#define MEP_P2P_BUFFER_H

#include "engine/endpoint.h"

/* How many quarters of the buffer a send may find in use. So a backlog that is being tested, or
 * that another thread waits for, leaves room for sends that are more pressing. */
enum mep_need { MEP_NEED_TESTED = 2, MEP_NEED_AWAITED, MEP_NEED_BLOCKING };

/* It needs no lock, and the answer only ever changes to false. */
MEP_INLINE bool mep_buffer_is_possible(const struct mep_op *send)
{
    return atomic_load_explicit(&send->buffering, memory_order_relaxed) != MEP_BUFFERING_NEVER;
}

static inline void mep_buffer_set(struct mep_op *send, enum mep_buffering buffering)
{
    atomic_store_explicit(&send->buffering, buffering, memory_order_relaxed);
}

/* Ends a send from a copy if it has been refused, now or later. One that finds the buffer full gets
 * its turn as MEP_NEED_TESTED, so a waiter calls this in each round. */
void mep_buffer_want(struct mep_op *send, enum mep_need need);

/* For send.c: its RTS has left for lack of credit. It may complete before this returns. */
void mep_buffer_note_refused(struct mep_op *send);
/* For send.c: it is leaving in the usual way, or the peer or a cancellation is at work on it. */
void mep_buffer_forbid(struct mep_op *send);

void mep_buffer_drop_all(struct mep_endpoint *endpoint);

#endif
