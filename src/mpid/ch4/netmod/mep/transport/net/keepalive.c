#include "transport/net/keepalive.h"

#include "transport/net/sockets/probe.h"
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* The hosts are probed within this part of the time limit without traffic. */
enum { QUIET_DIVISOR = 8 };

struct mep_watched_host {
    union mep_ip target;
    uint32_t peer; /* the first that we met there */
};

/* Who confines a driver's ports does so for a firewall, which would swallow our probes. */
static bool has_port_range(void)
{
    return getenv("FI_TCP_PORT_LOW_RANGE") || getenv("FI_TCP_PORT_HIGH_RANGE") ||
           getenv("FI_NET_PORT_LOW_RANGE") || getenv("FI_NET_PORT_HIGH_RANGE") ||
           getenv("UCX_TCP_PORT_RANGE");
}

void mep_keepalive_start(struct mep_keepalive *keepalive, const struct mep_network *network,
                         const struct mep_nic *nic, union mep_ip *target)
{
    *keepalive = (struct mep_keepalive){.nic = nic};
    /* Other NICs report a dead link themselves, and may have no use for IP. */
    if (!network->uses_sockets || !nic->ip.any.sa_family || has_port_range() ||
        mep_settings.link_timeout == MEP_AUTO)
        return;
    union mep_ip ip = nic->ip;
    int descriptor = mep_probe_reserve(&ip);
    if (descriptor >= 0) {
        keepalive->target = descriptor + 1;
        *target = ip;
    }
}

void mep_keepalive_stop(struct mep_keepalive *keepalive)
{
    mep_liveness_reset(&keepalive->check);
    if (keepalive->target)
        close(keepalive->target - 1);
    free(keepalive->hosts);
}

static bool is_same_host(const union mep_ip *a, const union mep_ip *b)
{
    return a->any.sa_family == AF_INET ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
                                       : IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

void mep_keepalive_add(struct mep_keepalive *keepalive, uint32_t peer, const union mep_ip *target)
{
    const union mep_ip *own = &keepalive->nic->ip;
    if (!keepalive->target || target->any.sa_family != own->any.sa_family ||
        is_same_host(own, target))
        return;
    for (unsigned i = 0; i < keepalive->host_count; i++) {
        if (is_same_host(&keepalive->hosts[i].target, target))
            return;
    }
    keepalive->hosts =
        mep_realloc(keepalive->hosts, (keepalive->host_count + 1) * sizeof *keepalive->hosts);
    keepalive->hosts[keepalive->host_count++] = (struct mep_watched_host){*target, peer};
}

static _Noreturn void give_up(const struct mep_nic *nic, const struct mep_watched_host *host)
{
    char name[MEP_IP_NAME_BYTES];
    mep_die("the link to rank %u at %s through %s has been dead for %" PRId64
            " s; MEP_LINK_TIMEOUT sets that time",
            host->peer, mep_ip_name(&host->target, name), nic->name, mep_settings.link_timeout);
}

uint64_t mep_keepalive_step(struct mep_keepalive *keepalive, uint64_t now)
{
    if (!keepalive->host_count)
        return MEP_NEVER;
    uint64_t limit_ns = (uint64_t)mep_settings.link_timeout * MEP_SECOND_NS;
    /* Half, since the traffic may have ended just after the last step. That from other hosts does
     * not excuse one that is already in doubt. */
    if (!keepalive->next_ns && !keepalive->check.probed_ns)
        keepalive->next_ns = now + limit_ns / QUIET_DIVISOR / 2;
    if (now < keepalive->next_ns)
        return keepalive->next_ns;

    const struct mep_watched_host *host = &keepalive->hosts[keepalive->turn];
    keepalive->next_ns = now + MEP_LIVENESS_STEP_NS;
    if (mep_liveness_step(&keepalive->check, &keepalive->nic->ip, &host->target, false, now)) {
        if (keepalive->check.silent_ns >= limit_ns)
            give_up(keepalive->nic, host);
    } else if (++keepalive->turn == keepalive->host_count) {
        keepalive->turn = 0;
        keepalive->next_ns = now + limit_ns / QUIET_DIVISOR;
    }
    return keepalive->next_ns;
}
