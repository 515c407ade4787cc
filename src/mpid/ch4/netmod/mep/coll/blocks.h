/* The buffer of a collective, as one block for each rank. */
#ifndef MEP_COLL_BLOCKS_H
#define MEP_COLL_BLOCKS_H

#include "p2p/layout.h"
#include "util/copy.h"

/* Without the arrays, block i is `unit` moved by i strides. With them, it is counts[i] units, moved
 * by displacements[i] strides. A stride of 0 gives every rank the same block. */
struct mep_blocks {
    struct mep_span unit;
    ptrdiff_t stride;
    const ptrdiff_t *counts, *displacements;
};

/* MPI_BOTTOM is a null pointer, to which C does not let one add. */
MEP_INLINE char *mep_shifted(const char *start, ptrdiff_t bytes)
{
    return (char *)((uintptr_t)start + (uintptr_t)bytes);
}

MEP_INLINE struct mep_span mep_block(const struct mep_blocks *blocks, unsigned rank)
{
    struct mep_span block = blocks->unit;
    ptrdiff_t strides = blocks->counts ? blocks->displacements[rank] : (ptrdiff_t)rank;
    block.start = mep_shifted(block.start, strides * blocks->stride);
    block.bytes *= blocks->counts ? (size_t)blocks->counts[rank] : 1;
    return block;
}

/* Among the blocks of `ranks`, but for that of `self` if they vary. */
MEP_INLINE size_t mep_blocks_longest(const struct mep_blocks *blocks, unsigned ranks, unsigned self)
{
    size_t count = !blocks->counts;
    for (unsigned rank = 0; blocks->counts && rank < ranks; rank++) {
        if (rank != self && (size_t)blocks->counts[rank] > count)
            count = (size_t)blocks->counts[rank];
    }
    return count * blocks->unit.bytes;
}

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
