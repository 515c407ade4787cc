/* Copies that have ended when they return, for buffers on the host or on a device. Offsets count
 * bytes of data, not of gaps. Any thread may call these. */
#ifndef MEP_GPU_COPY_H
#define MEP_GPU_COPY_H

#include "memory/gpu/gpu.h"

/* The other side of these two is host memory. */
void mep_gpu_read(const struct mep_gpu_buffer *from, size_t offset, void *to, size_t bytes);
void mep_gpu_write(const struct mep_gpu_buffer *to, size_t offset, const void *from, size_t bytes);

void mep_gpu_copy(const struct mep_gpu_buffer *to, size_t to_offset,
                  const struct mep_gpu_buffer *from, size_t from_offset, size_t bytes);

#endif
