/* A provider over TCP that has no descriptor for a new connection leaves it in the queue of its
 * listening socket, and tells nobody. Both ranks would wait for ever. So a device keeps a spare
 * descriptor, and closes it for a moment when there has long been no other: if it is then taken,
 * somebody was waiting. */
#ifndef MEP_OFI_BACKLOG_H
#define MEP_OFI_BACKLOG_H

#include "util/system.h"

/* It starts zeroed, and belongs to a device. */
struct mep_accept_backlog {
    bool listens;
    int spare; /* or -1 */
    unsigned idle_polls;
    unsigned stuck_looks; /* in a row */
    uint64_t next_ns;
};

/* For a device that has a listening socket. */
void mep_backlog_open(struct mep_accept_backlog *backlog);
void mep_backlog_close(struct mep_accept_backlog *backlog);

/* Raises the soft limit on descriptors if it has been reached, or ends the job if a connection
 * waits for one. */
void mep_backlog_look(struct mep_accept_backlog *backlog);

static inline void mep_backlog_note_idle(struct mep_accept_backlog *backlog)
{
    enum { POLLS_PER_LOOK = 1024 };
    if (MEP_UNLIKELY(++backlog->idle_polls % POLLS_PER_LOOK == 0))
        mep_backlog_look(backlog);
}

#endif
