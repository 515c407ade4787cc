#include "rma/piece.h"

#include "memory/gpu/copy.h"
#include "p2p/typemap.h"
#include "transport/shm/cma.h"
#include "util/copy.h"
#include <stdlib.h>

enum {
    STAGE_BYTES = 8 << 10,
    /* Shorter blocks are gathered, since each call of an operation costs as much as copying one. */
    LONG_BLOCK_BYTES = 256,
    CMA_BLOCKS = 256,
};

/* The runs of a piece, or the one that stands for data without gaps. */
struct extent {
    uint64_t address;
    const struct mep_piece_run *runs, *end;
};

static struct extent extent_of(struct mep_site site, const struct mep_piece *piece,
                               struct mep_piece_run *whole)
{
    *whole = (struct mep_piece_run){0, 0, piece->bytes, 1};
    const struct mep_piece_run *runs = piece->run_count ? mep_piece_runs(piece) : whole;
    return (struct extent){site.address + (uint64_t)piece->place, runs,
                           runs + (piece->run_count ?: 1)};
}

static char *block_at(struct extent extent, const struct mep_piece_run *run, size_t block)
{
    return (char *)(uintptr_t)(extent.address + mep_step(run->start, block, run->stride));
}

static bool is_on_device(struct mep_site site, struct extent extent)
{
    return mep_gpu_suspected() && site.member == MEP_OWN_PROCESS &&
           mep_gpu_has_address(block_at(extent, extent.runs, 0));
}

static void move_on_host(struct extent extent, char *packed, bool writing)
{
    for (const struct mep_piece_run *run = extent.runs; run < extent.end; run++) {
        for (size_t i = 0; i < run->blocks; i++, packed += run->block_bytes) {
            char *block = block_at(extent, run, i);
            mep_copy(writing ? block : packed, writing ? packed : block, run->block_bytes);
        }
    }
}

static void move_on_device(struct extent extent, char *packed, bool writing)
{
    struct mep_layout layout = {0};
    struct mep_gpu_buffer buffer;
    for (const struct mep_piece_run *run = extent.runs; run < extent.end; run++)
        mep_layout_add(&layout, run->start, run->block_bytes, run->blocks, run->stride);
    if (mep_layout_seal(&layout, (ptrdiff_t)layout.bytes))
        mep_die("out of memory for a one-sided operation");
    bool has_gaps = layout.bytes > extent.runs->block_bytes;
    mep_gpu_find(has_gaps ? (char *)(uintptr_t)extent.address : block_at(extent, extent.runs, 0),
                 layout.bytes, has_gaps ? &layout : NULL, &buffer);
    if (writing)
        mep_gpu_write(&buffer, 0, packed, layout.bytes);
    else
        mep_gpu_read(&buffer, 0, packed, layout.bytes);
    mep_layout_destroy(&layout);
}

/* `*moved` counts what the calls before a refusal have done. */
static int move_by_cma(struct mep_site site, struct extent extent, char *packed, bool writing,
                       size_t *moved)
{
    struct iovec blocks[CMA_BLOCKS];
    size_t count = 0, bytes = 0;
    for (const struct mep_piece_run *run = extent.runs; run < extent.end; run++) {
        for (size_t i = 0; i < run->blocks; i++) {
            blocks[count++] = (struct iovec){block_at(extent, run, i), run->block_bytes};
            bytes += run->block_bytes;
            if (count < CMA_BLOCKS && (run + 1 < extent.end || i + 1 < run->blocks))
                continue;
            int error =
                mep_cma_move_blocks(site.job->segment, (unsigned)site.member, writing,
                                    (struct mep_cma_blocks){&(struct iovec){packed + *moved, bytes},
                                                            blocks, 1, count, bytes});
            if (error)
                return error;
            *moved += bytes;
            count = bytes = 0;
        }
    }
    return 0;
}

static int move(struct mep_site site, struct extent extent, void *packed, bool writing)
{
    if (site.member != MEP_OWN_PROCESS) {
        size_t moved = 0;
        int error = move_by_cma(site, extent, packed, writing, &moved);
        if (error && moved && writing)
            mep_die("a one-sided operation could write only a part of its target's window: %s",
                    strerror(-error));
        return error;
    }
    if (is_on_device(site, extent))
        move_on_device(extent, packed, writing);
    else
        move_on_host(extent, packed, writing);
    return 0;
}

