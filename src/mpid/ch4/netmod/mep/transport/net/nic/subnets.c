#include "transport/net/nic/subnets.h"

#include "transport/net/nic/rails.h"
#include "transport/net/sockets/probe.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Time for one lost packet to be sent again. */
#define PATIENCE_NS UINT64_C(2000000000)

/* One NIC of each of a rank's subnets. Their ports are those of `doors`. */
struct entry {
    uint32_t count;
    struct mep_nic nics[MEP_MAX_SUBNETS];
    in_port_t doors[MEP_MAX_SUBNETS];
};

/* By subnet of rank 0's: an errno. */
struct findings {
    uint8_t errors[MEP_MAX_SUBNETS];
};

/* Racks may have subnets of their own, with routers between them. Returns -1 if there is none. */
static int counterpart(const struct entry *entry, const struct mep_nic *nic)
{
    int namesake = -1;
    for (int n = 0; n < (int)entry->count; n++) {
        if (mep_nic_shares_subnet(&entry->nics[n], nic))
            return n;
        namesake = strcmp(entry->nics[n].name, nic->name) ? namesake : n;
    }
    return namesake;
}

static bool is_same_host(const struct entry *a, const struct entry *b)
{
    for (unsigned n = 0; n < a->count && n < b->count; n++) {
        if (memcmp(&a->nics[n].ip.v6, &b->nics[n].ip.v6, sizeof a->nics->ip.v6) != 0)
            return false;
    }
    return true;
}

/* Or ourselves, if there is no other. */
static const struct entry *next_host(const struct entry entries[])
{
    uint32_t rank = mep_job.rank;
    do
        rank = (rank + 1) % mep_job.size;
    while (rank != mep_job.rank && is_same_host(&entries[rank], &entries[mep_job.rank]));
    return &entries[rank];
}

static int probe_at(const struct entry *own, const struct entry *other, const struct mep_nic *nic)
{
    int ours = counterpart(own, nic), theirs = counterpart(other, nic);
    if (ours < 0 || theirs < 0 || !other->doors[theirs])
        return -ENODEV;
    union mep_ip door = other->nics[theirs].ip;
    door.v4.sin_port = other->doors[theirs];
    return mep_probe_begin(&own->nics[ours].ip, &door);
}

static struct findings probe_next_host(const struct entry entries[])
{
    struct findings findings = {0};
    int knocks[MEP_MAX_SUBNETS];
    unsigned count = entries->count;
    for (unsigned s = 0; s < count; s++)
        knocks[s] = probe_at(&entries[mep_job.rank], next_host(entries), &entries->nics[s]);
    uint64_t deadline = mep_now_ns() + PATIENCE_NS;
    for (unsigned s = 0; s < count; s++) {
        int result = knocks[s] < 0 ? knocks[s] : mep_probe_result(knocks[s], 0);
        for (uint64_t now; result == -EINPROGRESS && (now = mep_now_ns()) < deadline;)
            result = mep_probe_result(knocks[s], (int)((deadline - now) / 1000000) + 1);
        findings.errors[s] = result == -EINPROGRESS ? ETIMEDOUT : -result;
        if (knocks[s] >= 0)
            close(knocks[s]);
    }
    return findings;
}

static bool has_passed(const struct findings all[], unsigned subnet, const struct mep_nic *nic)
{
    for (uint32_t rank = 0; rank < mep_job.size; rank++) {
        int error = all[rank].errors[subnet];
        /* These two are the usual lot of a subnet that stays within its host, and cost no time. */
        bool usual = error == ECONNREFUSED || error == ENODEV;
        if (error && mep_job.rank == 0 && (!usual || mep_rails.named))
            mep_say("the network of %s is left out, since rank %u cannot reach the next host on "
                    "it: %s; MEP_NIC names the NICs to use",
                    nic->name, rank, strerror(error));
        if (error)
            return false;
    }
    return true;
}

static void keep_best(const struct entry entries[], const struct findings all[])
{
    uint32_t passed = 0;
    for (unsigned s = 0; s < entries->count; s++)
        passed |= has_passed(all, s, &entries->nics[s]) ? mep_nic_bit(s) : 0;
    struct mep_rails own = mep_rails;
    mep_rails.plane_count = 0;
    for (uint32_t best = mep_nics_fastest(entries->nics, passed);
         best && mep_rails.plane_count < MEP_MAX_PLANES; best &= best - 1)
        mep_rails.planes[mep_rails.plane_count++] =
            own.planes[counterpart(&entries[mep_job.rank], &entries->nics[mep_nics_first(best)])];
    /* A firewall may admit only the provider's ports. */
    mep_rails.plane_count += !passed;
}

void mep_subnets_agree(mep_gather_fn *gather)
{
    struct entry own;
    int listeners[MEP_MAX_SUBNETS];
    unsigned count = mep_rails.plane_count;
    memset(&own, 0, sizeof own);
    own.count = count;
    for (unsigned s = 0; s < count; s++) {
        own.nics[s] = mep_network.nics[mep_nics_first(mep_rails.planes[s])];
        own.nics[s].mbps = mep_rails.named ? 0 : own.nics[s].mbps;
        union mep_ip door = own.nics[s].ip;
        listeners[s] = mep_probe_listen(&door);
        own.doors[s] = listeners[s] < 0 ? 0 : door.v4.sin_port;
    }
    struct entry *entries = gather(&own, sizeof own);
    struct findings findings = probe_next_host(entries);
    struct findings *all = gather(&findings, sizeof findings);
    for (unsigned s = 0; s < count; s++) {
        if (listeners[s] >= 0)
            close(listeners[s]);
    }
    keep_best(entries, all);
    free(all);
    free(entries);
}
