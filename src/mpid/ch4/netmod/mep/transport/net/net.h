/* The transport between nodes, over libfabric or UCX. It reaches every peer, so it goes last. */
#ifndef MEP_NET_H
#define MEP_NET_H

#include "engine/endpoint.h"
#include "transport/net/driver.h"

struct mep_rank_map;

/* Starts a driver and finds the NICs, as mepinfo does. Returns NULL on failure. */
struct mep_network *mep_net_load(struct mep_job *job, const struct mep_driver *driver,
                                 const char *name, struct mep_problem *problem);
/* Also stops whatever has been started on it. */
void mep_net_unload(struct mep_network *network);

/* Starts the driver that the settings name. `name` is the same on all ranks, and `peers` counts
 * those on other nodes. If they are all `here`, on this host, no socket listens to others. Returns
 * 0 or a negative number. */
int mep_net_start(struct mep_job *job, const char *name, size_t peers, bool here,
                  struct mep_net_card *card, struct mep_problem *problem);
/* All ranks call this once boot/addresses.h has completed its table. It ends the job if the NICs do
 * not reach each other. If it returns true, others need this rank's polls until all
 * have returned. */
bool mep_net_check_connectivity(struct mep_job *job, const struct mep_rank_map *nodes);

/* In the place of all that, without the other ranks. It reaches only other jobs, unless
 * mep_routes_start follows. */
int mep_net_start_alone(struct mep_job *job, const char *name, size_t peers, bool here,
                        struct mep_problem *problem);

bool mep_net_is_started(const struct mep_job *job);
/* The NICs in use, with commas between them, and that of port 0 first. */
void mep_net_nic_names(const struct mep_network *network, char *text, size_t room);

/* The job is ending, so peers may close their connections from now on. */
void mep_net_expect_departures(struct mep_job *job);

/* The number of the port that an endpoint uses, or -1. The caller holds the endpoint's lock. */
int mep_net_port_index(const struct mep_endpoint *endpoint);

extern const struct mep_transport mep_net_transport;

#endif
