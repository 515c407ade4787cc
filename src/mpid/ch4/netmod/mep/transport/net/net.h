/* The transport between nodes, over libfabric or UCX. It reaches every peer, so it goes last. */
#ifndef MEP_NET_H
#define MEP_NET_H

#include "engine/endpoint.h"
#include "transport/net/driver.h"

/* Returns the `bytes` of every rank, one after the other, in memory from malloc. */
typedef void *mep_gather_fn(const void *own, size_t bytes);

/* Starts a driver and finds the NICs, as mepinfo does. The driver's `stop` undoes it. */
int mep_net_load(const struct mep_driver *driver, const char *job, struct mep_problem *problem);

/* Starts the driver that the settings name. `job` is the same on all ranks, and `peers` counts
 * those on other nodes. If they are all `here`, on this host, no socket listens to others. Returns
 * 0 or a negative number. */
int mep_net_start(const char *job, size_t peers, bool here, struct mep_net_card *card,
                  struct mep_problem *problem);
/* All ranks call this next, with all their cards. */
void mep_net_meet(const struct mep_net_card cards[], mep_gather_fn *gather);
/* And this once messages can be sent, with the node of each rank. It ends the job if the NICs do
 * not reach each other. If it returns true, others need this rank's polls until all
 * have returned. */
bool mep_net_check_connectivity(const int nodes[]);

/* In the place of those three, without the other ranks. It reaches only other jobs, unless the
 * second call follows, with a way to get a rank's address when that is first needed. */
int mep_net_start_alone(const char *job, size_t peers, bool here, struct mep_problem *problem);
void mep_net_meet_on_demand(void (*fetch)(uint32_t peer, struct mep_address *address));

bool mep_net_is_started(void);
/* The NICs in use, with commas between them, and that of port 0 first. */
void mep_net_nic_names(char *text, size_t room);

/* The job is ending, so peers may close their connections from now on. */
void mep_net_expect_departures(void);

/* The number of the port that an endpoint uses, or -1. The caller holds the endpoint's lock. */
int mep_net_port_index(const struct mep_endpoint *endpoint);

extern const struct mep_transport mep_net_transport;

#endif
