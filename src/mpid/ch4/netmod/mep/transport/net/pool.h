/* The ports of a rank. Any thread may call these. */
#ifndef MEP_NET_POOL_H
#define MEP_NET_POOL_H

#include "transport/net/port.h"

/* `peers` is the number of ranks on other nodes. */
void mep_pool_start(struct mep_network *network, size_t peers);
void mep_pool_stop(struct mep_network *network);
/* For how many endpoints there are descriptors. Sharing a port saves few: each endpoint of each
 * peer may still connect to it. */
uint64_t mep_pool_afford(const struct mep_network *network);

/* Opens port 0. Returns 0 or a negative errno. */
int mep_pool_open_first(struct mep_network *network, struct mep_problem *problem);

/* mep_port_inspect for all. */
uint64_t mep_pool_inspect(const struct mep_network *network, uint64_t now);

/* A new port for any other rail or, failing that, the one of its plane with the fewest users. */
struct mep_port *mep_pool_assign(struct mep_network *network, unsigned endpoint, unsigned rail,
                                 unsigned nic);

#endif
