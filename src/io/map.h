/* Where a view's data lies in its file. A position counts bytes of data, and an offset counts bytes
 * of the file. Any thread may use a map, and one thread a cursor. */
#ifndef MEP_IO_MAP_H
#define MEP_IO_MAP_H

#include "p2p/runs.h"
#include <stdint.h>

#define MEP_NO_OFFSET INT64_MAX

struct mep_file_map {
    int64_t origin;
    const struct mep_layout *layout; /* NULL if there are no gaps */
};

/* MEP_NO_OFFSET if it is too large for any file. */
int64_t mep_file_map_offset(struct mep_file_map map, size_t position);
/* The first position that lies at `offset` or after it. */
size_t mep_file_map_position(struct mep_file_map map, int64_t offset);
/* Whether offsets grow with positions. Those of a view for reading may repeat. */
bool mep_file_map_ascends(struct mep_file_map map);

/* A walk over some of a map's data. */
struct mep_cursor {
    int64_t offset; /* of the next byte, or MEP_NO_OFFSET at the end */
    size_t left;
    int64_t origin;
    struct mep_run run; /* the current block, which holds `offset`, and those like it */
    struct mep_runs later;
};

struct mep_cursor mep_cursor_at(struct mep_file_map map, size_t position, size_t bytes);
/* What is left of the current block. */
size_t mep_cursor_block_bytes(const struct mep_cursor *cursor);
/* Takes the next blocks, or part of one. They ascend, end by `limit`, and have gaps of at most
 * `most_gap` bytes. The cursor must be below the limit. */
struct mep_run mep_cursor_take(struct mep_cursor *cursor, int64_t limit, size_t most_gap);
/* Goes on to the first byte at `limit` or after it. Returns how much data it passed. */
size_t mep_cursor_skip(struct mep_cursor *cursor, int64_t limit);

static inline int64_t mep_run_end(const struct mep_run *run)
{
    return run->start + (int64_t)(run->blocks - 1) * run->stride + (int64_t)run->block_bytes;
}

#endif
