#include "transport/net/ofi/fabric.h"

#include "memory/gpu/gpu.h"
#include "transport/net/ofi/environment.h"
#include "transport/net/ofi/offers.h"
#include "util/settings.h"
#include "util/system.h"
#include "util/trace.h"
#include <dlfcn.h>
#include <errno.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libfabric.so.1"

/* With an older one, efa does without RDMA on its first two generations. From 1.19 on, structures
 * are longer than in older headers. */
#define API_VERSION FI_VERSION(1, 18)
#define OLDEST_VERSION FI_VERSION(1, 9)

/* FI_OPT_EFA_EMULATED_READ, which headers before 1.18 lack. */
enum { EFA_EMULATED_READ = -(0xefa << 16) + 1 };

/* The unknown ones share a row, and psm3 has two. */
struct provider {
    char name[64];
    const struct mep_provider *row;
};

static struct provider chosen;
static struct fi_info *offers;
static uint64_t capabilities; /* that were asked of them */
static struct {
    struct fi_info *offer;
    struct fid_fabric *fabric;
} nics[MEP_MAX_NICS];

static __typeof__(fi_version) *get_version;
static __typeof__(fi_getinfo) *get_info;
static __typeof__(fi_dupinfo) *dup_info;
static __typeof__(fi_freeinfo) *free_info;
static __typeof__(fi_fabric) *open_fabric;
static __typeof__(fi_strerror) *error_text;

static int load(struct mep_problem *problem)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return mep_problem_set(problem, -ENOENT, "the network needs libfabric: %s", dlerror());
    get_version = dlsym(library, "fi_version");
    get_info = dlsym(library, "fi_getinfo");
    dup_info = dlsym(library, "fi_dupinfo");
    free_info = dlsym(library, "fi_freeinfo");
    open_fabric = dlsym(library, "fi_fabric");
    error_text = dlsym(library, "fi_strerror");
    if (!get_version || !get_info || !dup_info || !free_info || !open_fabric || !error_text)
        return mep_problem_set(problem, -ENOENT, LIBRARY " lacks functions that MEP needs");
    Dl_info file;
    if (mep_tracing(MEP_TRACE_PROVIDER) && dladdr(get_info, &file))
        mep_trace_write(MEP_TRACE_PROVIDER, "libfabric %u.%u is %s", FI_MAJOR(get_version()),
                        FI_MINOR(get_version()), file.dli_fname);
    return 0;
}

static struct provider provider_of(const struct fi_info *offer)
{
    struct provider provider = {.row = mep_provider_of(offer)};
    snprintf(provider.name, sizeof provider.name, "%s", offer->fabric_attr->prov_name);
    return provider;
}

static bool is_chosen(const struct fi_info *offer)
{
    struct provider provider = provider_of(offer);
    return provider.row == chosen.row && !strcmp(provider.name, chosen.name);
}

static bool is_another(const struct fi_info *offer)
{
    return !is_chosen(offer);
}

static bool is_flawed(const struct fi_info *offer)
{
    return mep_offer_flaw(offer);
}

static void drop(struct fi_info **list, bool (*is_unwanted)(const struct fi_info *offer))
{
    for (struct fi_info *offer; (offer = *list);) {
        if (!is_unwanted(offer)) {
            list = &offer->next;
            continue;
        }
        *list = offer->next;
        offer->next = NULL;
        free_info(offer);
    }
}

/* Of all providers if `provider` is NULL. Returns 0 or a negative error of libfabric's. */
static int ask(const struct provider *provider, uint64_t wanted, struct fi_info **result)
{
    struct fi_info *hints = dup_info(NULL);
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_TAGGED | wanted;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->ep_attr->type = FI_EP_RDM;
    /* Without it, opx before 2.1 never reports the end of a read. */
    hints->tx_attr->op_flags = FI_COMPLETION;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    /* The rules about registrations that the driver follows. */
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT |
                                  (provider && provider->row->registers_itself ? 0 : FI_MR_LOCAL) |
                                  (wanted & FI_HMEM ? FI_MR_HMEM : 0);
    hints->fabric_attr->prov_name = provider ? strdup(provider->name) : NULL;
    uint32_t version = mep_min(get_version(), API_VERSION);
    int error =
        get_info(version < OLDEST_VERSION ? OLDEST_VERSION : version, NULL, NULL, 0, hints, result);
    free_info(hints);
    return error;
}

