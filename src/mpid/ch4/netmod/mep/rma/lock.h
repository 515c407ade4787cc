/* The lock on one rank's part of a window. It lies in the rank's seat, where those of its node take
 * it themselves, and the rank takes it for all others. Any thread may call these.
 *
 * Claims are granted in the order of their tickets. One of MPI_Win_lock_all has none, and passes a
 * waiting exclusive claim after a while: its origins reach their targets in any order, and could
 * otherwise each wait behind a claim that waits for the other. test/model/window-lock.pml is the
 * model of this. */
#ifndef MEP_RMA_LOCK_H
#define MEP_RMA_LOCK_H

#include "rma/format.h"

struct mep_rma_claim {
    enum mep_lock_kind kind;
    union {
        uint64_t ticket;
        uint64_t since_ns; /* MEP_LOCK_ALL: when it first gave way, or 0 */
    };
};

/* A claim cannot be withdrawn. */
struct mep_rma_claim mep_claim_make(struct mep_rma_seat *seat, enum mep_lock_kind kind);
/* Returns true once: the lock is then held. */
bool mep_claim_try(struct mep_rma_seat *seat, struct mep_rma_claim *claim);
/* Returns whether a waiter sleeps, and is to be woken. */
bool mep_claim_release(struct mep_rma_seat *seat, enum mep_lock_kind kind);

#endif
