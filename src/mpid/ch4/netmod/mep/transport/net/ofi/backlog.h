/* A provider over TCP that has no descriptor for a new connection leaves it in the queue of its
 * listening socket, and tells nobody. Both ranks would wait for ever. */
#ifndef MEP_OFI_BACKLOG_H
#define MEP_OFI_BACKLOG_H

#include "transport/net/nic/nic.h"
#include "util/system.h"

/* It starts zeroed, and belongs to a device. */
struct mep_backlog {
    unsigned idle_polls;
    unsigned stuck_looks; /* in a row */
    uint64_t next_ns;
    union mep_ip listener; /* stays zeroed if there is none */
};

/* Raises the soft limit on descriptors if it has been reached, or ends the job if a connection has
 * waited some seconds for one. */
void mep_backlog_look(struct mep_backlog *backlog);

static inline void mep_backlog_note_idle(struct mep_backlog *backlog)
{
    enum { POLLS_PER_LOOK = 1024 };
    if (MEP_UNLIKELY(++backlog->idle_polls % POLLS_PER_LOOK == 0))
        mep_backlog_look(backlog);
}

#endif