/* Leaves the offers of one provider. */
static int choose_provider(unsigned skipped, struct mep_problem *problem)
{
    offers = NULL;
    capabilities = 0;
    int error = ask(NULL, 0, &offers);
    if (!skipped && mep_tracing(MEP_TRACE_PROVIDER))
        mep_offers_trace(offers);
    for (drop(&offers, is_flawed); offers; skipped--) {
        chosen = provider_of(mep_offer_best(offers));
        if (!skipped && mep_tracing(MEP_TRACE_PROVIDER))
            mep_offers_trace_losers(offers, mep_offer_best(offers));
        drop(&offers, skipped ? is_chosen : is_another);
        if (skipped)
            continue;
        MEP_TRACE(MEP_TRACE_PROVIDER,
                  "%s is the first, by MEP_NIC, live links and speed, that has not failed",
                  chosen.name);
        return 0;
    }
    const char *interface = getenv("FI_TCP_IFACE"),
               *origin = mep_setting_origin(&mep_settings, "MEP_PROVIDER");
    error = error ? error : -FI_ENODATA;
    return mep_problem_set(problem, error,
                           "libfabric has no usable provider (%s=%.60s, FI_TCP_IFACE=%.60s): %s; "
                           "fi_info -t FI_EP_RDM lists what it has",
                           origin ? origin : "FI_PROVIDER",
                           mep_settings.provider ? mep_settings.provider : "",
                           interface ? interface : "", error_text(-error));
}

/* Returns whether the offers now have these capabilities too, which are no reason to take another
 * provider. */
static bool upgrade(uint64_t added, const char *what)
{
    struct fi_info *with = NULL;
    ask(&chosen, capabilities | added, &with);
    drop(&with, is_flawed);
    drop(&with, is_another);
    bool has = with && mep_offer_best(with)->domain_attr->mr_key_size <= sizeof(uint64_t);
    MEP_TRACE(MEP_TRACE_PROVIDER, "%s %s %s", chosen.name, has ? "grants" : "refuses", what);
    if (has) {
        free_info(offers);
        offers = with;
        capabilities |= added;
    } else if (with) {
        free_info(with);
    }
    return has;
}

static void add_rma(struct mep_network *network)
{
    bool is_forced = mep_settings.ofi_rma == MEP_SWITCH_ON;
    /* Over sockets RMA needs the target's CPU, as packets do, and cannot share their system calls.
     */
    if (!is_forced &&
        (mep_settings.ofi_rma == MEP_SWITCH_OFF || chosen.row->medium != MEP_OVER_HARDWARE))
        return;
    network->rma_for_windows = ((chosen.row->has_atomics || is_forced) &&
                                upgrade(FI_RMA | FI_ATOMIC, "RMA with atomics")) ||
                               upgrade(FI_RMA, "RMA");
    network->rma_for_messages = network->rma_for_windows && (chosen.row->has_rdma || is_forced);
}

/* Only an endpoint can tell. An efa that is too old to be asked is better left to its own ways. */
static bool emulates_reads(const struct mep_network *network)
{
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    bool emulates = true;
    unsigned nic = 0;
    while (nic < network->nic_count && network->nics[nic].down)
        nic++;
    if (get_version() < API_VERSION || nic == network->nic_count || mep_fabric_open(nic, &fabric) ||
        fi_domain(fabric, nics[nic].offer, &domain, NULL))
        return true;
    if (!fi_endpoint(domain, nics[nic].offer, &endpoint, NULL)) {
        fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, EFA_EMULATED_READ, &emulates,
                  &(size_t){sizeof emulates});
        fi_close(&endpoint->fid);
    }
    fi_close(&domain->fid);
    MEP_TRACE(MEP_TRACE_PROVIDER, "%s reads %s", chosen.name, emulates ? "by messages" : "by RDMA");
    return emulates;
}

