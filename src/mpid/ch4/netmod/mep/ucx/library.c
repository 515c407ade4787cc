#include "ucx/library.h"

#include "util/settings.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libucp.so.0"

/* Statuses are moved by this, out of the range of errno. */
enum { STATUS_SHIFT = -1000 };

struct mep_ucp mep_ucp;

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
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return mep_problem_set(problem, -ENOENT, "MEP_FABRICS asks for UCX: %s", dlerror());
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

static ucs_status_t open_context(ucp_context_h *context)
{
    ucp_params_t params = {.field_mask =
                               UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA,
                           .mt_workers_shared = 1};
    ucp_config_t *config;
    ucs_status_t status = mep_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    /* The shorter form, since an address must fit in the name of an MPI port. */
    prefer(config, "UCX_ADDRESS_VERSION", "v2");
    /* A frame must leave without a further call by its sender. */
    prefer(config, "UCX_RNDV_THRESH", "65k");
    status = mep_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, context);
    mep_ucp.config_release(config);
    return status;
}

/* Only the printed description tells which transports and devices the user's settings leave. */
static void inspect(ucp_context_h context)
{
    char *text = NULL, *rest;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream)
        mep_die("out of memory");
    mep_ucp.context_print_info(context, stream);
    fclose(stream);
    bool tcp = false, hardware = false;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char transport[32], device[64];
        if (sscanf(line, "# resource %*d : md %*d dev %*d flags %*s %31[^/]/%63s", transport,
                   device) != 2)
            continue;
        tcp |= !strcmp(transport, "tcp");
        hardware |= strchr(device, ':') != NULL;
    }
    free(text);
    mep_ucp.has_nic = tcp || hardware;
    mep_network.uses_sockets = tcp && !hardware;
}

int mep_ucp_start(const char *job, struct mep_problem *problem)
{
    (void)job;
    int error = load(problem);
    if (error)
        return error;
    snprintf(mep_network.provider, sizeof mep_network.provider, "UCX");
    const char *nics = getenv("UCX_NET_DEVICES");
    snprintf(mep_network.nic, sizeof mep_network.nic, "%s", nics ? nics : "all");
    snprintf(mep_network.title, sizeof mep_network.title, "UCX %s", mep_ucp.get_version_string());
    if ((error = mep_ucp_result(open_context(&mep_ucp.context)))) {
        const char *transports = getenv("UCX_TLS"), *devices = getenv("UCX_NET_DEVICES");
        return mep_problem_set(problem, error,
                               "%s cannot start (UCX_TLS=%.60s, UCX_NET_DEVICES=%.60s): %s; "
                               "ucx_info -d lists what it has",
                               mep_network.title, transports ? transports : "",
                               devices ? devices : "", mep_ucp_strerror(error));
    }
    inspect(mep_ucp.context);
    mep_network.frame_bytes = mep_network.uses_sockets ? MEP_SOCKET_FRAME_BYTES : MEP_FRAME_BYTES;
    mep_network.largest_transfer = MEP_MAX_TRANSFER_BYTES;
    /* For a long message, UCX chooses RMA by itself. */
    mep_network.rma_for_windows = mep_settings.ofi_rma != MEP_RMA_OFF;
    return 0;
}

/* The library stays loaded: it has a thread, and has hooked the calls that map memory. */
void mep_ucp_stop(void)
{
    mep_ucp.cleanup(mep_ucp.context);
}
