/* Tells a host that has gone from one that has nothing to say. Its kernel answers probes whatever
 * its processes do. TCP_USER_TIMEOUT would be simpler, but it also drops a peer that only does not
 * read, such as an mpirun whose output goes to a pager. */
#include "pm/hydra/mep_hydra.h"
#include "util/settings.h"
#include "util/system.h"
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

enum { PROBES = 16, MAX_INTERVAL_S = 32767, MARGIN_S = 5 };

static int64_t limit_s; /* 0 for none */

static void read_limit(const char *timeout)
{
    /* The ranks report a wrong value. */
    struct mep_problem unreported;
    mep_setting_override("MEP_LINK_TIMEOUT", timeout, &unreported);
    mep_settings_read(&mep_settings, &unreported);
    /* A rank that has lost the same link can say more, so it gets time to speak first. */
    if (mep_settings.link_timeout != MEP_AUTO)
        limit_s = mep_settings.link_timeout + mep_settings.link_timeout / 4 + MARGIN_S;
}

static bool set(int descriptor, int level, int option, int value)
{
    return !setsockopt(descriptor, level, option, &value, sizeof value);
}

void mep_keepalive_enable(int descriptor, const char *timeout)
{
    /* The kernel's own verdict comes later, for a process that is stuck in a read. */
    if (!set(descriptor, IPPROTO_TCP, TCP_KEEPCNT, PROBES + MARGIN_S))
        return;
    if (!limit_s)
        read_limit(timeout);
    int interval_s = (int)mep_min(limit_s / PROBES + 1, MAX_INTERVAL_S);
    set(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, interval_s);
    set(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, interval_s);
    set(descriptor, SOL_SOCKET, SO_KEEPALIVE, limit_s != 0);
    /* So that a write which is stuck comes back to ask. */
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));
}

bool mep_keepalive_has_failed(int descriptor)
{
    struct tcp_info state;
    /* The probes of a full window are minutes apart, so a long silence is not enough. */
    return limit_s &&
           !getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof state}) &&
           state.tcpi_retransmits + state.tcpi_probes >= 3 &&
           state.tcpi_last_ack_recv / 1000 >= limit_s;
}