/* A provider makes several offers for a NIC, of which the first is its best. */
static int list_nics(struct mep_network *network, const struct fi_info *best,
                     struct mep_problem *problem)
{
    size_t largest = MEP_MAX_TRANSFER_BYTES;
    for (struct fi_info *offer = offers; offer; offer = offer->next) {
        struct mep_nic found, *nic;
        if (offer != best && !mep_offer_is_one_nic(offer))
            continue;
        mep_offer_describe(offer, &found);
        if ((nic = mep_network_add_nic(network, found.name))) {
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

const char *mep_fabric_advice(void)
{
    if (chosen.row->medium != MEP_OVER_HARDWARE)
        return "";
    /* The service that needs none is off unless a site has turned it on. */
    if (!strcmp(chosen.name, "cxi") && !getenv("SLINGSHOT_VNIS"))
        return "; SLINGSHOT_VNIS is not set, so the rank may have no VNI: start the job with srun, "
               "or with mpirun in a Slurm allocation";
    return "; each rank needs one of the NIC's contexts, and room under ulimit -l";
}

int mep_fabric_start(struct mep_network *network, const char *name, struct mep_problem *problem)
{
    bool for_gpus = mep_gpu_wants_nic();
    mep_ofi_prepare(network, name);
    int error = load(problem);
    if (error || (error = choose_provider(network->skipped, problem)))
        return error;
    if (chosen.row->has_own_shm)
        upgrade(FI_REMOTE_COMM, "endpoints with no shared memory");
    add_rma(network);
    upgrade(FI_MULTI_RECV, "multi-receive buffers");
    if (for_gpus)
        upgrade(FI_HMEM, "device memory");
    const struct fi_info *best = mep_offer_best(offers);
    const char *provider = best->fabric_attr->prov_name;
    snprintf(network->provider, sizeof network->provider, "%s", provider);
    snprintf(network->title, sizeof network->title, "libfabric's provider %s", provider);
    network->uses_sockets = mep_provider_of(best)->medium != MEP_OVER_HARDWARE;
    network->grade = network->uses_sockets      ? MEP_GRADE_SOCKETS
                     : chosen.row->by_datagrams ? MEP_GRADE_DATAGRAMS
                                                : MEP_GRADE_NATIVE;
    network->gathers = network->is_stream =
        mep_provider_of(best)->long_frames && best->tx_attr->iov_limit >= 2 &&
        best->rx_attr->iov_limit >= 3 && !(best->domain_attr->mr_mode & FI_MR_LOCAL);
    mep_fabric_describe_memory(network, best);
    /* With no NIC, a second endpoint gets the first one's address and wipes its memory. */
    network->one_device = !strcmp(provider, "psm3") && best->domain_attr->name &&
                          !strcmp(best->domain_attr->name, "shm");
    if ((error = list_nics(network, best, problem))) {
        mep_fabric_stop(network);
        return error;
    }
    if (network->rma_for_messages && mep_settings.ofi_rma != MEP_SWITCH_ON &&
        !strcmp(provider, "efa"))
        network->rma_for_messages = !emulates_reads(network);
    MEP_TRACE(MEP_TRACE_PROVIDER, "%s injects %zu bytes and moves %zu at once; mr_mode is %#x",
              provider, best->tx_attr->inject_size, network->largest_transfer,
              (unsigned)best->domain_attr->mr_mode);
    return 0;
}

struct fi_info *mep_fabric_offer(unsigned nic)
{
    return nics[nic].offer;
}

int mep_fabric_open(unsigned nic, struct fid_fabric **fabric)
{
    if (!strcmp(chosen.name, "opx"))
        mep_ofi_select_hfi(nics[nic].offer->domain_attr->name);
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
