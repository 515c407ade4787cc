/* The hints of a window. */
#ifndef MEP_RMA_HINTS_H
#define MEP_RMA_HINTS_H

#include "adapter/adapter.h"

enum mep_hint {
    MEP_HINT_NO_LOCKS,
    MEP_HINT_ORDERING,
    MEP_HINT_SAME_OP,
    MEP_HINT_SAME_SIZE,
    MEP_HINT_SAME_UNIT,
    MEP_HINT_NONCONTIGUOUS,
    MEP_HINT_SHARED,
    /* The rest hold for the window's life. */
    MEP_HINT_OPERATIONS,
    MEP_HINT_ACCUMULATED_GAPS,
    MEP_HINT_ACCUMULATED_BYTES,
    MEP_HINT_NO_SHARED_ACCUMULATES,
    MEP_HINT_COLLECTIVE_ATTACH,
    MEP_HINT_PREFERENCE,
    MEP_HINT_ALIGNMENT,
    MEP_HINTS
};

/* A truth, the number of a choice, a bit for each item of a list, or a number with -1 for any. */
struct mep_hints {
    int64_t values[MEP_HINTS];
};

/* `info` may be NULL. A value that makes no sense is passed over, as MPI says. */
struct mep_hints mep_hints_of(MPIR_Info *info, bool is_allocated);
/* Whether they promise that each accumulate is of a word at most, and sums, replaces, reads or
 * swaps. */
bool mep_hints_suit_nic(const struct mep_hints *hints);

#endif
