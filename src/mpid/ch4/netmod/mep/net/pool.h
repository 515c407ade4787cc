/* The ports of this process. Any thread may call these. */
#ifndef MEP_NET_POOL_H
#define MEP_NET_POOL_H

#include "net/port.h"

/* Opens port 0. `peers` is the number of ranks on other nodes. Returns 0 or a negative errno. */
int mep_pool_start(size_t peers, struct mep_problem *problem);
void mep_pool_stop(void);

struct mep_port *mep_pool_first(void);

/* A new port for an endpoint other than 0 or, failing that, the one with the fewest users. */
struct mep_port *mep_pool_assign(unsigned endpoint);

#endif
