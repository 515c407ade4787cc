/* Packing and unpacking by a layout. Addresses are numbers here, because a buffer may be MPI_BOTTOM
 * with addresses as its offsets. */
#include "p2p/runs.h"
#include "p2p/typemap.h"
#include "util/copy.h"

/* The blocks on one side of a copy: at equal distances from `start`, or at listed places. */
struct side {
    uintptr_t start;
    ptrdiff_t stride;
    const ptrdiff_t *places;
    size_t idle_stores; /* after each block that is written */
};

MEP_INLINE char *block_of(struct side side, size_t index)
{
    return (char *)(side.start + (side.places ? (size_t)side.places[index] : index * side.stride));
}

/* A block is `width` bytes, or else two such pieces that overlap. With a constant width, the
 * compiler copies it in a few instructions and no call. */
MEP_INLINE void copy_each(struct side to, struct side from, size_t count, size_t bytes,
                          size_t width, bool twice)
{
    volatile char idle __attribute__((unused));
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        char *target = block_of(to, i), *source = block_of(from, i);
        memcpy(target, source, width);
        if (twice)
            memcpy(target + bytes - width, source + bytes - width, width);
        for (size_t j = 0; j < to.idle_stores; j++)
            idle = 0;
    }
}

MEP_INLINE void copy_blocks(struct side to, struct side from, size_t count, size_t bytes)
{
    // clang-format off
    if (bytes == 8) copy_each(to, from, count, bytes, 8, false);
    else if (bytes == 4) copy_each(to, from, count, bytes, 4, false);
    else if (bytes == 16) copy_each(to, from, count, bytes, 16, false);
    else if (bytes == 24) copy_each(to, from, count, bytes, 24, false);
    else if (bytes == 12) copy_each(to, from, count, bytes, 12, false);
    else if (bytes > 128) copy_each(to, from, count, bytes, bytes, false);
    else if (bytes > 64) copy_each(to, from, count, bytes, 64, true);
    else if (bytes > 32) copy_each(to, from, count, bytes, 32, true);
    else if (bytes > 16) copy_each(to, from, count, bytes, 16, true);
    else if (bytes > 8) copy_each(to, from, count, bytes, 8, true);
    else if (bytes > 4) copy_each(to, from, count, bytes, 4, true);
    else if (bytes > 1) copy_each(to, from, count, bytes, 2, true);
    else copy_each(to, from, count, bytes, 1, false);
    // clang-format on
}

/* A stride that is a multiple of 512 bytes reaches so few sets of the first-level cache that they
 * hold fewer lines than a CPU has stores in flight. The lines that it fetches for those then evict
 * each other before they are written. Idle stores in between keep fewer in flight, which took the
 * time of a double from 4 to 1.6 ns at a stride of 512, and from 10 to 4.5 at 4,096, on Zen 5. */
enum { CONFLICT_BYTES = 512, WAY_BYTES = 4096, MIN_CONFLICTS = 32 };

static void copy_strided(uintptr_t to, ptrdiff_t to_stride, uintptr_t from, ptrdiff_t from_stride,
                         size_t count, size_t bytes)
{
    struct side target = {to, to_stride, NULL, 0}, source = {from, from_stride, NULL, 0};
    size_t period = mep_min((size_t)to_stride & -(size_t)to_stride, WAY_BYTES);
    if (period < CONFLICT_BYTES || bytes > MEP_LINE_BYTES / 2 || count < MIN_CONFLICTS) {
        copy_blocks(target, source, count, bytes);
    } else if (period == CONFLICT_BYTES) { /* a loop of one turn would cost more than its store */
        target.idle_stores = 1;
        copy_blocks(target, source, count, bytes);
    } else {
        target.idle_stores = 2 * period / CONFLICT_BYTES - 1;
        copy_blocks(target, source, count, bytes);
    }
}

MEP_INLINE void move_strided(uintptr_t user, ptrdiff_t stride, uintptr_t packed,
                             ptrdiff_t packed_stride, size_t count, size_t bytes, bool packing)
{
    if (packing)
        copy_strided(packed, packed_stride, user, stride, count, bytes);
    else
        copy_strided(user, stride, packed, packed_stride, count, bytes);
}

