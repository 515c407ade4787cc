#include "transport/net/ucx/library.h"

#include "transport/net/ucx/admission.h"
#include "util/settings.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libucp.so.0"

/* Statuses are moved by this, out of the range of errno. */
enum { STATUS_SHIFT = -1000 };
enum { FACT_BYTES = 32 };

struct mep_ucp mep_ucp;

static ucp_context_h contexts[MEP_MAX_NICS];
static __typeof__(ucs_status_string) *status_string;

int mep_ucp_result(ucs_status_t status)
{
    if (status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED)
        return -ECONNRESET;
    return status == UCS_OK ? 0 : STATUS_SHIFT + status;
}

const char *mep_ucp_strerror(int error)
{
    return error < STATUS_SHIFT ? status_string(error - STATUS_SHIFT) : strerror(-error);
}

static void *find(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

static int load(struct mep_problem *problem)
{
    /* Else loading it takes over six signals. */
    setenv("UCX_ERROR_SIGNALS", "", 0);
    setenv("UCX_DEBUG_SIGNO", "0", 0);
    mep_ucp_heed_aborts();
    void *library = mep_admission_load(LIBRARY);
    if (!library)
        return mep_problem_set(problem, -ENOENT, "MEP_FABRICS asks for UCX: %s", dlerror());
    mep_ucp_heed_log(library);
    const char *missing = NULL;
#define FIND(name) mep_ucp.name = find(library, "ucp_" #name, &missing);
    MEP_UCP_FUNCTIONS(FIND)
    status_string = find(library, "ucs_status_string", &missing);
    if (missing)
        return mep_problem_set(problem, -ENOENT, LIBRARY " lacks %s: it is too old", missing);
    return 0;
}

/* For our context alone, and unless the user has set it. */
static void prefer(ucp_config_t *config, const char *variable, const char *value)
{
    if (!getenv(variable))
        mep_ucp.config_modify(config, variable + strlen("UCX_"), value);
}

/* `nic` is NULL for all that the user allows. */
static ucs_status_t open_context(const char *nic, ucp_context_h *context)
{
    uint64_t rma = mep_network.rma_for_windows ? UCP_FEATURE_RMA : 0;
    ucp_params_t params = {.field_mask =
                               UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                           .features = UCP_FEATURE_TAG | rma,
                           .mt_workers_shared = 1};
    ucp_config_t *config;
    ucs_status_t status = mep_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    /* The shorter form, since an address must fit in the name of an MPI port. */
    prefer(config, "UCX_ADDRESS_VERSION", "v2");
    /* A frame must leave without a further call by its sender. Longer messages are sent after their
     * receive is posted, so a second rendezvous pays only where it leads to RDMA. */
    prefer(config, "UCX_RNDV_THRESH", mep_network.uses_sockets ? "inf" : "17k");
    /* Else even a short frame is registered, which costs more than a copy. */
    if (mep_network.uses_sockets)
        prefer(config, "UCX_ZCOPY_THRESH", "7k");
    /* Its shared memory would go unused, and a rank that is killed may leave a file of it. */
    if (nic)
        prefer(config, "UCX_SHM_DEVICES", "");
    if (nic)
        status = mep_ucp.config_modify(config, "NET_DEVICES", nic);
    if (status == UCS_OK)
        status = mep_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, context);
    mep_ucp.config_release(config);
    return status;
}

/* Reads a fact about a port such as mlx5_0:1. The text is empty if there is none. */
static void read_fact(const char *port, const char *fact, char text[static FACT_BYTES])
{
    char path[256];
    int length = (int)strcspn(port, ":");
    snprintf(path, sizeof path, "/sys/class/infiniband/%.*s/ports/%s/%s", length, port,
             port + length + 1, fact);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(text, FACT_BYTES, file))
        text[0] = '\0';
    if (file)
        fclose(file);
}

/* In rising order of speed. NICs of different kinds do not reach each other. */
enum kind { NO_NIC, TCP, ETHERNET_RDMA, OTHER_RDMA };

static enum kind kind_of(const char *transport, const char *device)
{
    char layer[FACT_BYTES];
    if (!strcmp(transport, "tcp"))
        return TCP;
    if (!strchr(device, ':'))
        return NO_NIC;
    read_fact(device, "link_layer", layer);
    return strcmp(layer, "Ethernet\n") ? OTHER_RDMA : ETHERNET_RDMA;
}