/* Returns false if the data stays as it is. */
static bool change(const struct mep_job *job, const struct mep_piece *piece, const char *operand,
                   void *data, size_t bytes)
{
    if (piece->action == MEP_SWAP && memcmp(data, operand + bytes, bytes) != 0)
        return false;
    if (piece->action == MEP_SWAP || piece->action == MEP_REPLACE)
        mep_copy(data, operand, bytes);
    else
        job->arithmetic->apply(piece->op, piece->type, operand, data, bytes);
    return true;
}

static bool changes_in_place(struct mep_site site, const struct mep_piece *piece,
                             struct extent extent)
{
    if (site.member != MEP_OWN_PROCESS || is_on_device(site, extent))
        return false;
    if (!piece->run_count)
        return true;
    size_t element_bytes = site.job->arithmetic->element_bytes(piece->op, piece->type);
    for (const struct mep_piece_run *run = extent.runs; run < extent.end; run++) {
        if (run->block_bytes < LONG_BLOCK_BYTES || run->block_bytes % element_bytes)
            return false;
    }
    return true;
}

static int change_in_a_copy(struct mep_site site, const struct mep_piece *piece,
                            struct extent extent, const char *operand, void *result)
{
    alignas(MEP_LINE_BYTES) char room[STAGE_BYTES];
    char *stage = piece->bytes <= sizeof room ? room : mep_alloc(piece->bytes);
    int error = move(site, extent, stage, false);
    if (!error && piece->fetches)
        memcpy(result, stage, piece->bytes);
    if (!error && change(site.job, piece, operand, stage, piece->bytes))
        error = move(site, extent, stage, true);
    if (stage != room)
        free(stage);
    return error;
}

int mep_piece_execute(struct mep_site site, const struct mep_piece *piece, const void *operand,
                      void *result)
{
    struct mep_piece_run whole;
    struct extent extent = extent_of(site, piece, &whole);
    if (piece->action == MEP_CHECK)
        return 0;
    if (piece->action == MEP_GET || piece->action == MEP_READ)
        return move(site, extent, result, false);
    if (piece->action == MEP_PUT || (piece->action == MEP_REPLACE && !piece->fetches))
        return move(site, extent, (void *)operand, true);
    if (!changes_in_place(site, piece, extent))
        return change_in_a_copy(site, piece, extent, operand, result);
    if (piece->fetches)
        move_on_host(extent, result, false);
    const char *next = operand;
    for (const struct mep_piece_run *run = extent.runs; run < extent.end; run++) {
        for (size_t i = 0; i < run->blocks; i++, next += run->block_bytes)
            change(site.job, piece, next, block_at(extent, run, i), run->block_bytes);
    }
    return 0;
}

static bool is_plain_copy(const struct mep_piece *piece)
{
    return (piece->action == MEP_PUT || piece->action == MEP_GET) && !piece->run_count;
}

/* Does the next puts, or the next gets, in one system call. */
static int copy_several(struct mep_site site, struct mep_pieces *pieces)
{
    struct iovec here[CMA_BLOCKS], there[CMA_BLOCKS];
    struct mep_pieces rest = *pieces;
    uint8_t action = mep_pieces_first(&rest)->action;
    size_t count = 0, bytes = 0;
    for (; rest.bytes && count < CMA_BLOCKS; mep_pieces_skip(&rest)) {
        const struct mep_piece *piece = mep_pieces_first(&rest);
        if (piece->action != action || piece->run_count)
            break;
        here[count] =
            (struct iovec){piece->fetches ? rest.results : (char *)(piece + 1), piece->bytes};
        there[count++] = (struct iovec){(void *)(uintptr_t)(site.address + (uint64_t)piece->place),
                                        piece->bytes};
        bytes += piece->bytes;
    }
    int error = mep_cma_move_blocks(site.job->segment, (unsigned)site.member, action == MEP_PUT,
                                    (struct mep_cma_blocks){here, there, count, count, bytes});
    if (!error)
        *pieces = rest;
    return error;
}

int mep_pieces_execute(struct mep_site site, struct mep_pieces *pieces)
{
    int error = 0;
    while (!error && pieces->bytes) {
        const struct mep_piece *piece = mep_pieces_first(pieces);
        if (site.member != MEP_OWN_PROCESS && is_plain_copy(piece))
            error = copy_several(site, pieces);
        else if (!(error =
                       mep_piece_execute(site, piece, mep_piece_operand(piece), pieces->results)))
            mep_pieces_skip(pieces);
    }
    return error;
}
