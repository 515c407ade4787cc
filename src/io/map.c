#include "io/map.h"

#include "p2p/typemap.h"
#include "util/system.h"

int64_t mep_file_map_offset(struct mep_file_map map, size_t position)
{
    __int128 offset = position;
    if (map.layout) {
        struct mep_runs runs = mep_runs_of(map.layout, position % map.layout->bytes, 1);
        struct mep_run byte;
        mep_runs_next(&runs, &byte);
        offset = (__int128)(position / map.layout->bytes) * map.layout->extent + byte.start;
    }
    offset += map.origin;
    return offset == (int64_t)offset ? (int64_t)offset : MEP_NO_OFFSET;
}

size_t mep_file_map_position(struct mep_file_map map, int64_t offset)
{
    size_t low = 0, high = INT64_MAX;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mep_file_map_offset(map, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool mep_file_map_ascends(struct mep_file_map map)
{
    if (!map.layout)
        return true;
    struct mep_outline element = map.layout->typemap->outline;
    return element.order == MEP_BLOCKS_ASCEND && element.end - element.first <= map.layout->extent;
}

static void next_run(struct mep_cursor *cursor)
{
    mep_runs_next(&cursor->later, &cursor->run);
    cursor->offset = cursor->run.start = mep_step(cursor->origin, 1, cursor->run.start);
}

struct mep_cursor mep_cursor_at(struct mep_file_map map, size_t position, size_t bytes)
{
    struct mep_cursor cursor = {.offset = MEP_NO_OFFSET,
                                .left = bytes,
                                .origin = map.origin,
                                .later = mep_runs_of(map.layout, position, bytes)};
    if (bytes)
        next_run(&cursor);
    return cursor;
}

size_t mep_cursor_block_bytes(const struct mep_cursor *cursor)
{
    size_t passed = (size_t)cursor->offset - (size_t)cursor->run.start;
    return mep_min(cursor->run.block_bytes - passed, cursor->left);
}

struct mep_run mep_cursor_take(struct mep_cursor *cursor, int64_t limit, size_t most_gap)
{
    struct mep_run *run = &cursor->run;
    size_t room = (size_t)limit - (size_t)cursor->offset, rest = mep_cursor_block_bytes(cursor);
    size_t bytes = mep_min(rest, room);
    struct mep_run taken = {.start = cursor->offset, .block_bytes = bytes, .blocks = 1};
    if (bytes == run->block_bytes && run->blocks > 1 && run->stride >= (ptrdiff_t)bytes &&
        (size_t)run->stride - bytes <= most_gap) {
        taken.stride = run->stride;
        taken.blocks = mep_min(mep_min(run->blocks, cursor->left / bytes),
                               (room - bytes) / (size_t)run->stride + 1);
    }
    cursor->left -= taken.blocks * bytes;
    if (!cursor->left) {
        cursor->offset = MEP_NO_OFFSET;
    } else if (bytes < rest) {
        cursor->offset += (int64_t)bytes;
    } else if (taken.blocks < run->blocks) {
        run->blocks -= taken.blocks;
        cursor->offset = run->start = mep_step(run->start, taken.blocks, run->stride);
    } else {
        next_run(cursor);
    }
    return taken;
}

size_t mep_cursor_skip(struct mep_cursor *cursor, int64_t limit)
{
    size_t before = cursor->left;
    while (cursor->offset < limit)
        mep_cursor_take(cursor, limit, SIZE_MAX);
    return before - cursor->left;
}
