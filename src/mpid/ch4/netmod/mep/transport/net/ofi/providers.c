#include "transport/net/ofi/providers.h"

#include <net/if.h>
#include <string.h>

#define UNKNOWN "?"
#define PSM3_ON_SOCKETS "psm3 on sockets"

static const struct mep_provider providers[] = {
    {"cxi", MEP_OVER_HARDWARE, .has_rdma = true, .has_atomics = true},
    {"efa", MEP_OVER_HARDWARE, .has_rdma = true, .registers_itself = true, .has_own_shm = true},
    {"psm2", MEP_OVER_HARDWARE, .has_rdma = false},
    {"opx", MEP_OVER_HARDWARE, .has_own_shm = true},
    {"verbs;ofi_rxm", MEP_OVER_HARDWARE, .has_rdma = true, .wakes = true},
    {"psm3", MEP_OVER_HARDWARE, .has_rdma = false},
    /* A new provider is most likely for new hardware. */
    {UNKNOWN, MEP_OVER_HARDWARE, .has_rdma = true},
    {"verbs;ofi_rxd", MEP_OVER_HARDWARE, .by_datagrams = true},
    {"efa;ofi_rxd", MEP_OVER_HARDWARE, .by_datagrams = true},
    {"net", MEP_OVER_TCP, .long_frames = true, .wakes = true},
    {"tcp", MEP_OVER_TCP, .long_frames = true, .wakes = true},
    {"tcp;ofi_rxm", MEP_OVER_TCP, .long_frames = false, .wakes = true},
    {"net;ofi_rxm", MEP_OVER_TCP, .long_frames = false},
    {PSM3_ON_SOCKETS, MEP_OVER_OTHER_SOCKETS, .long_frames = false},
    {"udp;ofi_rxd", MEP_OVER_OTHER_SOCKETS, .long_frames = false},
    {"sockets", MEP_OVER_OTHER_SOCKETS, .long_frames = false},
    /* These stay within a host. */
    {"shm", MEP_OVER_OTHER_SOCKETS, .long_frames = false},
    {"sm2", MEP_OVER_OTHER_SOCKETS, .long_frames = false},
};

static const struct mep_provider *find(const char *name)
{
    for (size_t i = 0; i < sizeof providers / sizeof *providers; i++) {
        if (!strcmp(providers[i].name, name))
            return &providers[i];
    }
    return NULL;
}

const struct mep_provider *mep_provider_of(const struct fi_info *offer)
{
    const char *name = offer->fabric_attr->prov_name, *domain = offer->domain_attr->name;
    /* It takes any Ethernet interface too, and then names its domain after that. */
    if (!strcmp(name, "psm3") && domain && if_nametoindex(domain))
        name = PSM3_ON_SOCKETS;
    return find(name) ? find(name) : find(UNKNOWN);
}
