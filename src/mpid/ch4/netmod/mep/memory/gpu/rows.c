#include "memory/gpu/rows.h"

#include "p2p/typemap.h"
#include "util/system.h"

struct walk {
    mep_rows_fn *visit;
    void *argument;
};

static void visit_run(const struct walk *walk, const struct mep_run *run, struct mep_gpu_rows rows,
                      size_t offset);

/* `rows` says where some like blocks lie, and how many bytes of each, from `offset` on, to take. */
static void visit_block(const struct walk *walk, const struct mep_typemap *typemap,
                        struct mep_gpu_rows rows, size_t offset)
{
    if (!typemap) {
        rows.start += (ptrdiff_t)offset;
        walk->visit(&rows, walk->argument);
        return;
    }
    size_t index = mep_typemap_find(typemap, offset), end = offset + rows.bytes;
    while (offset < end) {
        struct mep_run run;
        index = mep_typemap_run(typemap, index, &run);
        rows.bytes = mep_min(run.bytes_before + run.blocks * run.block_bytes, end) - offset;
        visit_run(walk, &run, rows, offset - run.bytes_before);
        rows.packed_start += (ptrdiff_t)rows.bytes;
        offset += rows.bytes;
    }
}

/* A copy has only one dimension of rows. It gets the longer one, and a loop takes the other. */
static void visit_blocks(const struct walk *walk, const struct mep_typemap *typemap,
                         struct mep_gpu_rows outer, struct mep_gpu_rows inner)
{
    const struct mep_gpu_rows *loop = inner.count < outer.count ? &inner : &outer;
    struct mep_gpu_rows rows = loop == &inner ? outer : inner;
    rows.bytes = inner.bytes;
    for (size_t i = 0; i < loop->count; i++) {
        rows.start = mep_step(inner.start, i, loop->pitch);
        rows.packed_start = mep_step(inner.packed_start, i, loop->packed_pitch);
        visit_block(walk, typemap, rows, 0);
    }
}

static void visit_run(const struct walk *walk, const struct mep_run *run, struct mep_gpu_rows rows,
                      size_t offset)
{
    size_t block = run->block_bytes, end = offset + rows.bytes;
    ptrdiff_t first = rows.start + run->start;
    while (offset < end) {
        size_t count = 1;
        rows.start = mep_step(first, offset / block, run->stride);
        rows.bytes = mep_min(block - offset % block, end - offset);
        if (rows.bytes < block) {
            visit_block(walk, run->typemap, rows, offset % block);
        } else {
            count = (end - offset) / block;
            visit_blocks(walk, run->typemap, rows,
                         (struct mep_gpu_rows){block, count, rows.start, run->stride,
                                               rows.packed_start, (ptrdiff_t)block});
        }
        rows.packed_start += (ptrdiff_t)(count * rows.bytes);
        offset += count * rows.bytes;
    }
}

void mep_rows_visit(const struct mep_layout *layout, size_t offset, size_t bytes,
                    mep_rows_fn *visit, void *argument)
{
    struct walk walk = {visit, argument};
    struct mep_gpu_rows all = {.bytes = bytes, .count = 1};
    if (layout)
        visit_run(&walk, &layout->elements, all, offset);
    else
        visit_block(&walk, NULL, all, offset);
}
