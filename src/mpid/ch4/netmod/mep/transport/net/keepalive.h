/* Notices a link that dies under open connections, which TCP would take a quarter of an hour to
 * report to a sender and would never report to a receiver.
 *
 * Each port has a probe target: a socket that is bound but does not listen. A port that has been
 * idle for a while probes one target on each host that it talks to. The kernel there refuses at
 * once, and keeps nothing of it. So only silence is bad news. The port's lock guards this. */
#ifndef MEP_NET_KEEPALIVE_H
#define MEP_NET_KEEPALIVE_H

#include "transport/net/network.h"
#include "transport/net/sockets/liveness.h"

struct mep_keepalive {
    const struct mep_nic *nic;
    int target; /* a descriptor plus one */
    unsigned host_count, turn;
    struct mep_watched_host *hosts;
    struct mep_liveness check; /* of the host whose turn it is */
    uint64_t next_ns;          /* of the next step; 0 if the port has had traffic since the last */
};

/* Opens the probe target and writes where it is, or leaves that zeroed if the network has none. */
void mep_keepalive_start(struct mep_keepalive *keepalive, const struct mep_network *network,
                         const struct mep_nic *nic, union mep_ip *target);
void mep_keepalive_stop(struct mep_keepalive *keepalive);
void mep_keepalive_add(struct mep_keepalive *keepalive, uint32_t peer, const union mep_ip *target);

/* Ends the job if a host has been silent for MEP_LINK_TIMEOUT. Returns when to call again. */
uint64_t mep_keepalive_step(struct mep_keepalive *keepalive, uint64_t now);

static inline void mep_keepalive_note_traffic(struct mep_keepalive *keepalive)
{
    keepalive->next_ns = 0;
}

#endif
