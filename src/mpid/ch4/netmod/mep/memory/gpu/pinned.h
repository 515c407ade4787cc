/* Host memory that devices copy to and from while the CPU goes on. Pinning is slow, so what is
 * given back is kept for the next taker. Any thread may call these. */
#ifndef MEP_GPU_PINNED_H
#define MEP_GPU_PINNED_H

#include "memory/gpu/gpu.h"

enum {
    /* The unit in which long messages move. */
    MEP_CHUNK_BYTES = 2 << 20,
    /* That can be taken at once. */
    MEP_MOST_PINNED_BYTES = 1 << 30,
};

void *mep_pinned_take(struct mep_gpu_context *context, size_t bytes);
void mep_pinned_give(void *memory, size_t bytes);

#endif
