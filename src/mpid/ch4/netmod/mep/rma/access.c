#include "rma/access.h"

#include "memory/gpu/copy.h"
#include "p2p/runs.h"
#include "util/assertion.h"
#include "util/copy.h"

/* How much of `bytes` has room with its runs. Each byte takes `weight` of that. */
static size_t fitting_bytes(const struct mep_layout *layout, size_t offset, size_t bytes,
                            size_t room, size_t weight)
{
    struct mep_runs runs = mep_runs_of(layout, offset, bytes);
    struct mep_run run;
    size_t taken = 0;
    /* One run is kept spare, for a block that the piece's end cuts. */
    for (size_t count = 1; count < MEP_CUT_RUNS && mep_runs_next(&runs, &run); count++) {
        size_t used = (count + 1) * sizeof(struct mep_piece_run) + weight * taken;
        size_t run_bytes = run.blocks * run.block_bytes;
        if (used >= room)
            break;
        if (weight * run_bytes > room - used)
            return taken + room - used;
        taken += run_bytes;
    }
    return taken;
}

static void list_runs(const struct mep_layout *layout, size_t offset, struct mep_cut *cut)
{
    struct mep_runs runs = mep_runs_of(layout, offset, cut->piece.bytes);
    for (struct mep_run run; mep_runs_next(&runs, &run);) {
        MEP_ASSERT(cut->piece.run_count < MEP_CUT_RUNS);
        cut->runs[cut->piece.run_count++] = (struct mep_piece_run){
            run.start, run.stride, (uint32_t)run.block_bytes, (uint32_t)run.blocks};
    }
}

bool mep_access_cut(const struct mep_rma_access *access, size_t offset, size_t most_bytes,
                    size_t room, struct mep_cut *cut)
{
    bool changes = offset < access->changed_bytes;
    size_t wanted = (changes ? access->changed_bytes : access->bytes) - offset;
    size_t bytes = mep_min(wanted, most_bytes);
    if (room < sizeof cut->piece + sizeof access->swapped)
        return false;
    room = (room - sizeof cut->piece) & ~(size_t)7;
    if (access->layout)
        bytes = fitting_bytes(access->layout, offset, bytes, room, changes);
    else if (changes)
        bytes = mep_min(bytes, room);
    if (bytes < wanted)
        bytes -= bytes % access->element_bytes;
    cut->piece = (struct mep_piece){
        .action = changes || !mep_action_is_atomic(access->action) ? access->action : MEP_READ,
        .fetches = access->fetches,
        .bytes = (uint32_t)bytes,
        .op = access->op,
        .type = access->type,
        .place = access->place + (access->layout ? 0 : (int64_t)offset)};
    if (access->layout)
        list_runs(access->layout, offset, cut);
    return bytes != 0;
}

const void *mep_access_operand(const struct mep_rma_access *access, size_t offset)
{
    if (access->action == MEP_SWAP)
        return access->swapped;
    return mep_buffer_is_plain(&access->operand) ? access->operand.start + offset : NULL;
}

void mep_access_write(const struct mep_rma_access *access, size_t offset,
                      const struct mep_piece *piece, void *to, bool non_temporal)
{
    size_t bytes = mep_piece_operand_bytes(piece);
    char *data = mempcpy(to, piece, mep_piece_head_bytes(piece));
    if (!bytes)
        return;
    /* The padding must not carry what the room held before. */
    if (bytes % 8)
        memset(data + bytes / 8 * 8, 0, 8);
    const void *operand = mep_access_operand(access, offset);
    if (operand)
        mep_copy_to_peer(data, operand, bytes, non_temporal);
    else
        mep_gpu_read(&access->operand, offset, data, bytes);
}

bool mep_access_is_covered(const struct mep_rma_access *access, struct mep_ranges *ranges)
{
    if (mep_ranges_cover(ranges, (uint64_t)access->hull.start, (uint64_t)access->hull.end))
        return true;
    struct mep_runs runs = mep_runs_of(access->layout, 0, access->bytes);
    for (struct mep_run run; access->layout && mep_runs_next(&runs, &run);) {
        if (!mep_ranges_cover_blocks(ranges, (uint64_t)access->place + (uint64_t)run.start,
                                     run.block_bytes, run.blocks, run.stride))
            return false;
    }
    return access->layout != NULL;
}
