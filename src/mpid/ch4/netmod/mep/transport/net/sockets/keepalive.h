/* Notices a link that dies under open connections, which TCP would take a quarter of an hour to
 * report to a sender and would never report to a receiver.
 *
 * Each port has a door: a socket that is bound but does not listen. A port that has been idle for a
 * while knocks at one door on each host that it talks to. The kernel there refuses at once, however
 * long its ranks compute, and keeps nothing of it. So only silence is bad news.
 *
 * The port's lock guards its vigil. */
#ifndef MEP_SOCKETS_KEEPALIVE_H
#define MEP_SOCKETS_KEEPALIVE_H

#include "transport/net/network.h"
#include "util/system.h"

struct mep_keepalive {
    unsigned idle_polls;
    unsigned host_count, turn;
    struct mep_watched_host *hosts;
    const struct mep_nic *nic;
    int door, knock;    /* descriptors plus one */
    uint64_t next_ns;   /* of the next step; 0 if something has happened since the last */
    uint64_t probed_ns; /* when `knock` began */
    uint64_t silent_ns; /* how long we have knocked in vain at the host whose turn it is */
};

/* Opens the door and writes where it is, or leaves `door` zeroed if this network has none. */
void mep_keepalive_start(struct mep_keepalive *vigil, const struct mep_network *network,
                         const struct mep_nic *nic, union mep_ip *door);
void mep_keepalive_stop(struct mep_keepalive *vigil);
void mep_keepalive_add(struct mep_keepalive *vigil, uint32_t peer, const union mep_ip *door);

/* Ends the job if a host has been silent for MEP_LINK_TIMEOUT. */
void mep_keepalive_step(struct mep_keepalive *vigil);

static inline void mep_keepalive_note_poll(struct mep_keepalive *vigil, bool idle)
{
    enum { POLLS_PER_STEP = 16 };
    if (!idle)
        vigil->next_ns = 0;
    else if (MEP_UNLIKELY(++vigil->idle_polls % POLLS_PER_STEP == 0 && vigil->host_count))
        mep_keepalive_step(vigil);
}

#endif
