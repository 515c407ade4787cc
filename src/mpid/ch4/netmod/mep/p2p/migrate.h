/* Moves unexpected messages and posted receives to the queues of another endpoint.
 *
 * An eager message just changes hands. A rendezvous has to end on the connection that began it, so
 * its RTS stays tied to that. A receive stays with the endpoint that its caller waits on, and a
 * proxy stands in for it elsewhere. Both take errands, and so some polls of either endpoint. */
#ifndef MEP_P2P_MIGRATE_H
#define MEP_P2P_MIGRATE_H

#include "p2p/message.h"

/* Of one sender's messages in one context, and of the receives that name it: those whose tag passes
 * the test, or all if there is none. */
struct mep_selection {
    uint32_t context;
    int32_t source;
    bool (*has_tag)(const struct mep_selection *selection, int32_t tag);
};

/* Gives the messages rising stamps, older than any from a clock. The caller holds the lock. */
void mep_migrate_number(struct mep_endpoint *endpoint, const struct mep_selection *selection);

/* The caller holds both locks. At `to` the messages end up in the order of their stamps, and before
 * those without one that were there. No receive that waits there may accept them. */
void mep_migrate(struct mep_endpoint *from, struct mep_endpoint *to,
                 const struct mep_selection *selection);

/* For receive.c and rendezvous.c, under the lock of the endpoint that found the case: a receive
 * has claimed a moved RTS, a moved receive is cancelled, and a sender withdraws an RTS that is
 * not in its own endpoint's queue. */
void mep_migrate_receive_at_source(struct mep_op *op, struct mep_message *message);
void mep_migrate_cancel(struct mep_op *op);
void mep_migrate_withdraw(struct mep_conn *conn, uint64_t sender_op);

void mep_migrate_drop_all(struct mep_endpoint *endpoint);

#endif
