#include "transport/net/ofi/fabric.h"

#include "memory/cuda/driver.h"
#include "util/settings.h"
#include "util/system.h"
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libfabric.so.1"

static struct fi_info *offers; /* of all providers */
static struct {
    struct fi_info *offer;
    struct fid_fabric *fabric;
} nics[MEP_MAX_NICS];

static __typeof__(fi_getinfo) *get_info;
static __typeof__(fi_dupinfo) *dup_info;
static __typeof__(fi_freeinfo) *free_info;
static __typeof__(fi_fabric) *open_fabric;
static __typeof__(fi_strerror) *error_text;

/* Defaults for the providers. The user's own values stay. */
static void prepare_environment(const char *job)
{
    /* Omni-Path keeps jobs apart by this, and its default is a constant. */
    uint64_t hash = mep_hash(job);
    char uuid[40];
    snprintf(uuid, sizeof uuid, "%08" PRIx32 "-0000-4000-8000-0000%08" PRIx32,
             (uint32_t)(hash >> 32), (uint32_t)hash);
    setenv("FI_PSM2_UUID", uuid, 0);
    /* opx passes over a value with dashes. */
    snprintf(uuid, sizeof uuid, "%016" PRIx64 "%016" PRIx64, hash, hash);
    setenv("FI_OPX_UUID", uuid, 0);

    /* Else the PSM libraries take over signals and pin the thread that opens an endpoint. */
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_CPUAFFINITY", "1", 0);
    /* Else rxm over TCP posts 64 MiB of buffers for each port. */
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0);
    /* net is the successor of tcp, and the user need not know which one is in use. */
    const char *interface = getenv("FI_TCP_IFACE");
    if (interface)
        setenv("FI_NET_IFACE", interface, 0);
}

static int load(struct mep_problem *problem)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return mep_problem_set(problem, -ENOENT, "the network needs libfabric: %s", dlerror());
    get_info = dlsym(library, "fi_getinfo");
    dup_info = dlsym(library, "fi_dupinfo");
    free_info = dlsym(library, "fi_freeinfo");
    open_fabric = dlsym(library, "fi_fabric");
    error_text = dlsym(library, "fi_strerror");
    if (!get_info || !dup_info || !free_info || !open_fabric || !error_text)
        return mep_problem_set(problem, -ENOENT, LIBRARY " lacks functions that MEP needs");
    return 0;
}

/* Returns 0 or a negative error of libfabric's. */
static int ask(uint64_t capabilities, struct fi_info **result)
{
    struct fi_info *hints = dup_info(NULL);
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_TAGGED | capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    /* The rules about registrations that device.c follows. */
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (capabilities & FI_HMEM)
        hints->domain_attr->mr_mode |= FI_MR_HMEM;
    int error = get_info(FI_VERSION(1, 9), NULL, NULL, 0, hints, result);
    free_info(hints);
    return error;
}

static bool is_down(const struct fi_info *offer)
{
    return offer->nic && offer->nic->link_attr && offer->nic->link_attr->state == FI_LINK_DOWN;
}

static const char *nic_name(const struct fi_info *offer)
{
    return offer->domain_attr->name ? offer->domain_attr->name : "";
}

/* A NIC that the user names counts for most, then one that is up, and then the provider's speed. */
static bool is_better(const struct fi_info *a, const struct fi_info *b)
{
    const char *wish = mep_network_wish() ? mep_network_wish() : "";
    bool named = mep_nic_is_listed(nic_name(a), wish, false);
    if (named != mep_nic_is_listed(nic_name(b), wish, false))
        return named;
    return is_down(a) != is_down(b) ? is_down(b) : mep_provider_of(a) < mep_provider_of(b);
}

/* The PSM providers also offer to choose a NIC themselves, under a name that lists them. */
static bool is_one_nic(const struct fi_info *offer)
{
    return !strchr(nic_name(offer), ';') && strncmp(nic_name(offer), "autoselect", 10) != 0;
}

static struct fi_info *best_of(struct fi_info *list)
{
    struct fi_info *best = list;
    for (struct fi_info *offer = list; offer; offer = offer->next) {
        if (is_one_nic(offer) && (!is_one_nic(best) || is_better(offer, best)))
            best = offer;
    }
    return best;
}

static bool is_same_provider(const struct fi_info *a, const struct fi_info *b)
{
    return !strcmp(a->fabric_attr->prov_name, b->fabric_attr->prov_name) &&
           mep_provider_of(a) == mep_provider_of(b);
}

static bool is_same_fabric(const struct fi_info *a, const struct fi_info *b)
{
    const char *first = a->fabric_attr->name, *second = b->fabric_attr->name;
    return !first || !second || !strcmp(first, second);
}

/* Returns whether the offers now have these capabilities, which are no reason to take another
 * provider. */
static bool upgrade(uint64_t capabilities)
{
    struct fi_info *with;
    if (ask(capabilities, &with))
        return false;
    const struct fi_info *best = best_of(with);
    if (!is_same_provider(best, best_of(offers)) ||
        best->domain_attr->mr_key_size > sizeof(uint64_t)) {
        free_info(with);
        return false;
    }
    free_info(offers);
    offers = with;
    return true;
}

/* Returns the capabilities that it has added. */
static uint64_t add_rma(struct mep_network *network)
{
    struct mep_provider provider = *mep_provider_of(best_of(offers));
    bool is_forced = mep_settings.ofi_rma == MEP_SWITCH_ON;
    /* Over sockets RMA needs the target's CPU, as packets do, and cannot share their system calls.
     */
    if (!is_forced &&
        (mep_settings.ofi_rma == MEP_SWITCH_OFF || provider.medium != MEP_OVER_HARDWARE))
        return 0;
    uint64_t added = (provider.has_atomics || is_forced) && upgrade(FI_RMA | FI_ATOMIC)
                         ? FI_RMA | FI_ATOMIC
                     : upgrade(FI_RMA) ? FI_RMA
                                       : 0;
    network->rma_for_windows = added;
    network->rma_for_messages = added && (provider.has_rdma || is_forced);
    return added;
}

