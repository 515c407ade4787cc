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

/* The operand and the result are packed, in host memory. The caller keeps other accumulates out.
 * Returns 0, or CMA's refusal, after which an accumulate has changed nothing. */
int mep_piece_execute(struct mep_site site, const struct mep_piece *piece, const void *operand,
                      void *result);

/* Whether the next can do it, on memory of this process. */
bool mep_piece_is_word(struct mep_site site, const struct mep_piece *piece);
/* With one of the CPU's atomic instructions. */
void mep_piece_execute_word(struct mep_site site, const struct mep_piece *piece,
                            const void *operand, void *result);

#endif
