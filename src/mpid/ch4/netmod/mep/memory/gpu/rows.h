/* Cuts part of a buffer with gaps into few two-dimensional copies, since each call of the driver
 * takes microseconds. */
#ifndef MEP_GPU_ROWS_H
#define MEP_GPU_ROWS_H

#include "p2p/layout.h"

/* `count` rows of `bytes` each: where they lie in the buffer, and in the packed part. */
struct mep_gpu_rows {
    size_t bytes, count;
    ptrdiff_t start, pitch;
    ptrdiff_t packed_start, packed_pitch;
};

typedef void mep_rows_fn(const struct mep_gpu_rows *rows, void *argument);

/* Covers `bytes` of the data from its byte `offset` on, in no particular order. A layout of NULL
 * has no gaps. */
void mep_rows_visit(const struct mep_layout *layout, size_t offset, size_t bytes,
                    mep_rows_fn *visit, void *argument);

#endif
