/* The buffer of a collective, as one block for each rank. */
#ifndef MEP_COLL_BLOCKS_H
#define MEP_COLL_BLOCKS_H

#include "p2p/layout.h"
#include "util/copy.h"

/* Block i is spans[i] or, without those, `unit` moved by i strides. A stride of 0 gives every rank
 * the same block. */
struct mep_blocks {
    struct mep_span unit;
    ptrdiff_t stride;
    const struct mep_span *spans;
};

/* MPI_BOTTOM is a null pointer, to which C does not let one add. */
MEP_INLINE char *mep_shifted(const char *start, ptrdiff_t bytes)
{
    return (char *)((uintptr_t)start + (uintptr_t)bytes);
}

/* Part of a buffer that has no gaps. */
MEP_INLINE struct mep_span mep_bytes_at(const void *start, size_t offset, size_t bytes)
{
    return (struct mep_span){mep_shifted(start, (ptrdiff_t)offset), bytes, NULL};
}

/* How much of `length` bytes lies in the part of at most `most` from `offset` on. */
MEP_INLINE size_t mep_part_of(size_t length, size_t offset, size_t most)
{
    return offset < length ? mep_min(length - offset, most) : 0;
}

/* How many such parts there are. Nothing is one empty part. */
MEP_INLINE size_t mep_part_count(size_t length, size_t most)
{
    return length <= most ? 1 : (length + most - 1) / most;
}

MEP_INLINE struct mep_span mep_block(const struct mep_blocks *blocks, unsigned rank)
{
    if (blocks->spans)
        return blocks->spans[rank];
    struct mep_span block = blocks->unit;
    block.start = mep_shifted(block.start, (ptrdiff_t)rank * blocks->stride);
    return block;
}

/* Among the blocks of `ranks`, but for that of `self` if they vary. */
MEP_INLINE size_t mep_blocks_longest(const struct mep_blocks *blocks, unsigned ranks, unsigned self)
{
    size_t bytes = blocks->unit.bytes;
    for (unsigned rank = 0; blocks->spans && rank < ranks; rank++) {
        if (rank != self && blocks->spans[rank].bytes > bytes)
            bytes = blocks->spans[rank].bytes;
    }
    return bytes;
}

bool mep_blocks_have_gaps(const struct mep_blocks *blocks, unsigned ranks);
/* Whether they follow each other without a gap, and if so from where. */
bool mep_blocks_are_packed(const struct mep_blocks *blocks, unsigned ranks, char **start);

/* These copy part of a block's bytes, from `offset` on. */
MEP_INLINE void mep_block_read(struct mep_span block, size_t offset, void *to, size_t bytes)
{
    if (MEP_UNLIKELY(block.layout))
        mep_layout_pack(block.layout, block.start, offset, to, bytes);
    else
        mep_copy(to, mep_shifted(block.start, (ptrdiff_t)offset), bytes);
}

MEP_INLINE void mep_block_write(struct mep_span block, size_t offset, const void *from,
                                size_t bytes)
{
    if (MEP_UNLIKELY(block.layout))
        mep_layout_unpack(block.layout, block.start, offset, from, bytes);
    else
        mep_copy(mep_shifted(block.start, (ptrdiff_t)offset), from, bytes);
}

/* Copies what fits. Returns 0, or -EMSGSIZE if that is not all. */
int mep_block_copy(struct mep_span to, struct mep_span from);

#endif
