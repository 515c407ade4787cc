/* GDRCopy, with which the CPU reaches device memory through a mapping, far sooner than the driver
 * could start a copy. Any thread may call these. */
#ifndef MEP_CUDA_GDR_H
#define MEP_CUDA_GDR_H

#include "memory/gpu/gpu.h"

/* Whether the settings choose it for so many bytes, and it is there. */
bool mep_gdr_is_for(enum mep_direction direction, size_t bytes);

/* Returns false, and does nothing, if it is not for this copy or cannot map the memory. */
bool mep_gdr_copy(enum mep_direction direction, const struct mep_gpu_buffer *buffer, size_t offset,
                  const void *host, size_t bytes);

#endif
