#include "transport/net/nic/rails.h"

#include "memory/gpu/gpu.h"
#include "transport/net/driver.h"
#include "transport/net/nic/near.h"
#include "util/settings.h"
#include "util/trace.h"
#include <errno.h>
#include <netdb.h>
#include <stdio.h>

static void trace_left_out(const struct mep_network *network, uint32_t set, const char *reason)
{
    for (; set; set &= set - 1)
        MEP_TRACE(MEP_TRACE_NIC, "%s is left out: %s", network->nics[mep_nics_first(set)].name,
                  reason);
}

static void trace_found(const struct mep_network *network)
{
    for (unsigned n = 0; n < network->nic_count; n++) {
        const struct mep_nic *nic = &network->nics[n];
        char address[NI_MAXHOST] = "no IP address";
        if (nic->ip.any.sa_family)
            getnameinfo(&nic->ip.any, mep_ip_bytes(&nic->ip), address, sizeof address, NULL, 0,
                        NI_NUMERICHOST);
        mep_trace_write(MEP_TRACE_NIC, "%s has %s, with %s and %u Mb/s", network->title, nic->name,
                        address, nic->mbps);
        trace_left_out(network, mep_nic_bit(n) & ~network->rails.usable,
                       nic->down              ? "its link is down"
                       : network->rails.named ? "MEP_NIC does not name it"
                                              : "it leads to no other host");
    }
}

static void keep_nearest(struct mep_network *network)
{
    cpu_set_t binding;
    if (sched_getaffinity(0, sizeof binding, &binding))
        return;
    for (unsigned plane = 0; plane < network->rails.plane_count; plane++) {
        uint32_t all = network->rails.planes[plane];
        network->rails.planes[plane] = mep_near_cpus(&binding, network->nics, all);
        trace_left_out(network, all & ~network->rails.planes[plane],
                       "another is nearer to the rank's CPUs");
    }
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
    if (mep_tracing(MEP_TRACE_NIC))
        trace_found(network);
    if (!usable)
        return -ENODEV;
    /* Only so many are tried, so the fastest go first; but a virtual interface claims any speed. */
    bool by_speed = !network->rails.named && !network->uses_sockets;
    while (usable && network->rails.plane_count < MEP_MAX_SUBNETS) {
        uint32_t subnet = mep_nics_subnet_of(
            network->nics, usable,
            mep_nics_first(by_speed ? mep_nics_fastest(network->nics, usable) : usable));
        uint32_t plane = network->rails.named ? subnet : mep_nics_fastest(network->nics, subnet);
        trace_left_out(network, subnet & ~plane, "another on its network is faster");
        network->rails.planes[network->rails.plane_count++] = plane;
        usable &= ~subnet;
    }
    trace_left_out(network, usable, "the host has too many networks");
    if (!network->rails.named &&
        mep_nics_count(mep_rails_nics(&network->rails)) > network->rails.plane_count)
        keep_nearest(network);
    for (unsigned plane = 0; mep_tracing(MEP_TRACE_NIC) && plane < network->rails.plane_count;
         plane++) {
        char names[MEP_MESSAGE_BYTES / 2];
        mep_nics_names(network->nics, network->rails.planes[plane], names, sizeof names);
        mep_trace_write(MEP_TRACE_NIC, "plane %u would have %s", plane, names);
    }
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
    uint32_t set = mep_nics_subnet_of(nics, network->rails.usable, home);
    if (!network->rails.named)
        set = mep_nics_fastest(nics, set);
    char bus[32];
    if (mep_nics_count(set) < 2 || !mep_gpu_bus(ordinal, bus, sizeof bus))
        return home;
    set = mep_near_device(bus, nics, set);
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
