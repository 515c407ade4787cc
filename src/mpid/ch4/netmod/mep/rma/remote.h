/* Windows over the driver's RMA. The caller holds the lock of the window's endpoint. */
#ifndef MEP_RMA_REMOTE_H
#define MEP_RMA_REMOTE_H

#include "rma/window.h"

/* The driver may have no RMA, or refuse the memory. Packets then serve the rank's part. */
void mep_remote_register(struct mep_window *window);
void mep_remote_deregister(struct mep_window *window);
void mep_remote_forget(struct mep_target *target);

/* A NIC's atomics are not atomic with a CPU's. So a window may use them only if all accumulates on
 * integers of 4 and 8 bytes do, even a rank's on its own part. They go one at a time to each
 * target, which keeps their order. This tells whether the rank and its part allow that. */
bool mep_remote_has_atomics(struct mep_window *window);

/* MEP_BY_EITHER means that it is for the NIC, once the target's card, a route and the lock are
 * there. */
enum mep_way mep_remote_choose(struct mep_target *target, const struct mep_rma_access *access);
/* Starts transfers for the rest of an operation. Each ends at both sides, and then in
 * mep_outbox_transfer_ended. Returns 0, -EAGAIN, or -EBUSY if one has to end first. If the buffer
 * cannot be registered, the operation's way changes for the next attempt. */
int mep_remote_post(struct mep_rma_op *op);
/* Whether the transfer has a copy of the operand, which is then free at once. */
bool mep_remote_copies(const struct mep_rma_access *access);

#endif
