/* libfabric itself: loaded only when a job needs it, since that takes a third of a second. Between
 * start and stop nothing here changes, and any thread may read it. */
#ifndef MEP_OFI_FABRIC_H
#define MEP_OFI_FABRIC_H

#include "net/driver.h"
#include <rdma/fabric.h>

struct mep_fabric {
    struct fi_info *info; /* the provider chosen */
    struct fid_fabric *fabric;
};

extern struct mep_fabric mep_fabric;

/* These are the driver's. */
int mep_fabric_start(const char *job, struct mep_problem *problem);
void mep_fabric_stop(void);
const char *mep_fabric_strerror(int error);

#endif
