#include "transport/net/nic/subnets.h"

#include "transport/net/nic/rails.h"
#include "transport/net/sockets/probe.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Time for one lost packet to be sent again. */
#define PATIENCE_NS UINT64_C(2000000000)

/* One NIC of each of a rank's subnets. Their ports are those of `probe_ports`. */
struct subnet_entry {
    uint32_t count;
    struct mep_nic nics[MEP_MAX_SUBNETS];
    in_port_t probe_ports[MEP_MAX_SUBNETS];
};

/* By subnet of rank 0's: an errno. */
struct probe_results {
    uint8_t errors[MEP_MAX_SUBNETS];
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

/* Or ourselves, if there is no other. */
static const struct subnet_entry *next_host(const struct mep_job *job,
                                            const struct subnet_entry entries[])
{
    uint32_t rank = job->rank;
    do
        rank = (rank + 1) % job->size;
    while (rank != job->rank && is_same_host(&entries[rank], &entries[job->rank]));
    return &entries[rank];
}

static int probe_at(const struct subnet_entry *own, const struct subnet_entry *other,
                    const struct mep_nic *nic)
{
    int ours = counterpart(own, nic), theirs = counterpart(other, nic);
    if (ours < 0 || theirs < 0 || !other->probe_ports[theirs])
        return -ENODEV;
    union mep_ip listener = other->nics[theirs].ip;
    listener.v4.sin_port = other->probe_ports[theirs];
    return mep_probe_begin(&own->nics[ours].ip, &listener);
}

static struct probe_results probe_next_host(const struct mep_job *job,
                                            const struct subnet_entry entries[])
{
    struct probe_results results = {0};
    int probes[MEP_MAX_SUBNETS];
    unsigned count = entries->count;
    for (unsigned s = 0; s < count; s++)
        probes[s] = probe_at(&entries[job->rank], next_host(job, entries), &entries->nics[s]);
    uint64_t deadline = mep_now_ns() + PATIENCE_NS;
    for (unsigned s = 0; s < count; s++) {
        int result = probes[s] < 0 ? probes[s] : mep_probe_result(probes[s], 0);
        for (uint64_t now; result == -EINPROGRESS && (now = mep_now_ns()) < deadline;)
            result = mep_probe_result(probes[s], (int)((deadline - now) / 1000000) + 1);
        /* One without IP addresses cannot be probed, and is left to the ring through all ranks. */
        if (!entries->nics[s].ip.any.sa_family &&
            counterpart(&entries[job->rank], &entries->nics[s]) >= 0)
            result = 0;
        results.errors[s] = result == -EINPROGRESS ? ETIMEDOUT : -result;
        if (probes[s] >= 0)
            close(probes[s]);
    }
    return results;
}

static bool has_passed(const struct mep_network *network, const struct probe_results all[],
                       unsigned subnet, const struct mep_nic *nic)
{
    for (uint32_t rank = 0; rank < network->job->size; rank++) {
        int error = all[rank].errors[subnet];
        /* These two are the usual lot of a subnet that stays within its host, and cost no time. */
        bool usual = error == ECONNREFUSED || error == ENODEV;
        if (error && network->job->rank == 0 && (!usual || network->rails.named))
            mep_say("the network of %s is left out, since rank %u cannot reach the next host on "
                    "it: %s; MEP_NIC names the NICs to use",
                    nic->name, rank, strerror(error));
        if (error)
            return false;
    }
    return true;
}

static void keep_best(struct mep_network *network, const struct subnet_entry entries[],
                      const struct probe_results all[])
{
    uint32_t passed = 0;
    for (unsigned s = 0; s < entries->count; s++)
        passed |= has_passed(network, all, s, &entries->nics[s]) ? mep_nic_bit(s) : 0;
    struct mep_rails own = network->rails;
    network->rails.plane_count = 0;
    for (uint32_t best = mep_nics_fastest(entries->nics, passed);
         best && network->rails.plane_count < MEP_MAX_PLANES; best &= best - 1)
        network->rails.planes[network->rails.plane_count++] = own.planes[counterpart(
            &entries[network->job->rank], &entries->nics[mep_nics_first(best)])];
    /* A firewall may admit only the provider's ports. */
    network->rails.plane_count += !passed;
}

void mep_subnets_agree(struct mep_network *network, mep_gather_fn *gather)
{
    struct subnet_entry own;
    int listeners[MEP_MAX_SUBNETS];
    unsigned count = network->rails.plane_count;
    memset(&own, 0, sizeof own);
    own.count = count;
    for (unsigned s = 0; s < count; s++) {
        own.nics[s] = network->nics[mep_nics_first(network->rails.planes[s])];
        own.nics[s].mbps = network->rails.named ? 0 : own.nics[s].mbps;
        union mep_ip listener = own.nics[s].ip;
        listeners[s] = mep_probe_listen(&listener);
        own.probe_ports[s] = listeners[s] < 0 ? 0 : listener.v4.sin_port;
    }
    struct subnet_entry *entries = gather(&own, sizeof own);
    struct probe_results results = probe_next_host(network->job, entries);
    struct probe_results *all = gather(&results, sizeof results);
    for (unsigned s = 0; s < count; s++) {
        if (listeners[s] >= 0)
            close(listeners[s]);
    }
    keep_best(network, entries, all);
    free(all);
    free(entries);
}
