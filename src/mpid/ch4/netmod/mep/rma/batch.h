/* The batches and packets of an outbox. The caller holds the lock of the window's endpoint. Results
 * are 0, -EAGAIN if the transport has no room, or -EBUSY if an answer has to come first. */
#ifndef MEP_RMA_BATCH_H
#define MEP_RMA_BATCH_H

#include "rma/window.h"

/* Sends the next piece of an access, or adds it to the batch, and moves `*offset` past it. */
int mep_batch_add(struct mep_target *target, const struct mep_rma_access *access, size_t *offset);
/* Sends the batch and the flags, however little that is. */
int mep_batch_send(struct mep_target *target);
/* Whether that is done by the origin, on a node, and needs no answer. */
bool mep_batch_is_delivered(const struct mep_target *target);
void mep_batch_drop(struct mep_target *target);

#endif
