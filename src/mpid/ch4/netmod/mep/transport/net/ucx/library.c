#include "transport/net/ucx/library.h"

#include "transport/net/ucx/admission.h"
#include "transport/net/variables.h"
#include "util/checker.h"
#include "util/settings.h"
#include "util/thread.h"
#include "util/trace.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libucp.so.0"

/* Statuses are moved by this, out of the range of errno. */
enum { STATUS_SHIFT = -1000 };

struct mep_ucp mep_ucp;

static ucp_context_h contexts[MEP_MAX_NICS];
static __typeof__(ucs_status_string) *status_string;

int mep_ucp_result(ucs_status_t status)
{
    if (status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED)
        return -ECONNRESET;
    if (status == UCS_ERR_CANCELED)
        return -ECANCELED;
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
    mep_variable_prefer("UCX_ERROR_SIGNALS", "%s", "");
    mep_variable_prefer("UCX_DEBUG_SIGNO", "0");
    /* Its hook in madvise would call ThreadSanitizer from a thread that has ended. */
    if (mep_checker_is_on())
        mep_variable_prefer("UCX_MEM_EVENTS", "n");
    mep_ucp_heed_aborts();
    void *library = mep_admission_load(LIBRARY);
    if (!library)
        return mep_problem_set(problem, -ENOENT, "the network needs UCX: %s", dlerror());
    mep_ucp_heed_log(library);
    const char *missing = NULL;
#define FIND(name) mep_ucp.name = find(library, "ucp_" #name, &missing);
    MEP_UCP_FUNCTIONS(FIND)
    mep_ucp.vm_munmap = find(library, "ucm_vm_munmap", &missing);
    status_string = find(library, "ucs_status_string", &missing);
    if (missing)
        return mep_problem_set(problem, -ENOENT, LIBRARY " lacks %s: it is too old", missing);
    Dl_info file;
    if (mep_tracing(MEP_TRACE_PROVIDER) && dladdr(mep_ucp.cleanup, &file))
        mep_trace_write(MEP_TRACE_PROVIDER, "UCX %s is %s", mep_ucp.get_version_string(),
                        file.dli_fname);
    return 0;
}

/* For our context alone, and unless the user has set it. */
static void prefer(ucp_config_t *config, const char *variable, const char *value)
{
    if (!getenv(variable))
        mep_ucp.config_modify(config, variable + strlen("UCX_"), value);
}

enum context_purpose { FOR_TRAFFIC, FOR_TRIAL };

/* `nic` is NULL for all that the user allows, or empty for none. */
static ucs_status_t open_context(const struct mep_network *network, const char *nic,
                                 enum context_purpose purpose, ucp_context_h *context)
{
    uint64_t rma =
        network->rma_for_windows ? UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 : 0;
    ucp_params_t params = {.field_mask =
                               UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP | rma,
                           .mt_workers_shared = 1};
    /* In a large job it then takes DC or UD, whose memory does not grow with the peers. */
    if (network->peers) {
        params.field_mask |= UCP_PARAM_FIELD_ESTIMATED_NUM_EPS | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN;
        params.estimated_num_eps = network->peers;
        params.estimated_num_ppn = network->job->size - network->peers;
    }
    ucp_config_t *config;
    ucs_status_t status = mep_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    /* The shorter form, since an address must fit in the name of an MPI port. */
    prefer(config, "UCX_ADDRESS_VERSION", "v2");
    /* A frame must leave without a further call by its sender. Longer messages are sent after their
     * receive is posted, so a second rendezvous pays only where it leads to RDMA. */
    prefer(config, "UCX_RNDV_THRESH", network->uses_sockets ? "inf" : "17k");
    /* Else even a short frame is registered, which costs more than a copy. */
    if (network->uses_sockets)
        prefer(config, "UCX_ZCOPY_THRESH", "7k");
    /* Its shared memory would go unused, and a rank that is killed may leave a file of it. */
    if (nic && *nic)
        prefer(config, "UCX_SHM_DEVICES", "");
    /* UCX refuses a context that has no device at all. */
    if (purpose == FOR_TRIAL) {
        mep_ucp.config_modify(config, "SHM_DEVICES", "");
        mep_ucp.config_modify(config, "ACC_DEVICES", "");
        mep_ucp.config_modify(config, "SELF_DEVICES", "");
    }
    if (nic)
        status = mep_ucp.config_modify(config, "NET_DEVICES", nic);
    sigset_t signals = mep_signals_block();
    if (status == UCS_OK)
        status = mep_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, context);
    mep_signals_restore(signals);
    mep_ucp.config_release(config);
    return status;
}

