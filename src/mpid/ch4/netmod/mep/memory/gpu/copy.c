#include "memory/gpu/copy.h"

#include "memory/gpu/pinned.h"
#include "memory/gpu/stream.h"
#include "util/copy.h"
#include <stdlib.h>

static void by_driver(enum mep_direction direction, const struct mep_gpu_buffer *buffer,
                      size_t offset, const void *packed, size_t bytes)
{
    struct mep_stream *stream = mep_stream_take(buffer->context);
    mep_stream_copy(stream, direction, buffer, offset, packed, bytes);
    mep_stream_finish(stream);
}

static void with_device(enum mep_direction direction, const struct mep_gpu_buffer *buffer,
                        size_t offset, const void *host, size_t bytes)
{
    if (bytes && !mep_gpu_runtime.copy_by_cpu(direction, buffer, offset, host, bytes))
        by_driver(direction, buffer, offset, host, bytes);
}

void mep_gpu_read(const struct mep_gpu_buffer *from, size_t offset, void *to, size_t bytes)
{
    if (from->context)
        with_device(MEP_FROM_BUFFER, from, offset, to, bytes);
    else if (from->layout)
        mep_layout_pack(from->layout, from->start, offset, to, bytes);
    else
        mep_copy(to, from->start + offset, bytes);
}

void mep_gpu_write(const struct mep_gpu_buffer *to, size_t offset, const void *from, size_t bytes)
{
    if (to->context)
        with_device(MEP_TO_BUFFER, to, offset, from, bytes);
    else if (to->layout)
        mep_layout_unpack(to->layout, to->start, offset, from, bytes);
    else
        mep_copy(to->start + offset, from, bytes);
}

static void through_host(const struct mep_gpu_buffer *to, size_t to_offset,
                         const struct mep_gpu_buffer *from, size_t from_offset, size_t bytes)
{
    char *stage = mep_alloc(mep_min(bytes, MEP_CHUNK_BYTES));
    for (size_t moved = 0; moved < bytes; moved += MEP_CHUNK_BYTES) {
        size_t part = mep_min(bytes - moved, MEP_CHUNK_BYTES);
        mep_gpu_read(from, from_offset + moved, stage, part);
        mep_gpu_write(to, to_offset + moved, stage, part);
    }
    free(stage);
}

void mep_gpu_copy(const struct mep_gpu_buffer *to, size_t to_offset,
                  const struct mep_gpu_buffer *from, size_t from_offset, size_t bytes)
{
    if (!bytes)
        return;
    if (!to->layout && !to->context)
        mep_gpu_read(from, from_offset, to->start + to_offset, bytes);
    else if (!from->layout && !from->context)
        mep_gpu_write(to, to_offset, from->start + from_offset, bytes);
    else if (!to->layout && from->context)
        by_driver(MEP_FROM_BUFFER, from, from_offset, to->start + to_offset, bytes);
    else if (!from->layout && to->context)
        by_driver(MEP_TO_BUFFER, to, to_offset, from->start + from_offset, bytes);
    else
        through_host(to, to_offset, from, from_offset, bytes);
}
