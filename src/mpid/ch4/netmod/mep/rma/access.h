/* One one-sided operation, as its origin describes it, and its cutting into pieces. */
#ifndef MEP_RMA_ACCESS_H
#define MEP_RMA_ACCESS_H

#include "rma/piece.h"
#include "rma/ranges.h"

/* No element that may be swapped is wider. */
enum { MEP_SWAPPED_BYTES = 16 };

/* From the lowest byte to after the highest. */
struct mep_hull {
    int64_t start, end;
};

struct mep_rma_access {
    enum mep_action action;
    bool fetches;
    bool is_for_nic; /* an atomic one: see remote.h */
    int32_t op, type;
    size_t element_bytes; /* which no piece divides */

    /* The target's data. */
    int64_t place;
    const struct mep_layout *layout;
    struct mep_hull hull;
    size_t bytes;

    size_t changed_bytes; /* the rest is only read */
    struct mep_gpu_buffer operand, result;
    char swapped[2 * MEP_SWAPPED_BYTES]; /* in place of the operand */
};

enum { MEP_CUT_RUNS = 256 };

struct mep_cut {
    struct mep_piece piece;
    struct mep_piece_run runs[MEP_CUT_RUNS];
};

/* Describes the data from `offset` on, up to `most_bytes` of it, in a piece that takes no more than
 * `room` on the wire. Returns false if not one element fits. */
bool mep_access_cut(const struct mep_rma_access *access, size_t offset, size_t most_bytes,
                    size_t room, struct mep_cut *cut);

/* Where a piece's operand lies packed in host memory, or else NULL. */
const void *mep_access_operand(const struct mep_rma_access *access, size_t offset);
/* Writes the piece as it travels. */
void mep_access_write(const struct mep_rma_access *access, size_t offset,
                      const struct mep_piece *piece, void *to, bool non_temporal);

/* Whether the target's data lies within the ranges. Its gaps need not. */
bool mep_access_is_covered(const struct mep_rma_access *access, struct mep_ranges *ranges);

static inline bool mep_buffer_is_plain(const struct mep_gpu_buffer *buffer)
{
    return !buffer->layout && !buffer->context;
}

#endif