bool mep_ucp_can_use(const struct mep_network *network, const char *nic)
{
    ucp_context_h context;
    mep_ucp_mute_log(true);
    ucs_status_t status = open_context(network, nic, FOR_TRIAL, &context);
    mep_ucp_mute_log(false);
    if (status == UCS_OK)
        mep_ucp.cleanup(context);
    return status == UCS_OK;
}

/* With no NIC, UCX may yet reach this host. It warns here of names that it does not know. */
static int check_without_nic(const struct mep_network *network, struct mep_problem *problem)
{
    ucp_context_h context;
    const char *transports = getenv("UCX_TLS"), *devices = getenv("UCX_NET_DEVICES");
    int error = mep_ucp_result(open_context(network, NULL, FOR_TRAFFIC, &context));
    if (error)
        return mep_problem_set(problem, error,
                               "%s cannot start (UCX_TLS=%.60s, UCX_NET_DEVICES=%.60s): %s; "
                               "ucx_info -d lists what it has",
                               network->title, transports ? transports : "", devices ? devices : "",
                               mep_ucp_strerror(error));
    mep_ucp.cleanup(context);
    return 0;
}

int mep_ucp_start(struct mep_network *network, const char *name, struct mep_problem *problem)
{
    int error = load(problem);
    if (error)
        return error;
    snprintf(network->provider, sizeof network->provider, "UCX");
    snprintf(network->title, sizeof network->title, "UCX %s", mep_ucp.get_version_string());
    mep_ucp_prepare_memory();
    mep_ucp_list_nics(network);
    mep_ucp.job = network->grade == MEP_GRADE_NATIVE ? (uint32_t)mep_hash(name) | 1 : 0;
    if (!mep_ucp.has_nic && (error = check_without_nic(network, problem)))
        return error;
    /* Each segment takes a system call, and by default has 8 KiB. These hold a frame, and two. */
    if (network->uses_sockets && !getenv("UCX_TCP_TX_SEG_SIZE") && !getenv("UCX_TCP_RX_SEG_SIZE")) {
        mep_variable_prefer("UCX_TCP_TX_SEG_SIZE", "66k");
        mep_variable_prefer("UCX_TCP_RX_SEG_SIZE", "132k");
    }
    /* UCX would drop an idle connection after some seconds without a link. */
    if (network->uses_sockets)
        mep_variable_prefer("UCX_TCP_KEEPIDLE", "7200s");
    /* A context has one NIC. To rank it, UCX would read /proc/net again and again, and abort once
     * that has gone with the process's first thread. */
    if (network->uses_sockets)
        mep_variable_prefer("UCX_TCP_PREFER_DEFAULT", "n");
    network->frame_bytes = network->uses_sockets ? MEP_SOCKET_FRAME_BYTES : MEP_FRAME_BYTES;
    network->gathers = network->uses_sockets;
    network->largest_transfer = MEP_MAX_TRANSFER_BYTES;
    mep_ucp_describe_memory(network);
    /* Over TCP UCX would serve a read or write of any address, registered or not, so there a
     * context does without the feature. */
    network->rma_for_windows = mep_settings.ofi_rma != MEP_SWITCH_OFF && !network->uses_sockets;
    return 0;
}

int mep_ucp_open(const struct mep_network *network, unsigned nic, ucp_context_h *context)
{
    const char *name = mep_ucp.has_nic ? network->nics[nic].name : "";
    int error = contexts[nic]
                    ? 0
                    : mep_ucp_result(open_context(network, name, FOR_TRAFFIC, &contexts[nic]));
    mep_ucp_log_for(network);
    *context = contexts[nic];
    return error;
}

/* The library stays loaded: it has a thread, and has hooked the calls that map memory. */
void mep_ucp_stop(struct mep_network *network)
{
    for (unsigned nic = 0; nic < network->nic_count; nic++) {
        if (contexts[nic])
            mep_ucp.cleanup(contexts[nic]);
        contexts[nic] = NULL;
    }
    mep_ucp_log_for(NULL);
    mep_admission_stop();
}
