/* Carries out a piece on a window's memory. Any thread may call these. */
#ifndef MEP_RMA_PIECE_H
#define MEP_RMA_PIECE_H

#include "engine/job.h"
#include "rma/format.h"

/* MPI's predefined operations, on elements that are packed and need not be aligned. */
struct mep_arithmetic {
    /* Takes any numbers, and returns 0 unless the operation is defined on the type. */
    size_t (*element_bytes)(int32_t op, int32_t type);
    void (*apply)(int32_t op, int32_t type, const void *in, void *inout, size_t bytes);
};

enum { MEP_OWN_PROCESS = -1 };

/* Where a window's part starts: in this process, or in a member of the segment that CMA reaches. */
struct mep_site {
    const struct mep_job *job;
    uint64_t address;
    int member;
};

static inline bool mep_action_is_atomic(enum mep_action action)
{
    return action >= MEP_READ;
}

static inline const struct mep_piece_run *mep_piece_runs(const struct mep_piece *piece)
{
    return (const void *)(piece + 1);
}

/* With its runs. */
static inline size_t mep_piece_head_bytes(const struct mep_piece *piece)
{
    return sizeof *piece + piece->run_count * sizeof(struct mep_piece_run);
}

static inline size_t mep_piece_operand_bytes(const struct mep_piece *piece)
{
    if (piece->action == MEP_SWAP)
        return 2 * (size_t)piece->bytes;
    return piece->action == MEP_PUT || piece->action > MEP_READ ? piece->bytes : 0;
}

static inline size_t mep_piece_wire_bytes(const struct mep_piece *piece)
{
    return mep_piece_head_bytes(piece) + mep_round_up(mep_piece_operand_bytes(piece), 8);
}

static inline size_t mep_piece_result_bytes(const struct mep_piece *piece)
{
    return piece->fetches ? piece->bytes : 0;
}

/* Of a piece as it travels. */
static inline const char *mep_piece_operand(const struct mep_piece *piece)
{
    return (const char *)piece + mep_piece_head_bytes(piece);
}

/* Pieces as they travel, one after the other, and the room for their results. */
struct mep_pieces {
    const char *start;
    size_t bytes;
    char *results;
};

static inline const struct mep_piece *mep_pieces_first(const struct mep_pieces *pieces)
{
    return (const void *)pieces->start;
}

static inline void mep_pieces_skip(struct mep_pieces *pieces)
{
    const struct mep_piece *piece = mep_pieces_first(pieces);
    if (piece->fetches)
        pieces->results += piece->bytes;
    pieces->bytes -= mep_piece_wire_bytes(piece);
    pieces->start += mep_piece_wire_bytes(piece);
}

/* The operand and the result are packed, in host memory. The caller keeps other accumulates out.
 * Returns 0, or CMA's refusal, after which an accumulate has changed nothing. */
int mep_piece_execute(struct mep_site site, const struct mep_piece *piece, const void *operand,
                      void *result);

/* The same for several. It skips those that it has done. */
int mep_pieces_execute(struct mep_site site, struct mep_pieces *pieces);

#endif
