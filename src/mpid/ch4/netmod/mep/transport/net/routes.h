/* The routes from port 0 to the ports 0 of the job's ranks. One is made when it is first needed,
 * and only then does the driver learn that rank's address. Any thread may ask for one. */
#ifndef MEP_NET_ROUTES_H
#define MEP_NET_ROUTES_H

#include "transport/net/driver.h"

typedef void mep_address_fn(const struct mep_network *network, uint32_t peer,
                            struct mep_address *address);

void mep_routes_start(struct mep_network *network, mep_address_fn *look_up);
void mep_routes_stop(struct mep_network *network);
mep_route mep_routes_to(const struct mep_network *network, uint32_t peer);

#endif
