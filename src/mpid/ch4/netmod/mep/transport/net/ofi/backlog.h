/* A provider over TCP that has no descriptor for a new connection leaves it in the queue of its
 * listening socket, and tells nobody. Both ranks would wait for ever. So a device keeps a spare
 * descriptor, and closes it for a moment when there has long been no other: if it is then taken,
 * somebody was waiting. */
#ifndef MEP_OFI_BACKLOG_H
#define MEP_OFI_BACKLOG_H

#include <rdma/fi_eq.h>
#include <stdbool.h>

/* It starts zeroed, and belongs to a device. */
struct mep_accept_backlog {
    bool listens;
    int spare;            /* or -1 */
    unsigned stuck_looks; /* in a row */
};

/* For a device that has a listening socket. */
void mep_backlog_open(struct mep_accept_backlog *backlog);
void mep_backlog_close(struct mep_accept_backlog *backlog);

/* Called twice a second. Raises the soft limit on descriptors if it has been reached, or ends the
 * job if a connection waits for one. Reading `queue` lets the provider accept. */
void mep_backlog_look(struct mep_accept_backlog *backlog, struct fid_cq *queue);

#endif