static void describe(const struct fi_info *offer, struct mep_nic *nic)
{
    const struct fi_bus_attr *bus = offer->nic ? offer->nic->bus_attr : NULL;
    const struct sockaddr *source = offer->src_addr;
    if (bus && bus->bus_type == FI_BUS_PCI)
        snprintf(nic->bus, sizeof nic->bus, "%04x:%02x:%02x.%x", bus->attr.pci.domain_id,
                 bus->attr.pci.bus_id, bus->attr.pci.device_id, bus->attr.pci.function_id);
    if (offer->nic && offer->nic->link_attr)
        nic->mbps = offer->nic->link_attr->speed / 1000000;
    snprintf(nic->name, sizeof nic->name, "%s", nic_name(offer));
    nic->down = is_down(offer);
    if (source && offer->src_addrlen <= sizeof nic->ip &&
        (offer->addr_format == FI_SOCKADDR || offer->addr_format == FI_SOCKADDR_IN ||
         offer->addr_format == FI_SOCKADDR_IN6) &&
        (source->sa_family == AF_INET || source->sa_family == AF_INET6)) {
        memcpy(&nic->ip, source, offer->src_addrlen);
    }
    if (nic->ip.any.sa_family || mep_provider_of(offer)->medium != MEP_OVER_HARDWARE)
        mep_nic_inspect(nic);
}

/* A provider makes several offers for a NIC, of which the first is its best. */
static int list_nics(struct mep_network *network, const struct fi_info *best,
                     struct mep_problem *problem)
{
    size_t largest = MEP_MAX_TRANSFER_BYTES;
    for (struct fi_info *offer = offers; offer; offer = offer->next) {
        struct mep_nic found = {0}, *nic;
        if (!is_same_provider(offer, best) || (offer != best && !is_one_nic(offer)))
            continue;
        describe(offer, &found);
        /* Without IP addresses, only the fabric's name tells that NICs reach each other. */
        if ((found.ip.any.sa_family || mep_network_wish() || is_same_fabric(offer, best)) &&
            (nic = mep_network_add_nic(network, found.name))) {
            *nic = found;
            nics[nic - network->nics].offer = offer;
            largest = mep_min(largest, offer->ep_attr->max_msg_size);
        }
    }
    network->largest_transfer = largest;
    network->frame_bytes = mep_min(
        mep_provider_of(best)->long_frames ? MEP_SOCKET_FRAME_BYTES : MEP_FRAME_BYTES, largest);
    if (largest < MEP_MIN_FRAME_BYTES)
        return mep_problem_set(problem, -EMSGSIZE,
                               "%s takes messages of up to %zu bytes, and MEP needs %d",
                               network->title, largest, MEP_MIN_FRAME_BYTES);
    return 0;
}

const char *mep_fabric_strerror(int error)
{
    return error_text(-error);
}

int mep_fabric_start(struct mep_network *network, const char *name, struct mep_problem *problem)
{
    bool for_gpus = mep_gpu_wants_nic();
    prepare_environment(name);
    int error = load(problem);
    if (error)
        return error;
    if ((error = ask(0, &offers))) {
        const char *provider = getenv("FI_PROVIDER"), *interface = getenv("FI_TCP_IFACE");
        return mep_problem_set(problem, error,
                               "libfabric has no usable provider (FI_PROVIDER=%.60s, "
                               "FI_TCP_IFACE=%.60s): %s; fi_info -t FI_EP_RDM lists what it has",
                               provider ? provider : "", interface ? interface : "",
                               error_text(-error));
    }
    uint64_t added = add_rma(network);
    if (for_gpus)
        upgrade(FI_HMEM | added);
    const struct fi_info *best = best_of(offers);
    const char *provider = best->fabric_attr->prov_name;
    snprintf(network->provider, sizeof network->provider, "%s", provider);
    snprintf(network->title, sizeof network->title, "libfabric's provider %s", provider);
    network->uses_sockets = mep_provider_of(best)->medium != MEP_OVER_HARDWARE;
    network->is_stream = mep_provider_of(best)->long_frames && best->tx_attr->iov_limit >= 2 &&
                         best->rx_attr->iov_limit >= 3 &&
                         !(best->domain_attr->mr_mode & FI_MR_LOCAL);
    /* With no NIC, a second endpoint gets the first one's address and wipes its memory. */
    network->one_device = !strcmp(provider, "psm3") && !strcmp(nic_name(best), "shm");
    if ((error = list_nics(network, best, problem)))
        mep_fabric_stop(network);
    return error;
}

struct fi_info *mep_fabric_offer(unsigned nic)
{
    return nics[nic].offer;
}

int mep_fabric_open(unsigned nic, struct fid_fabric **fabric)
{
    int error = nics[nic].fabric ? 0 : open_fabric(nics[nic].offer->fabric_attr, fabric, NULL);
    if (!error && !nics[nic].fabric)
        nics[nic].fabric = *fabric;
    *fabric = nics[nic].fabric;
    return error;
}

/* The library stays loaded: providers leave threads and exit handlers behind. */
void mep_fabric_stop(struct mep_network *network)
{
    for (unsigned nic = 0; nic < network->nic_count; nic++) {
        if (nics[nic].fabric)
            fi_close(&nics[nic].fabric->fid);
        nics[nic].fabric = NULL;
    }
    free_info(offers);
}
