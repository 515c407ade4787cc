/* Host memory that devices copy to and from while the CPU goes on. Pinning is slow, so what is
 * given back is kept for the next taker. Any thread may call these. */
#ifndef MEP_CUDA_PINNED_H
#define MEP_CUDA_PINNED_H

#include "memory/cuda/driver.h"

/* The most that can be taken at once, and the unit in which long messages move. */
enum { MEP_CHUNK_BYTES = 2 << 20 };

void *mep_pinned_take(CUcontext context, size_t bytes);
void mep_pinned_give(void *memory, size_t bytes);

#endif
