#include "transport/net/ofi/backlog.h"

#include "util/message.h"
#include "util/resources.h"
#include <limits.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { LOOK_NS = 500000000, LOOKS_OF_PATIENCE = 4 };

void mep_backlog_open(struct mep_accept_backlog *backlog)
{
    backlog->listens = true;
    backlog->spare = eventfd(0, EFD_CLOEXEC);
}

void mep_backlog_close(struct mep_accept_backlog *backlog)
{
    if (backlog->listens && backlog->spare >= 0)
        close(backlog->spare);
    backlog->spare = -1;
}

void mep_backlog_look(struct mep_accept_backlog *backlog)
{
    uint64_t now = mep_now_ns();
    if (backlog->stuck_looks >= LOOKS_OF_PATIENCE && mep_descriptors_are_exhausted())
        mep_die("cannot accept a connection from another rank");
    if (backlog->listens && now >= backlog->next_ns) {
        backlog->next_ns = now + LOOK_NS;
        backlog->stuck_looks = mep_descriptors_are_exhausted() ? backlog->stuck_looks + 1 : 0;
        if (backlog->stuck_looks >= LOOKS_OF_PATIENCE)
            mep_backlog_close(backlog);
        else if (backlog->spare < 0)
            mep_backlog_open(backlog);
    }
    /* While the spare one is free, look after every poll. */
    if (backlog->stuck_looks >= LOOKS_OF_PATIENCE)
        backlog->idle_polls = UINT_MAX;
}