static __attribute__((nonnull)) void move_listed(uintptr_t user, const ptrdiff_t *places,
                                                 uintptr_t packed, size_t count, size_t bytes,
                                                 bool packing)
{
    struct side listed = {user, 0, places, 0}, dense = {packed, (ptrdiff_t)bytes, NULL, 0};
    if (packing)
        copy_blocks(dense, listed, count, bytes);
    else
        copy_blocks(listed, dense, count, bytes);
}

MEP_INLINE void move_bytes(uintptr_t user, uintptr_t packed, size_t bytes, bool packing)
{
    char *to = (char *)(packing ? packed : user), *from = (char *)(packing ? user : packed);
    if (bytes - 1 >= 3) {
        mep_copy(to, from, bytes);
        return;
    }
    to[0] = from[0];
    to[bytes / 2] = from[bytes / 2];
    to[bytes - 1] = from[bytes - 1];
}

static void move_repeats(const struct mep_run *run, uintptr_t user, uintptr_t packed, size_t count,
                         bool packing);

/* Whole blocks of a run, of which the first is at `user`. */
MEP_INLINE void move_blocks(const struct mep_run *run, uintptr_t user, uintptr_t packed,
                            size_t count, bool packing)
{
    if (run->typemap)
        move_repeats(run, user, packed, count, packing);
    else if (count == 1)
        move_bytes(user, packed, run->block_bytes, packing);
    else
        move_strided(user, run->stride, packed, (ptrdiff_t)run->block_bytes, count,
                     run->block_bytes, packing);
}

/* An array of small structures goes member by member, in tiles that stay in the first-level cache.
 * Each loop then copies blocks of one length. */
static void move_members(const struct mep_run *run, uintptr_t user, uintptr_t packed, size_t count,
                         bool packing)
{
    enum { TILE = 32 };
    const struct mep_typemap *typemap = run->typemap;
    for (size_t done = 0; done < count; done += TILE) {
        for (const struct mep_run *member = typemap->runs; member < typemap->runs + typemap->count;
             member++) {
            for (size_t i = 0; i < member->blocks; i++)
                move_strided(
                    user + done * run->stride + member->start + i * member->stride, run->stride,
                    packed + done * typemap->bytes + member->bytes_before + i * member->block_bytes,
                    (ptrdiff_t)typemap->bytes, mep_min(count - done, TILE), member->block_bytes,
                    packing);
        }
    }
}

static void move_repeats(const struct mep_run *run, uintptr_t user, uintptr_t packed, size_t count,
                         bool packing)
{
    enum { MIN_STRUCTURES = 8, MAX_STRUCTURE_BYTES = 128 };
    const struct mep_typemap *typemap = run->typemap;
    if (count >= MIN_STRUCTURES && typemap->depth == 1 && !typemap->unit_bytes &&
        typemap->bytes <= MAX_STRUCTURE_BYTES && run->stride % CONFLICT_BYTES) {
        move_members(run, user, packed, count, packing);
        return;
    }
    for (; count; count--, user += run->stride, packed += typemap->bytes) {
        if (typemap->unit_bytes) {
            move_listed(user, mep_typemap_places(typemap), packed, typemap->count,
                        typemap->unit_bytes, packing);
            continue;
        }
        for (const struct mep_run *inner = typemap->runs, *end = inner + typemap->count;
             inner < end; inner++)
            move_blocks(inner, user + inner->start, packed + inner->bytes_before, inner->blocks,
                        packing);
    }
}

static void move_part(const struct mep_typemap *typemap, uintptr_t user, size_t offset,
                      uintptr_t packed, size_t bytes, bool packing);

