/* The host's copies of one operation's device buffers, from its call to its end. The rank decides
 * alone: a collective's algorithms, and so the other ranks, see only host memory. */
#ifndef MEP_GPU_STAGING_H
#define MEP_GPU_STAGING_H

#include "adapter/gpu/shadow.h"

/* A side that this rank does not use has no shadow. */
struct mep_staging {
    struct mep_shadow *send, *receive;
    bool reads_receive; /* it holds input too, or parts that may stay as they are */
    size_t result_bytes;
};

void mep_staging_load(const struct mep_staging *staging);

/* Each takes over the shadows once the operation has been called, and returns `error`. */
int mep_staging_after_blocking(struct mep_staging staging, int error);
int mep_staging_after_nonblocking(struct mep_staging staging, int error, MPIR_Request **request);
int mep_staging_after_persistent(struct mep_staging staging, int error, MPIR_Request **request);

#endif
