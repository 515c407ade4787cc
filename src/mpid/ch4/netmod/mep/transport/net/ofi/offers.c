#include "transport/net/ofi/offers.h"

#include "transport/net/driver.h"
#include "transport/net/nic/rdma.h"
#include "util/trace.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* verbs offers a device once more, for another kind of connection. */
#define XRC "-xrc"
#define DGRAM "-dgram"

static const char *domain_name(const struct fi_info *offer)
{
    return offer->domain_attr->name ? offer->domain_attr->name : "";
}

static void name_nic(const struct fi_info *offer, struct mep_nic *nic)
{
    snprintf(nic->name, sizeof nic->name, "%s", domain_name(offer));
    char *suffix = strrchr(nic->name, '-');
    if (suffix && !strcmp(suffix, XRC))
        *suffix = '\0';
}

static const struct fi_link_attr *link_of(const struct fi_info *offer)
{
    static const struct fi_link_attr unknown;
    return offer->nic && offer->nic->link_attr ? offer->nic->link_attr : &unknown;
}

static bool is_down(const struct fi_info *offer)
{
    return link_of(offer)->state == FI_LINK_DOWN;
}

static bool has_ip(const struct fi_info *offer)
{
    const struct sockaddr *source = offer->src_addr;
    return source && offer->src_addrlen <= sizeof(union mep_ip) &&
           (offer->addr_format == FI_SOCKADDR || offer->addr_format == FI_SOCKADDR_IN ||
            offer->addr_format == FI_SOCKADDR_IN6) &&
           (source->sa_family == AF_INET || source->sa_family == AF_INET6);
}

static bool is_from(const struct fi_info *offer, const char *provider)
{
    return offer && !strcmp(offer->fabric_attr->prov_name, provider);
}

const char *mep_offer_flaw(const struct fi_info *offer)
{
    /* It bears the name of the last unit, and the offers for each one follow it. */
    if (is_from(offer, "psm2") && !offer->nic && is_from(offer->next, "psm2") && offer->next->nic)
        return "stands for any unit";
    const char *layer = link_of(offer)->network_type;
    if (is_from(offer, "verbs;ofi_rxm") && layer && !strcmp(layer, "Ethernet") && !has_ip(offer))
        return "has no IP address, which RoCE needs";
    return NULL;
}

bool mep_offer_is_one_nic(const struct fi_info *offer)
{
    return !strchr(domain_name(offer), ';') && strncmp(domain_name(offer), "autoselect", 10) != 0;
}

static bool is_named(const struct fi_info *offer)
{
    struct mep_nic nic;
    name_nic(offer, &nic);
    return mep_network_wish() && mep_nic_is_listed(nic.name, mep_network_wish(), false);
}

static bool is_better(const struct fi_info *a, const struct fi_info *b)
{
    if (mep_offer_is_one_nic(a) != mep_offer_is_one_nic(b))
        return mep_offer_is_one_nic(a);
    if (is_named(a) != is_named(b))
        return is_named(a);
    return is_down(a) != is_down(b) ? is_down(b) : mep_provider_of(a) < mep_provider_of(b);
}

struct fi_info *mep_offer_best(struct fi_info *list)
{
    struct fi_info *best = list;
    for (struct fi_info *offer = list; offer; offer = offer->next)
        best = is_better(offer, best) ? offer : best;
    return best;
}

static bool is_alike(const struct fi_info *a, const struct fi_info *b)
{
    return is_from(a, b->fabric_attr->prov_name) && !strcmp(domain_name(a), domain_name(b));
}

/* Of a provider's many offers for a domain, the first without a flaw, or else the first. */
static bool is_typical(const struct fi_info *list, const struct fi_info *offer)
{
    const struct fi_info *typical = NULL;
    for (; list; list = list->next) {
        if (is_alike(list, offer) &&
            (!typical || (mep_offer_flaw(typical) && !mep_offer_flaw(list))))
            typical = list;
    }
    return typical == offer;
}

void mep_offers_trace(const struct fi_info *list)
{
    for (const struct fi_info *offer = list; offer; offer = offer->next) {
        const char *flaw = mep_offer_flaw(offer), *fabric = offer->fabric_attr->name;
        if (is_typical(list, offer))
            MEP_TRACE(MEP_TRACE_PROVIDER, "%s offers %s on %s%s%s", offer->fabric_attr->prov_name,
                      offer->domain_attr->name ? offer->domain_attr->name : "a domain",
                      fabric ? fabric : "its fabric", flaw ? ", which is left out: it " : "",
                      flaw ? flaw : "");
    }
}

void mep_offers_trace_losers(const struct fi_info *list, const struct fi_info *best)
{
    for (const struct fi_info *offer = list; offer; offer = offer->next) {
        const char *name = offer->fabric_attr->prov_name;
        const struct fi_info *own_best = NULL;
        for (const struct fi_info *other = list; other; other = other->next)
            own_best = is_from(other, name) && (!own_best || is_better(other, own_best)) ? other
                                                                                         : own_best;
        if (offer == own_best && !is_from(best, name))
            MEP_TRACE(MEP_TRACE_PROVIDER, "%s is left out: %s", name,
                      !mep_offer_is_one_nic(offer)         ? "it names no single NIC"
                      : is_named(best) && !is_named(offer) ? "it has no NIC that MEP_NIC names"
                      : is_down(offer) && !is_down(best)   ? "its links are down"
                                                           : "it is slower");
    }
}

/* verbs names the datagrams of all RoCE devices after one fabric, whatever they are linked to. */
static bool take_subnet_of_roce(const struct fi_info *offer, struct mep_nic *nic)
{
    if (!is_from(offer, "verbs;ofi_rxd"))
        return false;
    struct mep_rdma_port *ports;
    for (size_t count = mep_rdma_ports(&ports); count--;) {
        size_t length = strcspn(ports[count].nic.name, ":");
        if (!strncmp(nic->name, ports[count].nic.name, length) &&
            !strcmp(nic->name + length, DGRAM)) {
            nic->ip = ports[count].nic.ip;
            nic->prefix_bits = ports[count].nic.prefix_bits;
        }
    }
    free(ports);
    return nic->ip.any.sa_family;
}

void mep_offer_describe(const struct fi_info *offer, struct mep_nic *nic)
{
    const struct fi_bus_attr *bus = offer->nic ? offer->nic->bus_attr : NULL;
    *nic = (struct mep_nic){.mbps = link_of(offer)->speed / 1000000, .down = is_down(offer)};
    name_nic(offer, nic);
    if (bus && bus->bus_type == FI_BUS_PCI)
        snprintf(nic->bus, sizeof nic->bus, "%04x:%02x:%02x.%x", bus->attr.pci.domain_id,
                 bus->attr.pci.bus_id, bus->attr.pci.device_id, bus->attr.pci.function_id);
    if (has_ip(offer))
        memcpy(&nic->ip, offer->src_addr, offer->src_addrlen);
    if (has_ip(offer) || mep_provider_of(offer)->medium != MEP_OVER_HARDWARE)
        mep_nic_inspect(nic);
    else if (!take_subnet_of_roce(offer, nic) && offer->fabric_attr->name)
        nic->fabric = mep_hash(offer->fabric_attr->name);
}