static void add_nic(const char *device, enum kind kind)
{
    char rate[FACT_BYTES];
    struct mep_nic *nic = mep_network_add_nic(device);
    if (nic && kind == TCP) {
        mep_nic_inspect(nic);
    } else if (nic) {
        read_fact(device, "rate", rate);
        nic->mbps = 1000 * strtoul(rate, NULL, 10);
    }
}

/* Lists the NICs of the best kind, or of the kind that the user names. Only the printed description
 * tells which the user's settings of UCX leave. */
static void list_nics(ucp_context_h context)
{
    char *text = NULL, *rest;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream)
        mep_die("out of memory");
    mep_ucp.context_print_info(context, stream);
    fclose(stream);
    struct {
        char name[64];
        enum kind kind;
    } *found = mep_alloc_lines((bytes / strlen("# resource ") + 1) * sizeof *found);
    const char *wish = mep_network_wish() ? mep_network_wish() : "";
    enum kind best = NO_NIC, named = NO_NIC;
    size_t count = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char transport[32], *device = found[count].name;
        if (sscanf(line, "# resource %*s : md %*s dev %*s flags %*s %31[^/]/%63s", transport,
                   device) != 2)
            continue;
        enum kind kind = found[count++].kind = kind_of(transport, device);
        best = kind > best ? kind : best;
        named = kind > named && mep_nic_is_listed(device, wish, false) ? kind : named;
    }
    best = named ? named : best;
    for (size_t i = 0; i < count && best; i++) {
        if (found[i].kind == best)
            add_nic(found[i].name, best);
    }
    if (!best)
        mep_network_add_nic("none");
    mep_ucp.has_nic = best != NO_NIC;
    mep_network.uses_sockets = best == TCP;
    free(found);
    free(text);
}

int mep_ucp_start(const char *job, struct mep_problem *problem)
{
    (void)job;
    int error = load(problem);
    if (error)
        return error;
    snprintf(mep_network.provider, sizeof mep_network.provider, "UCX");
    snprintf(mep_network.title, sizeof mep_network.title, "UCX %s", mep_ucp.get_version_string());
    ucp_context_h all;
    if ((error = mep_ucp_result(open_context(NULL, &all)))) {
        const char *transports = getenv("UCX_TLS"), *devices = getenv("UCX_NET_DEVICES");
        return mep_problem_set(problem, error,
                               "%s cannot start (UCX_TLS=%.60s, UCX_NET_DEVICES=%.60s): %s; "
                               "ucx_info -d lists what it has",
                               mep_network.title, transports ? transports : "",
                               devices ? devices : "", mep_ucp_strerror(error));
    }
    list_nics(all);
    mep_ucp.cleanup(all);
    /* Each segment takes a system call, and by default has 8 KiB. These hold a frame, and two. */
    if (mep_network.uses_sockets && !getenv("UCX_TCP_TX_SEG_SIZE") &&
        !getenv("UCX_TCP_RX_SEG_SIZE")) {
        setenv("UCX_TCP_TX_SEG_SIZE", "66k", 0);
        setenv("UCX_TCP_RX_SEG_SIZE", "132k", 0);
    }
    /* UCX would drop an idle connection after some seconds without a link. */
    if (mep_network.uses_sockets)
        setenv("UCX_TCP_KEEPIDLE", "7200s", 0);
    mep_network.frame_bytes = mep_network.uses_sockets ? MEP_SOCKET_FRAME_BYTES : MEP_FRAME_BYTES;
    mep_network.largest_transfer = MEP_MAX_TRANSFER_BYTES;
    /* For a long message, UCX chooses RMA by itself. Over TCP it would serve a read or write of any
     * address, registered or not, so there a context does without the feature. */
    mep_network.rma_for_windows =
        mep_settings.ofi_rma != MEP_SWITCH_OFF && !mep_network.uses_sockets;
    return 0;
}

int mep_ucp_open(unsigned nic, ucp_context_h *context)
{
    const char *name = mep_ucp.has_nic ? mep_network.nics[nic].name : NULL;
    int error = contexts[nic] ? 0 : mep_ucp_result(open_context(name, &contexts[nic]));
    *context = contexts[nic];
    return error;
}

/* The library stays loaded: it has a thread, and has hooked the calls that map memory. */
void mep_ucp_stop(void)
{
    for (unsigned nic = 0; nic < mep_network.nic_count; nic++) {
        if (contexts[nic])
            mep_ucp.cleanup(contexts[nic]);
        contexts[nic] = NULL;
    }
    mep_admission_stop();
}
