#include "transport/net/nic/subnets.h"

#include "transport/net/nic/rails.h"
#include "transport/net/sockets/probe.h"
#include <errno.h>
#include <unistd.h>

/* Time for one lost packet to be sent again. */
#define PATIENCE_NS UINT64_C(2000000000)

/* One NIC of each of a rank's subnets. Their ports are those of `probe_ports`. */
struct subnet_entry {
    uint32_t count;
    struct mep_nic nics[MEP_MAX_SUBNETS];
    in_port_t probe_ports[MEP_MAX_SUBNETS];
};

/* By subnet of rank 0's: the first rank that has failed on it, or MEP_NOBODY, and its errno. */
struct probe_results {
    struct {
        uint32_t rank, error;
    } failures[MEP_MAX_SUBNETS];
};

/* Racks may have subnets of their own, with routers between them. Returns -1 if there is none. */
static int counterpart(const struct subnet_entry *entry, const struct mep_nic *nic)
{
    int namesake = -1;
    for (int n = 0; n < (int)entry->count; n++) {
        if (mep_nic_shares_subnet(&entry->nics[n], nic))
            return n;
        namesake = strcmp(entry->nics[n].name, nic->name) ? namesake : n;
    }
    return namesake;
}

static bool is_same_host(const struct subnet_entry *a, const struct subnet_entry *b)
{
    for (unsigned n = 0; n < a->count && n < b->count; n++) {
        if (memcmp(&a->nics[n].ip.v6, &b->nics[n].ip.v6, sizeof a->nics->ip.v6) != 0)
            return false;
    }
    return true;
}

/* The entry of the next leader on another host or, if there is none, that of our own. */
static void read_next_host(const struct mep_bootstrap *bootstrap, const struct subnet_entry *own,
                           struct subnet_entry *next)
{
    uint32_t node = bootstrap->node;
    do {
        node = (node + 1) % bootstrap->mapping->node_count;
        mep_bootstrap_read(bootstrap, mep_rank_map_rank(bootstrap->mapping, node, 0), next,
                           sizeof *next);
    } while (node != bootstrap->node && is_same_host(next, own));
}

/* No probe is needed. */
enum { PASSES = -EISCONN };

/* Only a rank that `knocks` opens a socket. */
static int probe_at(const struct subnet_entry *own, const struct subnet_entry *other,
                    const struct mep_nic *nic, bool knocks)
{
    int ours = counterpart(own, nic), theirs = counterpart(other, nic);
    if (ours < 0 || theirs < 0)
        return -ENODEV;
    /* A fabric that needs no IP address gets its check once messages can be sent. */
    if (!knocks || (!own->nics[ours].ip.any.sa_family && !other->nics[theirs].ip.any.sa_family))
        return PASSES;
    if (!other->probe_ports[theirs])
        return -ENODEV;
    union mep_ip listener = other->nics[theirs].ip;
    listener.v4.sin_port = other->probe_ports[theirs];
    return mep_probe_begin(&own->nics[ours].ip, &listener);
}

/* Of the ranks of a host that have the same NICs, the first speaks for all. */
static struct probe_results probe_next_host(const struct mep_network *network,
                                            const struct mep_bootstrap *bootstrap,
                                            const struct subnet_entry *own,
                                            const struct subnet_entry *first)
{
    struct probe_results results = {0};
    struct subnet_entry next = *own;
    int probes[MEP_MAX_SUBNETS];
    unsigned count = first->count;
    bool knocks = network->rails.place == 0;
    if (knocks)
        read_next_host(bootstrap, own, &next);
    for (unsigned s = 0; s < count; s++)
        probes[s] = probe_at(own, &next, &first->nics[s], knocks);
    uint64_t deadline = mep_now_ns() + PATIENCE_NS;
    for (unsigned s = 0; s < count; s++) {
        int result = probes[s] < 0 ? probes[s] : mep_probe_result(probes[s], 0);
        for (uint64_t now; result == -EINPROGRESS && (now = mep_now_ns()) < deadline;)
            result = mep_probe_result(probes[s], (int)((deadline - now) / 1000000) + 1);
        results.failures[s].rank = result && result != PASSES ? bootstrap->rank : MEP_NOBODY;
        results.failures[s].error = result == -EINPROGRESS ? ETIMEDOUT : -result;
        if (probes[s] >= 0)
            close(probes[s]);
    }
    return results;
}

static void keep_first_failures(void *into_results, const void *other_results)
{
    struct probe_results *into = into_results;
    const struct probe_results *other = other_results;
    for (unsigned s = 0; s < MEP_MAX_SUBNETS; s++) {
        if (other->failures[s].rank < into->failures[s].rank)
            into->failures[s] = other->failures[s];
    }
}

static bool has_passed(const struct mep_network *network, const struct probe_results *all,
                       unsigned subnet, const struct mep_nic *nic)
{
    uint32_t rank = all->failures[subnet].rank, error = all->failures[subnet].error;
    /* These two are the usual lot of a subnet that stays within its host, and cost no time. */
    bool usual = error == ECONNREFUSED || error == ENODEV;
    if (rank != MEP_NOBODY && network->job->rank == 0 && (!usual || network->rails.named))
        mep_say("the network of %s is left out, since rank %u cannot reach the next host on "
                "it: %s; MEP_NIC names the NICs to use",
                nic->name, rank, strerror((int)error));
    return rank == MEP_NOBODY;
}

static void keep_best(struct mep_network *network, const struct subnet_entry *own,
                      const struct subnet_entry *first, const struct probe_results *all)
{
    uint32_t passed = 0;
    for (unsigned s = 0; s < first->count; s++)
        passed |= has_passed(network, all, s, &first->nics[s]) ? mep_nic_bit(s) : 0;
    struct mep_rails found = network->rails;
    network->rails.plane_count = 0;
    for (uint32_t best = mep_nics_fastest(first->nics, passed);
         best && network->rails.plane_count < MEP_MAX_PLANES; best &= best - 1)
        network->rails.planes[network->rails.plane_count++] =
            found.planes[counterpart(own, &first->nics[mep_nics_first(best)])];
    /* A firewall may admit only the provider's ports. */
    network->rails.plane_count += !passed;
}

void mep_subnets_agree(struct mep_network *network, struct mep_bootstrap *bootstrap)
{
    struct subnet_entry own, first;
    int listeners[MEP_MAX_SUBNETS];
    unsigned count = network->rails.plane_count;
    memset(&own, 0, sizeof own);
    own.count = count;
    for (unsigned s = 0; s < count; s++) {
        own.nics[s] = network->nics[mep_nics_first(network->rails.planes[s])];
        own.nics[s].mbps = network->rails.named ? 0 : own.nics[s].mbps;
        union mep_ip listener = own.nics[s].ip;
        listeners[s] = bootstrap->is_leader ? mep_probe_listen(&listener) : -1;
        own.probe_ports[s] = listeners[s] < 0 ? 0 : listener.v4.sin_port;
    }
    mep_bootstrap_publish(bootstrap, bootstrap->is_leader ? &own : NULL, sizeof own);
    mep_bootstrap_read(bootstrap, 0, &first, sizeof first);
    struct probe_results results = probe_next_host(network, bootstrap, &own, &first);
    mep_bootstrap_reduce(bootstrap, &results, sizeof results, keep_first_failures);
    for (unsigned s = 0; s < count; s++) {
        if (listeners[s] >= 0)
            close(listeners[s]);
    }
    keep_best(network, &own, &first, &results);
}
