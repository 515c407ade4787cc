/* The host's copies of one operation's device buffers, from its call to its end. The rank decides
 * alone: a collective's algorithms, and so the other ranks, see only host memory. */
#ifndef MEP_GPU_STAGING_H
#define MEP_GPU_STAGING_H

#include "adapter/coll/collectives.h"

/* A side that this rank does not use, or that is on the host, has no shadow. */
struct mep_staging {
    struct mep_shadow *send, *receive;
    bool reads_receive; /* it holds input too, or parts that may stay as they are */
    size_t result_bytes;
    struct mep_mirror *mirror; /* of the shadows that are pipelined */
};

/* Puts the shadows in the place of the call's buffers. */
struct mep_staging mep_staging_for(struct mep_mpi_call *call);

/* For a schedule that will tell the mirror what it touches. Returns that, or NULL. */
struct mep_mirror *mep_staging_pipeline(struct mep_staging *staging);

MEP_INLINE bool mep_staging_is_used(const struct mep_staging *staging)
{
    return MEP_UNLIKELY(staging->send || staging->receive);
}

/* These two go around each run of the operation. */
MEP_INLINE void mep_staging_load(const struct mep_staging *staging)
{
    if (!mep_staging_is_used(staging))
        return;
    mep_shadow_load(staging->send);
    if (staging->reads_receive)
        mep_shadow_load(staging->receive);
    mep_mirror_begin(staging->mirror);
}

MEP_INLINE void mep_staging_store(const struct mep_staging *staging, int error)
{
    if (!mep_staging_is_used(staging))
        return;
    if (!error)
        mep_shadow_store(staging->receive, staging->result_bytes);
    mep_mirror_end(staging->mirror, !error);
}

MEP_INLINE void mep_staging_free(const struct mep_staging *staging)
{
    if (!mep_staging_is_used(staging))
        return;
    mep_mirror_free(staging->mirror);
    mep_shadow_free(staging->send);
    mep_shadow_free(staging->receive);
}

/* The last two, once the operation has ended. Returns `error`. */
MEP_INLINE int mep_staging_after_blocking(struct mep_staging staging, int error)
{
    mep_staging_store(&staging, error);
    mep_staging_free(&staging);
    return error;
}

#endif
