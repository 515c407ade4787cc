#include "p2p/typemap.h"

#include "util/system.h"
#include <stdlib.h>

struct mep_typemap *mep_typemap_new(size_t room, size_t unit_bytes)
{
    struct mep_typemap *typemap =
        malloc(sizeof *typemap + room * (unit_bytes ? sizeof(ptrdiff_t) : sizeof(struct mep_run)));
    if (typemap)
        *typemap = (struct mep_typemap){.references = 1, .depth = 1, .unit_bytes = unit_bytes};
    return typemap;
}

struct mep_typemap *mep_typemap_hold(struct mep_typemap *typemap)
{
    if (typemap)
        atomic_fetch_add_explicit(&typemap->references, 1, memory_order_relaxed);
    return typemap;
}

void mep_typemap_release(struct mep_typemap *typemap)
{
    /* Each release pairs with the last one's acquire: the others have finished reading. */
    if (!typemap || atomic_fetch_sub_explicit(&typemap->references, 1, memory_order_acq_rel) > 1)
        return;
    for (size_t i = 0; typemap->depth > 1 && i < typemap->count; i++)
        mep_typemap_release(typemap->runs[i].typemap);
    free(typemap);
}

size_t mep_typemap_find(const struct mep_typemap *typemap, size_t offset)
{
    if (typemap->unit_bytes)
        return offset / typemap->unit_bytes;
    size_t low = 0, high = offset ? typemap->count : 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(typemap->runs[middle].bytes_before <= offset ? &low : &high) = middle;
    }
    return low;
}

size_t mep_typemap_run(const struct mep_typemap *typemap, size_t index, struct mep_run *run)
{
    /* So that to look one place up takes little time. */
    enum { MOST_PLACES = 256 };
    size_t unit = typemap->unit_bytes, blocks = 1;
    if (!unit) {
        *run = typemap->runs[index];
        return index + 1;
    }
    const ptrdiff_t *places = mep_typemap_places(typemap) + index;
    size_t most = mep_min(typemap->count - index, MOST_PLACES);
    ptrdiff_t stride = most > 1 ? places[1] - places[0] : 0;
    while (blocks < most && places[blocks] - places[blocks - 1] == stride)
        blocks++;
    *run = stride == (ptrdiff_t)unit
               ? (struct mep_run){*places, 0, blocks * unit, 1, index * unit, NULL}
               : (struct mep_run){*places, stride, unit, blocks, index * unit, NULL};
    return index + blocks;
}

struct mep_outline mep_run_outline(const struct mep_run *run)
{
    struct mep_outline block =
        run->typemap ? run->typemap->outline
                     : (struct mep_outline){0, 0, (ptrdiff_t)run->block_bytes, MEP_BLOCKS_ASCEND};
    ptrdiff_t last = mep_step(run->start, run->blocks - 1, run->stride);
    enum mep_order order = run->blocks == 1 || run->stride >= block.end - block.first
                               ? MEP_BLOCKS_ASCEND
                           : run->stride >= block.last - block.first ? MEP_STARTS_ASCEND
                                                                     : MEP_UNORDERED;
    return (struct mep_outline){run->start + block.first, mep_step(last, 1, block.last),
                                mep_step(last, 1, block.end), mep_min(order, block.order)};
}
