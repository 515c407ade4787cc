/* The transport between nodes, over libfabric. It reaches every peer, so it goes last. */
#ifndef MEP_OFI_H
#define MEP_OFI_H

#include "core/endpoint.h"
#include "ofi/frame.h"

/* Loads libfabric and opens port 0. `job` is the same on all ranks, and `peers` counts those on
 * other nodes. Returns 0 or a negative errno. */
int mep_ofi_start(const char *job, size_t peers, struct mep_address *address,
                  struct mep_problem *problem);

bool mep_ofi_is_started(void);

/* The name of the provider, which all ranks must share. */
const char *mep_ofi_provider(void);

/* Takes over the addresses of all ranks' ports 0, which came from malloc. */
void mep_ofi_meet(struct mep_address *addresses);

/* The job is ending, so peers may close their connections from now on. */
void mep_ofi_expect_departures(void);

/* The number of the port that an endpoint uses, or -1. The caller holds the endpoint's lock. */
int mep_ofi_port_index(const struct mep_endpoint *endpoint);

extern const struct mep_transport mep_ofi_transport;

#endif
