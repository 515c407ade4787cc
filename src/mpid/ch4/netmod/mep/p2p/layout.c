#include "p2p/layout.h"

#include "util/copy.h"
#include "util/message.h"
#include <stdlib.h>

/* Whether the blocks were taken into the run. */
static bool extend(struct mep_run *run, ptrdiff_t start, size_t block_bytes, size_t blocks,
                   ptrdiff_t stride)
{
    if (run->blocks == 1 && blocks == 1 && start == run->start + (ptrdiff_t)run->block_bytes) {
        run->block_bytes += block_bytes;
        return true;
    }
    ptrdiff_t step = run->blocks == 1 ? start - run->start : run->stride;
    if (block_bytes != run->block_bytes || (blocks > 1 && stride != step) ||
        start != run->start + (ptrdiff_t)run->blocks * step)
        return false;
    run->stride = step;
    run->blocks += blocks;
    return true;
}

void mep_layout_add(struct mep_layout *layout, ptrdiff_t start, size_t block_bytes, size_t blocks,
                    ptrdiff_t stride)
{
    size_t before = layout->bytes, count = layout->run_count;
    if (!block_bytes || !blocks)
        return;
    if (stride == (ptrdiff_t)block_bytes) {
        block_bytes *= blocks;
        blocks = 1;
    }
    layout->bytes += block_bytes * blocks;
    if (count && extend(&layout->runs[count - 1], start, block_bytes, blocks, stride))
        return;
    if (count == layout->room) {
        layout->room = 2 * count + 1;
        if (!(layout->runs = reallocarray(layout->runs, layout->room, sizeof *layout->runs)))
            mep_die("no memory is left for the %zu parts of a datatype", count);
    }
    layout->runs[layout->run_count++] =
        (struct mep_run){start, stride, block_bytes, blocks, before};
}

void mep_layout_seal(struct mep_layout *layout, ptrdiff_t extent)
{
    struct mep_run *run = layout->runs;
    layout->extent = extent;
    /* If each element carries on the one run of the last, all of them are one endless run. */
    if (layout->run_count == 1 &&
        (run->blocks == 1 || (ptrdiff_t)run->blocks * run->stride == extent)) {
        run->stride = extent / (ptrdiff_t)run->blocks;
        run->blocks = PTRDIFF_MAX / run->block_bytes;
        layout->bytes = run->blocks * run->block_bytes;
    }
}

void mep_layout_destroy(struct mep_layout *layout)
{
    free(layout->runs);
}

/* The user's side is a number, because a buffer may be MPI_BOTTOM with addresses as offsets. */
MEP_INLINE void move(uintptr_t user, char *packed, size_t bytes, bool packing)
{
    if (packing)
        mep_copy(packed, (const void *)user, bytes);
    else
        mep_copy((void *)user, packed, bytes);
}

MEP_INLINE void move_each(uintptr_t user, ptrdiff_t stride, char *packed, size_t block_bytes,
                          size_t blocks, bool packing)
{
    for (; blocks; blocks--, user += stride, packed += block_bytes) {
        if (packing)
            memcpy(packed, (const void *)user, block_bytes);
        else
            memcpy((void *)user, packed, block_bytes);
    }
}

/* With a constant length, the compiler copies a block in a few instructions and no call. */
MEP_INLINE void move_blocks(uintptr_t user, ptrdiff_t stride, char *packed, size_t block_bytes,
                            size_t blocks, bool packing)
{
    switch (block_bytes) {
        // clang-format off
    case 1: move_each(user, stride, packed, 1, blocks, packing); break;
    case 2: move_each(user, stride, packed, 2, blocks, packing); break;
    case 4: move_each(user, stride, packed, 4, blocks, packing); break;
    case 8: move_each(user, stride, packed, 8, blocks, packing); break;
    case 12: move_each(user, stride, packed, 12, blocks, packing); break;
    case 16: move_each(user, stride, packed, 16, blocks, packing); break;
    case 24: move_each(user, stride, packed, 24, blocks, packing); break;
    case 32: move_each(user, stride, packed, 32, blocks, packing); break;
    default: move_each(user, stride, packed, block_bytes, blocks, packing);
        // clang-format on
    }
}

static const struct mep_run *run_at(const struct mep_layout *layout, size_t offset)
{
    size_t low = 0, high = layout->run_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(layout->runs[middle].bytes_before <= offset ? &low : &high) = middle;
    }
    return &layout->runs[low];
}

/* Moves a run's bytes from `offset` on, but no more than `wanted`. Returns how many. */
MEP_INLINE size_t move_run(const struct mep_run *run, uintptr_t element, size_t offset,
                           char *packed, size_t wanted, bool packing)
{
    size_t block = run->block_bytes, whole = block * run->blocks;
    uintptr_t user = element + run->start;
    if (!offset && whole <= wanted) {
        move_blocks(user, run->stride, packed, block, run->blocks, packing);
        return whole;
    }
    size_t bytes = mep_min(whole - offset, wanted), head = 0;
    user += (ptrdiff_t)(offset / block) * run->stride;
    if (offset % block) {
        head = mep_min(block - offset % block, bytes);
        move(user + offset % block, packed, head, packing);
        user += run->stride;
    }
    size_t blocks = (bytes - head) / block, done = head + blocks * block;
    move_blocks(user, run->stride, packed + head, block, blocks, packing);
    move(user + (ptrdiff_t)blocks * run->stride, packed + done, bytes - done, packing);
    return bytes;
}

MEP_INLINE void walk(const struct mep_layout *layout, const void *buffer, size_t offset,
                     char *packed, size_t bytes, bool packing)
{
    uintptr_t element = (uintptr_t)buffer + (ptrdiff_t)(offset / layout->bytes) * layout->extent;
    const struct mep_run *run = run_at(layout, offset % layout->bytes);
    for (offset = offset % layout->bytes - run->bytes_before; bytes; offset = 0) {
        size_t moved = move_run(run, element, offset, packed, bytes, packing);
        packed += moved;
        bytes -= moved;
        if (++run == layout->runs + layout->run_count) {
            run = layout->runs;
            element += layout->extent;
        }
    }
}

void mep_layout_pack(const struct mep_layout *layout, const void *buffer, size_t offset, void *to,
                     size_t bytes)
{
    if (MEP_UNLIKELY(layout->device))
        layout->device->read(layout->device, offset, to, bytes);
    else
        walk(layout, buffer, offset, to, bytes, true);
}

void mep_layout_unpack(const struct mep_layout *layout, void *buffer, size_t offset,
                       const void *from, size_t bytes)
{
    if (MEP_UNLIKELY(layout->device))
        layout->device->write(layout->device, offset, from, bytes);
    else
        walk(layout, buffer, offset, (char *)from, bytes, false);
}
