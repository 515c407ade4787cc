/* Windows over the provider's RMA. The caller holds the lock of the window's endpoint. */
#ifndef MEP_OFI_REMOTE_H
#define MEP_OFI_REMOTE_H

#include "core/endpoint.h"
#include "ofi/port.h"

/* Returns false if the provider has no RMA or refuses the memory. */
bool mep_remote_expose(struct mep_endpoint *endpoint, void *start, size_t bytes,
                       struct mep_exposure *exposure);
void mep_remote_conceal(struct mep_endpoint *endpoint, struct mep_exposure *exposure);

/* Starts a read or a write at a peer on another node, and counts it in `pending` until it has ended
 * at both ends. Returns false, and does nothing, if that cannot be done now. */
bool mep_remote_access(struct mep_endpoint *endpoint, uint32_t peer, bool writing, void *data,
                       size_t bytes, uint64_t address, uint64_t key, atomic_uint *pending);

#endif
