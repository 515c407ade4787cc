/* A device buffer's twin in host memory, with the same gaps, so that counts, displacements and
 * datatypes fit both. Only data is copied, never the gaps. One thread at a time may use it. */
#ifndef MEP_GPU_SHADOW_H
#define MEP_GPU_SHADOW_H

#include "adapter/adapter.h"
#include "memory/gpu/mirror.h"

/* The blocks of a buffer, as a collective gives them. Each array, if not NULL, takes the place of
 * the field before it. Without displacements, a block follows the one before. */
struct mep_typed_blocks {
    int blocks;
    MPI_Aint count;
    const MPI_Aint *counts;
    MPI_Datatype type;
    const MPI_Datatype *types;
    const MPI_Aint *displacements; /* in bytes if there are `types`, else in extents */
};

static inline struct mep_typed_blocks mep_typed_blocks_of(int blocks, MPI_Aint count,
                                                          MPI_Datatype type)
{
    return (struct mep_typed_blocks){.blocks = blocks, .count = count, .type = type};
}

/* Only asks where they lie, and waits for nothing. */
bool mep_blocks_are_on_device(const void *buffer, struct mep_typed_blocks blocks);

struct mep_shadow;

/* NULL, which the other calls accept, if the buffer is the host's or has no data. */
struct mep_shadow *mep_shadow_new(const void *buffer, struct mep_typed_blocks blocks);
void mep_shadow_free(struct mep_shadow *shadow);

/* What to use in place of the buffer. */
void *mep_shadow_address(const struct mep_shadow *shadow, const void *buffer);

/* Leaves its copies to a mirror in the list, if it suits one. The last two then do nothing. */
void mep_shadow_pipeline(struct mep_shadow *shadow, struct mep_mirror **list, bool is_input,
                         size_t result_bytes);

/* These copy from and to the device. A store ends after `most_bytes` of data. */
void mep_shadow_load(const struct mep_shadow *shadow);
void mep_shadow_store(const struct mep_shadow *shadow, size_t most_bytes);

#endif
