/* What the stand-in's copies and streams need to know of its memory and contexts. */
#ifndef STAND_IN_COPIES_H
#define STAND_IN_COPIES_H

#include <cuda.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

unsigned long long context_id(void);

/* Where the CPU finds these bytes, or NULL if they leave their allocation. */
char *resolve(CUdeviceptr address, size_t bytes);
bool is_pinned(CUdeviceptr address);
/* Whether a cuMemcpy to it may return first. */
bool lands_late(CUdeviceptr address);

#pragma GCC visibility pop

#endif
