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
        char part[8192];
        for (size_t offset = 0; offset < bytes; offset += sizeof part) {
            mep_block_read(from, offset, part, mep_min(sizeof part, bytes - offset));
            mep_block_write(to, offset, part, mep_min(sizeof part, bytes - offset));
        }
    }
    return from.bytes > to.bytes ? -EMSGSIZE : 0;
}
