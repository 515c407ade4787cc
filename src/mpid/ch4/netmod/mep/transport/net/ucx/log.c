/* UCX only logs that it is out of memory or descriptors. It then tries again for ever, fails an
 * assertion, or closes its listening socket, so that the blame falls on another rank. It also logs
 * errors that are none. */
#include "transport/net/ucx/library.h"

#include "transport/net/variables.h"
#include "util/resources.h"
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <ucs/debug/log_def.h>

static _Thread_local bool muted;
/* The log is the process's, and UCX's own thread writes to it too. */
static _Atomic(const struct mep_network *) logging;

void mep_ucp_log_for(const struct mep_network *network)
{
    logging = network;
}

void mep_ucp_mute_log(bool mute)
{
    muted = mute && !getenv("UCX_LOG_LEVEL");
}

/* Its TCP transport calls a peer again that has closed its sockets, even one that was free to go.
 * If a transfer fails for that, MEP says so itself. */
static bool is_about_departure(const struct mep_network *network, const char *file)
{
    return network && (network->expects_departures || network->dynamic_count) &&
           (strstr(file, "tcp") || strstr(file, "sock")) && !getenv("UCX_LOG_LEVEL");
}

/* MEP turns ibv_fork_init off only where the kernel has no need of it. */
static bool is_about_fork(const char *function)
{
    return mep_ucp.spares_fork_init && !strcmp(function, "uct_ib_fork_warn");
}

static void die_if_short(const char *format, va_list arguments)
{
    int error = errno;
    char shortage[MEP_MESSAGE_BYTES] = "", text[MEP_MESSAGE_BYTES];
    if (error == ENOMEM || error == EMFILE)
        mep_resources_explain(shortage, sizeof shortage);
    /* Its pools grow with the traffic. */
    if (!shortage[0] && strstr(format, "allocate memory pool (") &&
        mep_locked_memory_limit() != UINT64_MAX)
        snprintf(shortage, sizeof shortage, "; raise ulimit -l, which is %llu",
                 (unsigned long long)mep_locked_memory_limit() >> 10);
    errno = error;
    if (!shortage[0])
        return;
    vsnprintf(text, sizeof text, format, arguments);
    mep_die("UCX: %.300s%s", text, shortage);
}

static ucs_log_func_rc_t heed(const char *file, unsigned line, const char *function,
                              ucs_log_level_t level, const ucs_log_component_config_t *component,
                              const char *format, va_list arguments)
{
    (void)line, (void)component;
    const struct mep_network *network = logging;
    if (level <= UCS_LOG_LEVEL_ERROR && !(network && network->expects_departures))
        die_if_short(format, arguments);
    bool dropped = (muted && level != UCS_LOG_LEVEL_FATAL) || is_about_fork(function) ||
                   (level == UCS_LOG_LEVEL_ERROR && is_about_departure(network, file));
    return dropped ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

static void aborted(int number)
{
    char shortage[MEP_MESSAGE_BYTES] = "";
    mep_resources_explain(shortage, sizeof shortage);
    if (shortage[0])
        mep_die("the process has aborted%s", shortage);
    raise(number);
}

void mep_ucp_heed_aborts(void)
{
    struct sigaction present, ours = {.sa_handler = aborted, .sa_flags = SA_RESETHAND};
    if (mep_resource_limit(RLIMIT_AS) == UINT64_MAX || sigaction(SIGABRT, NULL, &present) ||
        present.sa_handler != SIG_DFL)
        return;
    /* Its backtrace crashes without memory. */
    mep_variable_prefer("UCX_HANDLE_ERRORS", "none");
    sigaction(SIGABRT, &ours, NULL);
}

void mep_ucp_heed_log(void *library)
{
    static bool heeding;
    __typeof__(ucs_log_push_handler) *push_handler = dlsym(library, "ucs_log_push_handler");
    if (push_handler && !heeding)
        push_handler(heed);
    heeding = true;
}
