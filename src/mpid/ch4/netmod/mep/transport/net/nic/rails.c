#include "transport/net/nic/rails.h"

#include "memory/cuda/driver.h"
#include "transport/net/driver.h"
#include "transport/net/nic/near.h"
#include "util/settings.h"
#include <errno.h>
#include <hwloc/glibc-sched.h>
#include <stdio.h>

static void keep_nearest(struct mep_network *network)
{
    hwloc_topology_t topology = mep_near_load();
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    cpu_set_t binding;
    /* Not hwloc_get_cpubind, which gives all CPUs if the topology comes from a file. */
    if (topology && cpus && !sched_getaffinity(0, sizeof binding, &binding)) {
        hwloc_cpuset_from_glibc_sched_affinity(topology, cpus, &binding, sizeof binding);
        for (unsigned plane = 0; plane < network->rails.plane_count; plane++)
            network->rails.planes[plane] =
                mep_near_cpus(topology, cpus, network->nics, network->rails.planes[plane]);
    }
    hwloc_bitmap_free(cpus);
    if (topology)
        hwloc_topology_destroy(topology);
}

static uint32_t find_usable(struct mep_network *network, struct mep_problem *problem)
{
    const char *wish = mep_network_wish(), *origin = mep_setting_origin(&mep_settings, "MEP_NIC");
    struct mep_problem why;
    uint32_t usable = mep_nics_usable(network->nics, network->nic_count, wish, &why);
    network->rails.named = wish && usable;
    /* Scripts set HFI_UNIT for Omni-Path, and must run on other networks too. */
    if (wish && !usable && strcmp(origin, "MEP_NIC") != 0)
        usable = mep_nics_usable(network->nics, network->nic_count, wish = NULL, &why);
    if (!usable && wish)
        mep_problem_set(problem, 0, "with %s, MEP_NIC=%.100s %.300s", network->title, wish,
                        why.text);
    else if (!usable)
        mep_problem_set(problem, 0, "%s %.300s", network->title, why.text);
    return usable;
}

int mep_rails_find(struct mep_network *network, struct mep_problem *problem)
{
    uint32_t usable = network->rails.usable = find_usable(network, problem);
    if (!usable)
        return -ENODEV;
    while (usable && network->rails.plane_count < MEP_MAX_SUBNETS) {
        uint32_t subnet = mep_nics_first_subnet(network->nics, usable);
        usable &= ~subnet;
        network->rails.planes[network->rails.plane_count++] =
            network->rails.named ? subnet : mep_nics_fastest(network->nics, subnet);
    }
    /* Loading the topology takes time, and is of use only if a plane leaves a choice. */
    if (!network->rails.named &&
        mep_nics_count(mep_rails_nics(&network->rails)) > network->rails.plane_count)
        keep_nearest(network);
    return 0;
}

void mep_rails_confine(struct mep_network *network)
{
    for (unsigned n = 0;
         n < network->nic_count && !network->rails.named && !network->rails.confined; n++) {
        uint32_t set = mep_nic_bit(n);
        if (!network->nics[n].down && mep_ip_is_loopback(&network->nics[n].ip))
            network->rails = (struct mep_rails){1, {set}, set, .confined = true};
    }
    /* A driver of sockets lacks loopback only if the user has named its interface. */
    network->rails.confined |= !network->rails.named && !network->uses_sockets;
}

unsigned mep_rails_gpu_nic(const struct mep_network *network, unsigned endpoint, int ordinal)
{
    const struct mep_nic *nics = network->nics;
    unsigned home =
        mep_rail_nic(&network->rails, endpoint, mep_rail_home(&network->rails, endpoint));
    uint32_t set = 0;
    for (uint32_t rest = network->rails.usable; rest; rest &= rest - 1)
        set |= mep_nic_shares_subnet(&nics[home], &nics[mep_nics_first(rest)]) ? rest & -rest : 0;
    if (!network->rails.named)
        set = mep_nics_fastest(nics, set);
    char bus[32];
    hwloc_topology_t topology =
        mep_nics_count(set) > 1 && mep_gpu_bus(ordinal, bus, sizeof bus) ? mep_near_load() : NULL;
    if (!topology)
        return home;
    set = mep_near_device(topology, bus, nics, set);
    hwloc_topology_destroy(topology);
    return set & mep_nic_bit(home) ? home : mep_nics_nth(set, network->rails.place + endpoint);
}

unsigned mep_rails_list(const struct mep_rails *rails, unsigned endpoint,
                        unsigned list[MEP_MAX_RAILS])
{
    unsigned count = 0;
    for (unsigned nth = 0; nth < MEP_STRIPE_RAILS; nth++) {
        for (unsigned plane = 0; plane < rails->plane_count; plane++) {
            unsigned rail = mep_rail_home(rails, endpoint + plane) + nth;
            if (mep_rail_facing(rails, rail) == rail)
                list[count++] = rail;
        }
    }
    return count;
}
