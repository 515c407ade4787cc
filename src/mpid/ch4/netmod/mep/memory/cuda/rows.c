#include "memory/cuda/rows.h"

#include "util/system.h"

struct walk {
    const struct mep_layout *layout;
    size_t offset; /* of the packed part in the data */
    mep_rows_fn *visit;
    void *argument;
};

/* Rows that begin at byte `from` of a run, and are either the run's blocks or the same block of
 * successive elements. */
static void emit(const struct walk *walk, size_t element, const struct mep_run *run, size_t from,
                 size_t bytes, size_t count, bool across_elements)
{
    const struct mep_layout *layout = walk->layout;
    size_t block = run->block_bytes;
    struct mep_gpu_rows rows = {
        .bytes = bytes,
        .count = count,
        .start = (ptrdiff_t)element * layout->extent + run->start +
                 (ptrdiff_t)(from / block) * run->stride + (ptrdiff_t)(from % block),
        .pitch = across_elements ? layout->extent : run->stride,
        .packed_start = element * layout->bytes + run->bytes_before + from - walk->offset,
        .packed_pitch = across_elements ? layout->bytes : block};
    walk->visit(&rows, walk->argument);
}

/* Bytes `from` to `to` of one element. */
static void visit_part(const struct walk *walk, size_t element, size_t from, size_t to)
{
    for (const struct mep_run *run = walk->layout->runs; from < to; run++) {
        size_t block = run->block_bytes;
        size_t end = mep_min(to, run->bytes_before + block * run->blocks);
        while (from < end) {
            size_t within = from - run->bytes_before;
            size_t bytes = mep_min(block - within % block, end - from);
            size_t count = bytes == block ? (end - from) / block : 1;
            emit(walk, element, run, within, bytes, count, false);
            from += bytes * count;
        }
    }
}

static void visit_elements(const struct walk *walk, size_t first, size_t count)
{
    for (size_t r = 0; r < walk->layout->run_count; r++) {
        const struct mep_run *run = &walk->layout->runs[r];
        size_t block = run->block_bytes;
        for (size_t i = 0; i < mep_min(count, run->blocks); i++) {
            if (count < run->blocks)
                emit(walk, first + i, run, 0, block, run->blocks, false);
            else
                emit(walk, first, run, i * block, block, count, true);
        }
    }
}

void mep_rows_visit(const struct mep_layout *layout, size_t offset, size_t bytes,
                    mep_rows_fn *visit, void *argument)
{
    if (!layout) {
        visit(&(struct mep_gpu_rows){.bytes = bytes, .count = 1, .start = offset}, argument);
        return;
    }
    struct walk walk = {layout, offset, visit, argument};
    size_t element = offset / layout->bytes, head = offset % layout->bytes;
    if (head) {
        size_t part = mep_min(layout->bytes - head, bytes);
        visit_part(&walk, element++, head, head + part);
        bytes -= part;
    }
    visit_elements(&walk, element, bytes / layout->bytes);
    visit_part(&walk, element + bytes / layout->bytes, 0, bytes % layout->bytes);
}
