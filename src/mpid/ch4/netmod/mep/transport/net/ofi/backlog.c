#include "transport/net/ofi/backlog.h"

#include "util/message.h"
#include "util/resources.h"
#include <poll.h>
#include <string.h>
#include <sys/resource.h>

enum { LOOK_NS = 500000000, LOOKS_OF_PATIENCE = 4 };

static bool listens_at(int descriptor, const union mep_ip *ip)
{
    union mep_ip own = {0};
    int listens = 0;
    return !getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens,
                       &(socklen_t){sizeof listens}) &&
           listens && !getsockname(descriptor, &own.any, &(socklen_t){sizeof own}) &&
           !memcmp(&own.any, &ip->any, mep_ip_bytes(ip));
}

/* The provider does not say which descriptor it is, but all are in use by now. */
static bool has_callers(const union mep_ip *listener)
{
    int count = (int)mep_resource_limit(RLIMIT_NOFILE);
    for (int descriptor = 0; descriptor < count; descriptor++) {
        if (listens_at(descriptor, listener))
            return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
    }
    return false;
}

void mep_backlog_look(struct mep_backlog *backlog)
{
    uint64_t now = mep_now_ns();
    if (!backlog->listener.any.sa_family || now < backlog->next_ns)
        return;
    backlog->next_ns = now + LOOK_NS;
    bool stuck = mep_descriptors_are_exhausted() && has_callers(&backlog->listener);
    backlog->stuck_looks = stuck ? backlog->stuck_looks + 1 : 0;
    if (backlog->stuck_looks == LOOKS_OF_PATIENCE)
        mep_die("cannot accept a connection from another rank");
}
