/* libfabric itself: loaded only when a job needs it, since that takes a third of a second. */
#ifndef MEP_OFI_FABRIC_H
#define MEP_OFI_FABRIC_H

#include "transport/net/driver.h"
#include "transport/net/ofi/providers.h"

/* These are the driver's. */
int mep_fabric_start(struct mep_network *network, const char *name, struct mep_problem *problem);
void mep_fabric_stop(struct mep_network *network);
const char *mep_fabric_strerror(int error);
/* What to add to the message when an endpoint does not open. */
const char *mep_fabric_advice(void);

/* memory.c: states how the provider treats memory. */
void mep_fabric_describe_memory(struct mep_network *network, const struct fi_info *offer);

/* What the provider offers on a NIC. */
struct fi_info *mep_fabric_offer(unsigned nic);
/* Before each endpoint is opened, by one thread at a time. The first call opens the fabric. */
int mep_fabric_open(unsigned nic, struct fid_fabric **fabric);

#endif
