/* How a collective waits: as any blocking call does, so that all else makes progress meanwhile. */
#ifndef MEP_COLL_WAITER_H
#define MEP_COLL_WAITER_H

#include "engine/wait.h"

struct mep_waiter {
    struct mep_endpoint *endpoint; /* the communicator's */
    /* One round. It returns an error of other work, which must not cut the collective short. */
    int (*round)(struct mep_wait *wait, uint64_t endpoints);
    int error;  /* the first of those */
    void *comm; /* for the report of MEP_TIMEOUT */
};

static inline void mep_waiter_round(struct mep_waiter *waiter, struct mep_wait *wait)
{
    int error = waiter->round(wait, mep_endpoint_bit(waiter->endpoint->index));
    waiter->error = waiter->error ? waiter->error : error;
}

#endif
