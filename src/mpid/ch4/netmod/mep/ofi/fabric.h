/* libfabric itself: loaded only when a job needs it, since that takes a third of a second. Between
 * open and close nothing here changes, and any thread may read it. */
#ifndef MEP_OFI_FABRIC_H
#define MEP_OFI_FABRIC_H

#include "util/message.h"
#include "util/system.h"
#include <rdma/fabric.h>
#include <stdbool.h>

struct mep_fabric {
    struct fi_info *info; /* the provider chosen */
    struct fid_fabric *fabric;
    bool uses_sockets; /* and so a descriptor for each peer of each port */
    size_t frame_bytes;
    bool rma_for_windows, rma_for_messages;
    const char *(*strerror)(int error);
};

extern struct mep_fabric mep_fabric;

/* `job` is the same on all ranks of a job. Returns 0 or a negative errno. */
int mep_fabric_open(const char *job, struct mep_problem *problem);
void mep_fabric_close(void);

/* Some providers count a transfer in 32 signed bits, whatever limit they state. */
static inline size_t mep_fabric_largest_transfer(void)
{
    return mep_min(mep_fabric.info->ep_attr->max_msg_size, 1 << 30);
}

#endif
