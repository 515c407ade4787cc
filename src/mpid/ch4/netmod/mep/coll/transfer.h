/* The messages of a request, which go straight to the protocols. The caller holds the lock. */
#ifndef MEP_COLL_TRANSFER_H
#define MEP_COLL_TRANSFER_H

#include "coll/request.h"

/* Starts a send or receive. With `lazily`, it leaves long copies to a task. */
void mep_transfer_start(struct mep_coll_request *request, const struct mep_step *step, bool lazily);

/* For the report of MEP_TIMEOUT: a rank that the slot is waiting for, as the user numbers it, or
 * MEP_ANY_SOURCE. */
int mep_transfers_awaited(const struct mep_coll_request *request, unsigned slot);

size_t mep_transfers_bytes(const struct mep_coll_request *request);
void mep_transfers_destroy(struct mep_coll_request *request);

/* request.c: a slot's last message has ended. */
void mep_coll_request_wake(struct mep_coll_request *request);

#endif
