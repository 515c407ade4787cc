/* How a node comes by its table of the addresses of all ranks' ports 0.
 *
 * A few nodes read them from the launcher. In a larger job it would have to carry every address to
 * every node, so it carries only the leaders', and those pass on the rest over the network. All
 * ranks make the first three calls. */
#ifndef MEP_BOOT_ADDRESSES_H
#define MEP_BOOT_ADDRESSES_H

#include "boot/agree.h"
#include "transport/net/driver.h"

/* After mep_net_start. It settles the NICs, and opens port 0 if that had to wait for them. */
void mep_addresses_exchange(struct mep_network *network, struct mep_bootstrap *bootstrap,
                            const struct mep_net_card *own, const struct mep_summary *all);
/* Once messages can be sent. If it returns true, no rank may send before all have returned, and
 * until then others need this one's polls. */
bool mep_addresses_spread(struct mep_network *network, const struct mep_bootstrap *bootstrap);
/* The table is complete. */
void mep_addresses_seal(const struct mep_network *network);

void mep_addresses_stop(struct mep_network *network);

#endif
