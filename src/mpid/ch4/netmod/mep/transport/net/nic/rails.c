#include "transport/net/nic/rails.h"

#include "memory/cuda/driver.h"
#include "transport/net/driver.h"
#include "transport/net/nic/near.h"
#include "util/settings.h"
#include <errno.h>
#include <hwloc/glibc-sched.h>
#include <stdio.h>

struct mep_rails mep_rails;

static void keep_nearest(void)
{
    hwloc_topology_t topology = mep_near_load();
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    cpu_set_t binding;
    /* Not hwloc_get_cpubind, which gives all CPUs if the topology comes from a file. */
    if (topology && cpus && !sched_getaffinity(0, sizeof binding, &binding)) {
        hwloc_cpuset_from_glibc_sched_affinity(topology, cpus, &binding, sizeof binding);
        for (unsigned plane = 0; plane < mep_rails.plane_count; plane++)
            mep_rails.planes[plane] =
                mep_near_cpus(topology, cpus, mep_network.nics, mep_rails.planes[plane]);
    }
    hwloc_bitmap_free(cpus);
    if (topology)
        hwloc_topology_destroy(topology);
}

static uint32_t find_usable(struct mep_problem *problem)
{
    const char *wish = mep_network_wish(), *origin = mep_setting_origin(&mep_settings, "MEP_NIC");
    struct mep_problem why;
    uint32_t usable = mep_nics_usable(mep_network.nics, mep_network.nic_count, wish, &why);
    mep_rails.named = wish && usable;
    /* Scripts set HFI_UNIT for Omni-Path, and must run on other networks too. */
    if (wish && !usable && strcmp(origin, "MEP_NIC") != 0)
        usable = mep_nics_usable(mep_network.nics, mep_network.nic_count, wish = NULL, &why);
    if (!usable && wish)
        mep_problem_set(problem, 0, "with %s, MEP_NIC=%.100s %.300s", mep_network.title, wish,
                        why.text);
    else if (!usable)
        mep_problem_set(problem, 0, "%s %.300s", mep_network.title, why.text);
    return usable;
}

int mep_rails_find(struct mep_problem *problem)
{
    mep_rails = (struct mep_rails){0};
    uint32_t usable = mep_rails.usable = find_usable(problem);
    if (!usable)
        return -ENODEV;
    while (usable && mep_rails.plane_count < MEP_MAX_SUBNETS) {
        uint32_t subnet = mep_nics_first_subnet(mep_network.nics, usable);
        usable &= ~subnet;
        mep_rails.planes[mep_rails.plane_count++] =
            mep_rails.named ? subnet : mep_nics_fastest(mep_network.nics, subnet);
    }
    /* Loading the topology takes time, and is of use only if a plane leaves a choice. */
    if (!mep_rails.named && mep_nics_count(mep_rails_nics()) > mep_rails.plane_count)
        keep_nearest();
    return 0;
}

void mep_rails_confine(void)
{
    for (unsigned n = 0; n < mep_network.nic_count && !mep_rails.named && !mep_rails.confined;
         n++) {
        uint32_t set = mep_nic_bit(n);
        if (!mep_network.nics[n].down && mep_ip_is_loopback(&mep_network.nics[n].ip))
            mep_rails = (struct mep_rails){1, {set}, set, .confined = true};
    }
    /* A driver of sockets lacks loopback only if the user has named its interface. */
    mep_rails.confined |= !mep_rails.named && !mep_network.uses_sockets;
}

unsigned mep_rails_gpu_nic(unsigned endpoint, int ordinal)
{
    const struct mep_nic *nics = mep_network.nics;
    unsigned home = mep_rail_nic(endpoint, mep_rail_home(endpoint));
    uint32_t set = 0;
    for (uint32_t rest = mep_rails.usable; rest; rest &= rest - 1)
        set |= mep_nic_shares_subnet(&nics[home], &nics[mep_nics_first(rest)]) ? rest & -rest : 0;
    if (!mep_rails.named)
        set = mep_nics_fastest(nics, set);
    char bus[32];
    hwloc_topology_t topology =
        mep_nics_count(set) > 1 && mep_gpu_bus(ordinal, bus, sizeof bus) ? mep_near_load() : NULL;
    if (!topology)
        return home;
    set = mep_near_device(topology, bus, nics, set);
    hwloc_topology_destroy(topology);
    return set & mep_nic_bit(home) ? home : mep_nics_nth(set, mep_rails.place + endpoint);
}

unsigned mep_rails_list(unsigned endpoint, unsigned rails[MEP_MAX_RAILS])
{
    unsigned count = 0;
    for (unsigned nth = 0; nth < MEP_STRIPE_RAILS; nth++) {
        for (unsigned plane = 0; plane < mep_rails.plane_count; plane++) {
            unsigned rail = mep_rail_home(endpoint + plane) + nth;
            if (mep_rail_facing(rail) == rail)
                rails[count++] = rail;
        }
    }
    return count;
}
