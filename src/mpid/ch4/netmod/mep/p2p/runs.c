#include "p2p/runs.h"

#include "p2p/typemap.h"
#include "util/system.h"

/* Narrows a run down to the blocks without gaps from its byte `offset` on. Returns how far into the
 * first of them that byte is. */
static size_t descend(struct mep_runs *runs, struct mep_run *run, size_t offset)
{
    for (;;) {
        if (offset >= run->block_bytes) {
            /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no block is empty */
            run->start = mep_step(run->start, offset / run->block_bytes, run->stride);
            run->blocks -= offset / run->block_bytes;
            offset %= run->block_bytes;
        }
        if (!run->typemap)
            return offset;
        runs->typemap = run->typemap;
        runs->base = run->start;
        runs->index = mep_typemap_run(runs->typemap, mep_typemap_find(runs->typemap, offset), run);
        run->start = mep_step(runs->base, 1, run->start);
        offset -= run->bytes_before;
    }
}

bool mep_runs_next(struct mep_runs *runs, struct mep_run *run)
{
    size_t skipped = 0;
    if (!runs->left)
        return false;
    if (!runs->layout) {
        *run = (struct mep_run){(ptrdiff_t)runs->offset, 0, runs->left, 1, 0, NULL};
    } else if (runs->typemap && runs->index < runs->typemap->count) {
        runs->index = mep_typemap_run(runs->typemap, runs->index, run);
        run->start = mep_step(runs->base, 1, run->start);
        descend(runs, run, 0);
    } else {
        *run = runs->layout->elements;
        runs->typemap = NULL;
        skipped = descend(runs, run, runs->offset);
    }
    if (skipped || run->block_bytes > runs->left) {
        run->start = mep_step(run->start, skipped, 1);
        run->block_bytes = mep_min(run->block_bytes - skipped, runs->left);
        run->blocks = 1;
        runs->typemap = NULL;
    } else if (run->blocks * run->block_bytes > runs->left) {
        run->blocks = runs->left / run->block_bytes;
        runs->typemap = NULL;
    }
    runs->offset += run->blocks * run->block_bytes;
    runs->left -= run->blocks * run->block_bytes;
    return true;
}
