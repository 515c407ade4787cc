#include "ofi/fabric.h"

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

struct mep_fabric mep_fabric;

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

static bool is_provider(const struct fi_info *info, const char *name)
{
    const char *provider = info->fabric_attr->prov_name;
    return strcspn(provider, ";") == strlen(name) && !strncmp(provider, name, strlen(name));
}

/* Lower is better. libfabric lists hardware first, but not the providers over IP by speed. */
static int rank_of(const struct fi_info *info)
{
    bool layered = strchr(info->fabric_attr->prov_name, ';') != NULL;
    if (is_provider(info, "shm"))
        return 4;
    if (is_provider(info, "sockets") || is_provider(info, "udp"))
        return 3;
    if (is_provider(info, "tcp") || is_provider(info, "net"))
        return layered ? 2 : 1;
    return 0;
}

/* The best provider that has these capabilities too. Returns 0 or a negative error of libfabric's.
 */
static int find_provider(uint64_t capabilities, struct fi_info **result)
{
    struct fi_info *hints = dup_info(NULL), *offers;
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_TAGGED | capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    /* The rules about registrations that device.c follows. */
    hints->domain_attr->mr_mode =
        FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    int error = get_info(FI_VERSION(1, 9), NULL, NULL, 0, hints, &offers);
    free_info(hints);
    if (error)
        return error;
    const struct fi_info *best = offers;
    for (const struct fi_info *offer = best->next; offer; offer = offer->next)
        best = rank_of(offer) < rank_of(best) ? offer : best;
    *result = dup_info(best);
    free_info(offers);
    return *result ? 0 : -FI_ENOMEM;
}

/* RMA is no reason to take another provider. */
static void add_rma(void)
{
    struct fi_info *plain = mep_fabric.info, *with;
    if (mep_settings.ofi_rma == MEP_RMA_OFF || find_provider(FI_RMA, &with))
        return;
    if (strcmp(with->fabric_attr->prov_name, plain->fabric_attr->prov_name) != 0 ||
        with->domain_attr->mr_key_size > sizeof(uint64_t)) {
        free_info(with);
        return;
    }
    bool emulated = mep_network.uses_sockets || is_provider(with, "psm2") ||
                    is_provider(with, "psm3") || is_provider(with, "opx");
    free_info(plain);
    mep_fabric.info = with;
    mep_network.rma_for_windows = true;
    mep_network.rma_for_messages = !emulated || mep_settings.ofi_rma == MEP_RMA_ON;
}

static int choose_provider(struct mep_problem *problem)
{
    int error = find_provider(0, &mep_fabric.info);
    if (error) {
        const char *provider = getenv("FI_PROVIDER"), *interface = getenv("FI_TCP_IFACE");
        return mep_problem_set(problem, error,
                               "libfabric has no usable provider (FI_PROVIDER=%.60s, "
                               "FI_TCP_IFACE=%.60s): %s; fi_info -t FI_EP_RDM lists what it has",
                               provider ? provider : "", interface ? interface : "",
                               error_text(-error));
    }
    mep_network.uses_sockets = rank_of(mep_fabric.info) > 0;
    add_rma();
    mep_network.frame_bytes =
        mep_min(rank_of(mep_fabric.info) == 1 ? MEP_SOCKET_FRAME_BYTES : MEP_FRAME_BYTES,
                mep_fabric.info->ep_attr->max_msg_size);
    mep_network.largest_transfer =
        mep_min(mep_fabric.info->ep_attr->max_msg_size, MEP_MAX_TRANSFER_BYTES);
    const char *provider = mep_fabric.info->fabric_attr->prov_name;
    snprintf(mep_network.provider, sizeof mep_network.provider, "%s", provider);
    snprintf(mep_network.nic, sizeof mep_network.nic, "%s", mep_fabric.info->domain_attr->name);
    snprintf(mep_network.title, sizeof mep_network.title, "libfabric's provider %s (%s)", provider,
             mep_fabric.info->domain_attr->name);
    return 0;
}

const char *mep_fabric_strerror(int error)
{
    return error_text(-error);
}

int mep_fabric_start(const char *job, struct mep_problem *problem)
{
    prepare_environment(job);
    int error = load(problem);
    if (!error)
        error = choose_provider(problem);
    if (error)
        return error;
    error = open_fabric(mep_fabric.info->fabric_attr, &mep_fabric.fabric, NULL);
    if (error)
        return mep_problem_set(problem, error, "cannot open libfabric's provider %s: %s",
                               mep_fabric.info->fabric_attr->prov_name, error_text(-error));
    return 0;
}

/* The library stays loaded: providers leave threads and exit handlers behind. */
void mep_fabric_stop(void)
{
    fi_close(&mep_fabric.fabric->fid);
    free_info(mep_fabric.info);
    mep_fabric = (struct mep_fabric){0};
}
