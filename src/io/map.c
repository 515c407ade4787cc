#include "io/map.h"

#include "util/system.h"

static const struct mep_run *run_at(const struct mep_layout *layout, size_t in_element)
{
    size_t low = 0, high = layout->run_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(layout->runs[middle].bytes_before <= in_element ? &low : &high) = middle;
    }
    return &layout->runs[low];
}

int64_t mep_file_map_offset(struct mep_file_map map, size_t position)
{
    __int128 offset = position;
    if (map.layout) {
        const struct mep_run *run = run_at(map.layout, position % map.layout->bytes);
        size_t in_run = position % map.layout->bytes - run->bytes_before;
        offset = (__int128)(position / map.layout->bytes) * map.layout->extent + run->start +
                 (__int128)(in_run / run->block_bytes) * run->stride + in_run % run->block_bytes;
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
    const struct mep_run *first = map.layout->runs, *last = first + map.layout->run_count - 1;
    for (const struct mep_run *run = first; run <= last; run++) {
        if (run->blocks > 1 && run->stride < (ptrdiff_t)run->block_bytes)
            return false;
        if (run > first && run->start < mep_run_end(run - 1))
            return false;
    }
    bool endless = first->blocks == PTRDIFF_MAX / first->block_bytes;
    return endless || mep_run_end(last) <= first->start + map.layout->extent;
}

struct mep_cursor mep_cursor_at(struct mep_file_map map, size_t position, size_t bytes)
{
    struct mep_cursor cursor = {.offset =
                                    bytes ? mep_file_map_offset(map, position) : MEP_NO_OFFSET,
                                .left = bytes,
                                .layout = map.layout};
    if (map.layout && bytes) {
        size_t in_element = position % map.layout->bytes;
        cursor.element = map.origin + (int64_t)(position / map.layout->bytes) * map.layout->extent;
        cursor.run = run_at(map.layout, in_element);
        cursor.block = (in_element - cursor.run->bytes_before) / cursor.run->block_bytes;
        cursor.in_block = (in_element - cursor.run->bytes_before) % cursor.run->block_bytes;
    }
    return cursor;
}

size_t mep_cursor_block_bytes(const struct mep_cursor *cursor)
{
    return cursor->run ? mep_min(cursor->run->block_bytes - cursor->in_block, cursor->left)
                       : cursor->left;
}

static void pass_blocks(struct mep_cursor *cursor, size_t blocks)
{
    cursor->in_block = 0;
    cursor->block += blocks;
    if (cursor->block == cursor->run->blocks) {
        cursor->block = 0;
        if (++cursor->run == cursor->layout->runs + cursor->layout->run_count) {
            cursor->run = cursor->layout->runs;
            cursor->element += cursor->layout->extent;
        }
    }
    cursor->offset =
        cursor->element + cursor->run->start + (int64_t)cursor->block * cursor->run->stride;
}

struct mep_run mep_cursor_take(struct mep_cursor *cursor, int64_t limit, size_t most_gap)
{
    const struct mep_run *run = cursor->run;
    size_t room = (size_t)limit - (size_t)cursor->offset;
    size_t bytes = mep_min(mep_cursor_block_bytes(cursor), room);
    struct mep_run taken = {.start = cursor->offset, .block_bytes = bytes, .blocks = 1};
    if (run && bytes == run->block_bytes && run->blocks > 1 && run->stride >= (ptrdiff_t)bytes &&
        (size_t)run->stride - bytes <= most_gap) {
        taken.stride = run->stride;
        taken.blocks = mep_min(mep_min(run->blocks - cursor->block, cursor->left / bytes),
                               (room - bytes) / (size_t)run->stride + 1);
    }
    cursor->left -= taken.blocks * bytes;
    if (!cursor->left) {
        cursor->offset = MEP_NO_OFFSET;
    } else if (run && cursor->in_block + bytes == run->block_bytes) {
        pass_blocks(cursor, taken.blocks);
    } else {
        cursor->in_block += bytes;
        cursor->offset += (int64_t)bytes;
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
