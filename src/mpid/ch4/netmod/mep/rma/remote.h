/* Windows over the driver's RMA. The caller holds the lock of the window's endpoint. */
#ifndef MEP_RMA_REMOTE_H
#define MEP_RMA_REMOTE_H

#include "engine/endpoint.h"
#include "transport/net/port.h"

/* Returns false if the driver has no RMA or refuses the memory. */
bool mep_remote_register(struct mep_endpoint *endpoint, void *start, size_t bytes,
                         struct mep_registration *memory);
void mep_remote_deregister(struct mep_endpoint *endpoint, struct mep_registration *memory);

/* Whether the keys of peers' memory are made from rkeys, in this process. */
static inline bool mep_remote_has_rkeys(const struct mep_job *job)
{
    const struct mep_network *network = job->network;
    return network && network->rma_for_windows && network->driver->make_key;
}

/* Returns the key, or 0 if there is none to be had now. */
uint64_t mep_remote_make_key(struct mep_endpoint *endpoint, uint32_t peer,
                             const struct mep_rkey *rkey);
void mep_remote_drop_key(struct mep_endpoint *endpoint, uint64_t key);

/* Starts a read or a write at a peer on another node, and counts it in `pending` until it has ended
 * at both ends. Returns false, and does nothing, if that cannot be done now. */
bool mep_remote_access(struct mep_endpoint *endpoint, uint32_t peer, bool writing, void *data,
                       size_t bytes, uint64_t address, uint64_t key, atomic_uint *pending);

#endif