/* Some of a run's bytes, from `offset` on. */
static void move_run(const struct mep_run *run, uintptr_t user, size_t offset, uintptr_t packed,
                     size_t bytes, bool packing)
{
    size_t block = run->block_bytes;
    user += run->start;
    if (offset) {
        user += offset / block * run->stride;
        offset %= block;
    }
    if (offset) {
        size_t head = mep_min(block - offset, bytes);
        move_part(run->typemap, user, offset, packed, head, packing);
        user += run->stride;
        packed += head;
        bytes -= head;
    }
    size_t blocks = bytes / block;
    move_blocks(run, user, packed, blocks, packing);
    if (bytes % block)
        move_part(run->typemap, user + blocks * run->stride, 0, packed + blocks * block,
                  bytes % block, packing);
}

/* Some of a block's bytes. */
static void move_part(const struct mep_typemap *typemap, uintptr_t user, size_t offset,
                      uintptr_t packed, size_t bytes, bool packing)
{
    if (!typemap) {
        move_bytes(user + offset, packed, bytes, packing);
        return;
    }
    size_t index = mep_typemap_find(typemap, offset), unit = typemap->unit_bytes;
    if (unit) {
        const ptrdiff_t *places = mep_typemap_places(typemap) + index;
        size_t head = offset % unit ? mep_min(unit - offset % unit, bytes) : 0;
        size_t count = (bytes - head) / unit, done = head + count * unit;
        if (head)
            move_bytes(user + *places++ + offset % unit, packed, head, packing);
        move_listed(user, places, packed + head, count, unit, packing);
        if (done < bytes)
            move_bytes(user + places[count], packed + done, bytes - done, packing);
        return;
    }
    const struct mep_run *run = &typemap->runs[index];
    for (offset -= run->bytes_before; bytes; offset = 0, run++) {
        size_t whole = run->blocks * run->block_bytes, moved = mep_min(whole - offset, bytes);
        if (moved == whole)
            move_blocks(run, user + run->start, packed, run->blocks, packing);
        else
            move_run(run, user, offset, packed, moved, packing);
        packed += moved;
        bytes -= moved;
    }
}

void mep_layout_pack(const struct mep_layout *layout, const void *buffer, size_t offset, void *to,
                     size_t bytes)
{
    if (MEP_UNLIKELY(layout->device))
        layout->device->read(layout->device, offset, to, bytes);
    else
        move_run(&layout->elements, (uintptr_t)buffer, offset, (uintptr_t)to, bytes, true);
}

void mep_layout_unpack(const struct mep_layout *layout, void *buffer, size_t offset,
                       const void *from, size_t bytes)
{
    if (MEP_UNLIKELY(layout->device))
        layout->device->write(layout->device, offset, from, bytes);
    else
        move_run(&layout->elements, (uintptr_t)buffer, offset, (uintptr_t)from, bytes, false);
}

/* If the data has a long block without gaps at `offset`, returns its length and place. */
static size_t long_block_at(struct mep_span data, size_t offset, size_t left, char **place)
{
    enum { LONG_BLOCK_BYTES = 1024 };
    struct mep_runs runs = mep_runs_of(data.layout, offset, left);
    struct mep_run run;
    if (data.layout && data.layout->device)
        return 0;
    mep_runs_next(&runs, &run);
    *place = (char *)((uintptr_t)data.start + run.start);
    return run.block_bytes >= mep_min(left, LONG_BLOCK_BYTES) ? run.block_bytes : 0;
}

void mep_layout_copy(struct mep_span to, size_t to_offset, struct mep_span from, size_t from_offset,
                     size_t bytes)
{
    char stage[8192], *place; /* which stays in the first-level cache */
    for (size_t step; bytes; bytes -= step, to_offset += step, from_offset += step) {
        if ((step = long_block_at(from, from_offset, bytes, &place))) {
            mep_layout_unpack(to.layout, to.start, to_offset, place, step);
        } else if ((step = long_block_at(to, to_offset, bytes, &place))) {
            mep_layout_pack(from.layout, from.start, from_offset, place, step);
        } else {
            step = mep_min(bytes, sizeof stage);
            mep_layout_pack(from.layout, from.start, from_offset, stage, step);
            mep_layout_unpack(to.layout, to.start, to_offset, stage, step);
        }
    }
}
