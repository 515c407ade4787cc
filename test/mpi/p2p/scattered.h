/* Bytes in a buffer, in blocks with gaps between them, and the datatype that describes them. */
#ifndef SCATTERED_H
#define SCATTERED_H

#include "../../support/check.h"

struct scattered {
    unsigned char *memory;
    int bytes;
    int block, gap; /* without a gap, the bytes are plain MPI_BYTE */
    bool backwards;
};

static inline int blocks_of(const struct scattered *buffer)
{
    return buffer->bytes / buffer->block + 1; /* the last is shorter, or empty */
}

static inline size_t extent_of(const struct scattered *buffer)
{
    return buffer->gap ? (size_t)blocks_of(buffer) * (buffer->block + buffer->gap)
                       : (size_t)buffer->bytes;
}

static inline MPI_Aint offset_of(const struct scattered *buffer, int nth)
{
    return (MPI_Aint)(buffer->backwards ? blocks_of(buffer) - 1 - nth : nth) *
           (buffer->block + buffer->gap);
}

/* A blank buffer in a random layout. The caller frees its memory. */
static inline struct scattered draw_scattered(int bytes, uint64_t *random)
{
    struct scattered buffer = {.bytes = bytes, .block = bytes + 1};
    if (next_random(random) % 3 == 0) {
        uint32_t magnitude = next_random(random) % 16;
        buffer.block = 1 + bytes / 2048 + (int)(next_random(random) % (1U << magnitude));
        buffer.gap = 1 + (int)(next_random(random) % 24);
        buffer.backwards = next_random(random) % 2;
    }
    buffer.memory = blank(extent_of(&buffer));
    return buffer;
}

/* Returns the count that goes with the type. */
static inline int describe(const struct scattered *buffer, MPI_Datatype *type)
{
    *type = MPI_BYTE;
    if (!buffer->gap)
        return buffer->bytes;
    int whole = blocks_of(buffer) - 1, stride = buffer->block + buffer->gap;
    int lengths[] = {1, buffer->bytes % buffer->block};
    MPI_Aint places[] = {offset_of(buffer, 0), offset_of(buffer, whole)};
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
    MPI_Type_vector(whole, buffer->block, buffer->backwards ? -stride : stride, MPI_BYTE, parts);
    MPI_Type_create_struct(2, lengths, places, parts, type);
    MPI_Type_commit(type);
    MPI_Type_free(parts);
    return 1;
}

static inline void scatter(const struct scattered *buffer, const unsigned char *data, int bytes)
{
    for (int at = 0; at < bytes; at += buffer->block)
        memcpy(buffer->memory + offset_of(buffer, at / buffer->block), data + at,
               bytes - at < buffer->block ? bytes - at : buffer->block);
}

/* The buffer holds these bytes first, and nothing else was written, to its gaps or after it. */
static inline void expect_scattered(const struct scattered *buffer, const unsigned char *data,
                                    int bytes)
{
    struct scattered model = *buffer;
    model.memory = blank(extent_of(buffer));
    scatter(&model, data, bytes);
    expect_received(buffer->memory, model.memory, extent_of(buffer));
    free(model.memory);
}

#endif
