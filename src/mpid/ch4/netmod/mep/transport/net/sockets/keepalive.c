#include "transport/net/sockets/keepalive.h"

#include "transport/net/driver.h"
#include "transport/net/sockets/probe.h"
#include "util/settings.h"
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The hosts are tried after this part of the time limit without traffic, at this pace. */
    QUIET_DIVISOR = 8,
    STEP_NS = 50000000,
    /* A knock stands for no more than this, however long the rank was away before it looked. */
    MAX_PROBE_S = 4,
};

struct mep_watched_host {
    union mep_ip door;
    uint32_t peer; /* the first that we met there */
};

/* Who confines a driver's ports does so for a firewall, which would swallow our knocks. */
static bool has_port_range(void)
{
    return getenv("FI_TCP_PORT_LOW_RANGE") || getenv("FI_TCP_PORT_HIGH_RANGE") ||
           getenv("FI_NET_PORT_LOW_RANGE") || getenv("FI_NET_PORT_HIGH_RANGE") ||
           getenv("UCX_TCP_PORT_RANGE");
}

void mep_keepalive_start(struct mep_keepalive *vigil, const struct mep_network *network,
                         const struct mep_nic *nic, union mep_ip *door)
{
    *vigil = (struct mep_keepalive){.nic = nic};
    /* Other NICs report a dead link themselves, and may have no use for IP. */
    if (!network->uses_sockets || !nic->ip.any.sa_family || has_port_range() ||
        mep_settings.link_timeout == MEP_AUTO)
        return;
    union mep_ip ip = nic->ip;
    int descriptor = mep_probe_reserve(&ip);
    if (descriptor >= 0) {
        vigil->door = descriptor + 1;
        *door = ip;
    }
}

static void end_probe(struct mep_keepalive *vigil)
{
    if (vigil->knock)
        close(vigil->knock - 1);
    vigil->knock = 0;
}

void mep_keepalive_stop(struct mep_keepalive *vigil)
{
    end_probe(vigil);
    if (vigil->door)
        close(vigil->door - 1);
    free(vigil->hosts);
}

static bool is_same_host(const union mep_ip *a, const union mep_ip *b)
{
    return a->any.sa_family == AF_INET ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
                                       : IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

void mep_keepalive_add(struct mep_keepalive *vigil, uint32_t peer, const union mep_ip *door)
{
    const union mep_ip *own = &vigil->nic->ip;
    if (!vigil->door || door->any.sa_family != own->any.sa_family || is_same_host(own, door))
        return;
    for (unsigned i = 0; i < vigil->host_count; i++) {
        if (is_same_host(&vigil->hosts[i].door, door))
            return;
    }
    vigil->hosts = mep_realloc(vigil->hosts, (vigil->host_count + 1) * sizeof *vigil->hosts);
    vigil->hosts[vigil->host_count++] = (struct mep_watched_host){*door, peer};
}

static uint64_t limit_ns(void)
{
    return (uint64_t)mep_settings.link_timeout * MEP_SECOND_NS;
}

static _Noreturn void give_up(const struct mep_keepalive *vigil)
{
    const struct mep_watched_host *host = &vigil->hosts[vigil->turn];
    char name[MEP_IP_NAME_BYTES];
    mep_die("the link to rank %u at %s through %s has been dead for %" PRId64
            " s; MEP_LINK_TIMEOUT sets that time",
            host->peer, mep_ip_name(&host->door, name), vigil->nic->name,
            mep_settings.link_timeout);
}

static void next_host(struct mep_keepalive *vigil, uint64_t now)
{
    end_probe(vigil);
    vigil->silent_ns = vigil->probed_ns = 0;
    vigil->turn = (vigil->turn + 1) % vigil->host_count;
    if (!vigil->turn)
        vigil->next_ns = now + limit_ns() / QUIET_DIVISOR;
}

static bool is_silence(int error)
{
    return error == -EINPROGRESS || error == -ETIMEDOUT || error == -EHOSTUNREACH ||
           error == -ENETUNREACH || error == -EHOSTDOWN || error == -ENETDOWN;
}

/* A new one each second, since the kernel would repeat its own ever more slowly. */
static void begin_probe(struct mep_keepalive *vigil, uint64_t now)
{
    end_probe(vigil);
    int begun = mep_probe_begin(&vigil->nic->ip, &vigil->hosts[vigil->turn].door);
    vigil->knock = begun < 0 ? 0 : begun + 1;
    vigil->probed_ns = now;
    /* Our own shortage says nothing about the peer. */
    if (begun < 0 && !is_silence(begun))
        next_host(vigil, now);
}

void mep_keepalive_step(struct mep_keepalive *vigil)
{
    uint64_t now = mep_now_ns();
    if (!vigil->next_ns && !vigil->probed_ns)
        vigil->next_ns = now + limit_ns() / QUIET_DIVISOR;
    if (now < vigil->next_ns)
        return;
    vigil->next_ns = now + STEP_NS;
    if (!vigil->probed_ns) {
        begin_probe(vigil, now);
        return;
    }
    int result = vigil->knock ? mep_probe_result(vigil->knock - 1, 0) : -ETIMEDOUT;
    if (result != -EINPROGRESS)
        end_probe(vigil);
    if (!is_silence(result)) {
        next_host(vigil, now);
    } else if (now - vigil->probed_ns >= MEP_SECOND_NS) {
        vigil->silent_ns += mep_min(now - vigil->probed_ns, MAX_PROBE_S * MEP_SECOND_NS);
        if (vigil->silent_ns >= limit_ns())
            give_up(vigil);
        begin_probe(vigil, now);
    }
}
