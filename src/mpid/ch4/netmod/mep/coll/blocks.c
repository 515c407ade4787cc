#include "coll/blocks.h"

#include <errno.h>

int mep_block_copy(struct mep_span to, struct mep_span from)
{
    size_t bytes = mep_min(to.bytes, from.bytes);
    if (!from.layout) {
        mep_block_write(to, 0, from.start, bytes);
    } else if (!to.layout) {
        mep_block_read(from, 0, to.start, bytes);
    } else {
        mep_layout_copy(to, 0, from, 0, bytes);
    }
    return from.bytes > to.bytes ? -EMSGSIZE : 0;
}

bool mep_blocks_have_gaps(const struct mep_blocks *blocks, unsigned ranks)
{
    for (unsigned rank = 0; blocks->spans && rank < ranks; rank++) {
        if (blocks->spans[rank].layout)
            return true;
    }
    return blocks->unit.layout != NULL;
}

bool mep_blocks_are_packed(const struct mep_blocks *blocks, unsigned ranks, char **start)
{
    *start = blocks->unit.start;
    if (!blocks->spans)
        return !blocks->unit.layout && blocks->stride == (ptrdiff_t)blocks->unit.bytes;
    size_t bytes = 0;
    for (const struct mep_span *span = blocks->spans; span < blocks->spans + ranks; span++) {
        if (!bytes)
            *start = span->start;
        if (span->bytes && (span->layout || span->start != mep_shifted(*start, (ptrdiff_t)bytes)))
            return false;
        bytes += span->bytes;
    }
    return true;
}
