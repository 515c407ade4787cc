/* Which thread gets to own an endpoint, and where the endpoint's memory lies.
 *
 * Ownership only ever makes an endpoint faster for one thread. Right answers never depend on it,
 * so a program that breaks the promise of thread split loses speed and nothing else. */
#ifndef MEP_ENGINE_OWNER_H
#define MEP_ENGINE_OWNER_H

#include "engine/endpoint.h"

void mep_owner_init(struct mep_endpoint *endpoint);
void mep_owner_destroy(struct mep_endpoint *endpoint);

/* The caller holds the lock but does not own it, and is about to use the endpoint. */
void mep_owner_consider(struct mep_endpoint *endpoint);

/* Lets the next user start afresh. The caller does not hold the lock. */
void mep_owner_reset(struct mep_endpoint *endpoint);

/* Has the pages from `start` on follow the owner to its NUMA node. They stay mapped until the
 * endpoint is destroyed. The caller holds the lock. */
void mep_owner_add_memory(struct mep_endpoint *endpoint, void *start, size_t bytes);
/* For memory that takes more than that: `follow` is called, under the lock, after each move. */
void mep_owner_add_follower(struct mep_link *link, struct mep_endpoint *endpoint,
                            void (*follow)(struct mep_link *link));

#endif
