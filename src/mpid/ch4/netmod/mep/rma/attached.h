/* The memory that is attached to a dynamic window. These take the endpoint's lock.
 *
 * A target checks each packet against its own list. An origin that reaches it by CMA sends no
 * packet, so it searches that list, and remembers what it found until the target detaches
 * anything. */
#ifndef MEP_RMA_ATTACHED_H
#define MEP_RMA_ATTACHED_H

#include "rma/access.h"

struct mep_target;
struct mep_window;

struct mep_attached {
    _Atomic uint64_t version; /* odd during a change */
    struct mep_ranges ranges;
};

struct mep_attached_copy {
    uint32_t detachments;
    int error;                /* of CMA */
    struct mep_ranges ranges; /* the part that has been asked for */
};

void mep_window_attach(struct mep_window *window, void *base, size_t bytes);
void mep_window_detach(struct mep_window *window, const void *base);

/* If this process cannot tell, it returns true: the operation then goes to the target's check. */
bool mep_target_may_have_attached(struct mep_target *target, const struct mep_rma_access *access);

#endif
