/* Building a layout. It has no more runs than it was given, but for a few that are copied. */
#include "p2p/layout.h"

#include "p2p/typemap.h"
#include "util/system.h"
#include <errno.h>
#include <stdlib.h>

/* Up to so many runs, a typemap takes copies of a part's runs, which are quicker to walk. */
enum { FEW_RUNS = 16 };

/* Whether `next` was taken into the run. */
static bool extend(struct mep_run *run, const struct mep_run *next)
{
    if (run->typemap != next->typemap)
        return false;
    if (!run->typemap && run->blocks == 1 && next->blocks == 1 &&
        next->start == run->start + (ptrdiff_t)run->block_bytes) {
        run->block_bytes += next->block_bytes;
        return true;
    }
    ptrdiff_t step = run->blocks == 1 ? next->start - run->start : run->stride;
    if (next->block_bytes != run->block_bytes || (next->blocks > 1 && next->stride != step) ||
        next->start != mep_step(run->start, run->blocks, step))
        return false;
    run->stride = step;
    run->blocks += next->blocks;
    return true;
}

static bool grow(struct mep_layout *layout)
{
    size_t room = 2 * layout->room + 1;
    struct mep_typemap *typemap =
        layout->typemap ? realloc(layout->typemap, sizeof *typemap + room * sizeof *typemap->runs)
                        : mep_typemap_new(room, 0);
    if (!typemap) {
        layout->error = -ENOMEM;
        return false;
    }
    layout->typemap = typemap;
    layout->room = room;
    return true;
}

static void append(struct mep_layout *layout, struct mep_run run)
{
    if (!run.block_bytes || !run.blocks || layout->error)
        return;
    if (!run.typemap && run.stride == (ptrdiff_t)run.block_bytes) {
        run.block_bytes *= run.blocks;
        run.blocks = 1;
    }
    run.bytes_before = layout->bytes;
    layout->bytes += run.block_bytes * run.blocks;
    size_t count = layout->typemap ? layout->typemap->count : 0;
    if ((count && extend(&layout->typemap->runs[count - 1], &run)) ||
        ((!count || count == layout->room) && !grow(layout)))
        return;
    struct mep_typemap *typemap = layout->typemap;
    typemap->runs[typemap->count++] = run;
    mep_typemap_hold(run.typemap);
    if (run.typemap && run.typemap->depth >= typemap->depth)
        typemap->depth = run.typemap->depth + 1;
}

void mep_layout_add(struct mep_layout *layout, ptrdiff_t start, size_t block_bytes, size_t blocks,
                    ptrdiff_t stride)
{
    append(layout, (struct mep_run){start, stride, block_bytes, blocks, 0, NULL});
}

void mep_layout_add_elements(struct mep_layout *layout, ptrdiff_t start,
                             const struct mep_layout *other, size_t count)
{
    layout->error = layout->error ? layout->error : other->error;
    if (layout->error || !other->bytes)
        return;
    const struct mep_typemap *part = other->typemap;
    size_t so_far = layout->typemap ? layout->typemap->count : 0;
    if (count == 1 && !part->unit_bytes && (part->count == 1 || so_far + part->count <= FEW_RUNS)) {
        for (size_t i = 0; i < part->count; i++) {
            struct mep_run run = part->runs[i];
            run.start += start;
            append(layout, run);
        }
        return;
    }
    struct mep_run run = other->elements;
    run.start += start;
    run.blocks = count * (other->bytes / run.block_bytes);
    append(layout, run);
}

static struct mep_outline outline_of(const struct mep_typemap *typemap)
{
    struct mep_outline all = mep_run_outline(typemap->runs);
    for (size_t i = 1; i < typemap->count; i++) {
        struct mep_outline next = mep_run_outline(&typemap->runs[i]);
        enum mep_order order = next.first >= all.end    ? MEP_BLOCKS_ASCEND
                               : next.first >= all.last ? MEP_STARTS_ASCEND
                                                        : MEP_UNORDERED;
        all = (struct mep_outline){all.first, next.last, next.end,
                                   mep_min(order, mep_min(all.order, next.order))};
    }
    return all;
}

/* Many short runs are quicker to walk as places of one length, for no branch depends on them.
 * Returns NULL unless those take less memory too. */
static struct mep_typemap *as_places(const struct mep_typemap *typemap)
{
    size_t unit = 0, most = typemap->count * sizeof(struct mep_run) / sizeof(ptrdiff_t);
    if (typemap->depth > 1 || typemap->count <= FEW_RUNS)
        return NULL;
    for (size_t i = 0; i < typemap->count; i++)
        unit = mep_gcd(unit, typemap->runs[i].block_bytes);
    size_t count = typemap->bytes / unit;
    struct mep_typemap *compact = count <= most ? mep_typemap_new(count, unit) : NULL;
    if (!compact)
        return NULL;
    compact->bytes = typemap->bytes;
    compact->outline = typemap->outline;
    for (const struct mep_run *run = typemap->runs; compact->count < count; run++) {
        for (size_t block = 0; block < run->blocks; block++) {
            for (size_t byte = 0; byte < run->block_bytes; byte += unit)
                mep_typemap_places(compact)[compact->count++] =
                    mep_step(run->start, block, run->stride) + (ptrdiff_t)byte;
        }
    }
    return compact;
}

struct mep_layout mep_layout_of(struct mep_typemap *typemap, ptrdiff_t extent)
{
    struct mep_run elements = {0, extent, typemap->bytes, 0, 0, typemap};
    const struct mep_run *only = typemap->count == 1 && !typemap->unit_bytes ? typemap->runs : NULL;
    /* Each element may carry on the one run of the last. */
    if (only && (only->blocks == 1 || mep_step(0, only->blocks, only->stride) == extent)) {
        elements = *only;
        elements.stride = only->blocks == 1 ? extent : only->stride;
    }
    elements.blocks = PTRDIFF_MAX / elements.block_bytes + 1;
    return (struct mep_layout){
        .elements = elements, .typemap = typemap, .bytes = typemap->bytes, .extent = extent};
}

int mep_layout_seal(struct mep_layout *layout, ptrdiff_t extent)
{
    struct mep_typemap *typemap = layout->typemap;
    if (!layout->error && typemap && typemap->depth > MEP_MAX_LAYOUT_DEPTH)
        layout->error = -ELOOP;
    if (layout->error || !typemap)
        return layout->error;
    typemap->bytes = layout->bytes;
    typemap->outline = outline_of(typemap);
    struct mep_typemap *final = as_places(typemap);
    if (final)
        mep_typemap_release(typemap);
    else if (typemap->count < layout->room)
        final = realloc(typemap, sizeof *typemap + typemap->count * sizeof *typemap->runs);
    *layout = mep_layout_of(final ? final : typemap, extent);
    return 0;
}

void mep_layout_destroy(struct mep_layout *layout)
{
    mep_typemap_release(layout->typemap);
}

ptrdiff_t mep_layout_first(const struct mep_layout *layout)
{
    return layout->typemap->outline.first;
}
