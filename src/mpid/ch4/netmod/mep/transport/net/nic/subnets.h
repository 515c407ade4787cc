/* Which IP subnets join all the hosts. A host has others too: for its containers, its management
 * controller, or a cable that leads nowhere. */
#ifndef MEP_NIC_SUBNETS_H
#define MEP_NIC_SUBNETS_H

#include "boot/bootstrap.h"
#include "transport/net/net.h"

/* All ranks call this. Each host probes the next host on each of rank 0's subnets. It leaves in
 * the rails the fastest of those on which all were answered or, if there is none, each rank's
 * first. */
void mep_subnets_agree(struct mep_network *network, struct mep_bootstrap *bootstrap);

#endif
