/* Which method an adaptive call takes: CMA, the boards, or the boards with streaming stores, which
 * are faster between cores that share no cache.
 *
 * The first member times the methods and tells the others its pick. That takes a round, so once the
 * boards have won, the pick holds for the next calls of about that length. No I/O happens here. */
#ifndef MEP_NODE_METHOD_H
#define MEP_NODE_METHOD_H

#include "transport/shm/chooser.h"
#include <stdbool.h>

/* Each is timed apart. */
enum mep_pattern {
    MEP_PATTERN_BROADCAST,
    MEP_PATTERN_SCATTER,
    MEP_PATTERN_GATHER,
    MEP_PATTERN_ALLGATHER,
    MEP_PATTERN_ALLTOALL,
    MEP_PATTERN_ALLREDUCE,
    MEP_PATTERN_REDUCE,
    MEP_PATTERN_OWNERS,
    MEP_PATTERNS
};

/* CMA pays sooner than for a message, since both ends have their own copying to do. */
enum { MEP_LONG_BLOCK_BYTES = 16 << 10, MEP_LENGTH_CLASSES = 28 };

/* What the first member tells the others. */
struct mep_pick {
    uint8_t method;
    uint8_t pattern, length_bits; /* for which it holds, */
    uint8_t calls;                /* and for so many more calls of any kind */
};

/* It starts zeroed. */
struct mep_methods {
    /* The same on all members, also after an erroneous call. */
    struct mep_held_pick {
        uint64_t last_call;
        enum mep_method method;
    } held[MEP_PATTERNS][MEP_LENGTH_CLASSES];
    /* The first member's, for short and long blocks. */
    struct mep_chooser choosers[MEP_PATTERNS][2];
};

/* Returns MEP_METHOD_DIRECT unless an earlier pick holds for the call with that number. */
enum mep_method mep_methods_held(const struct mep_methods *methods, enum mep_pattern pattern,
                                 size_t bytes, uint64_t call);

/* For the first member. */
struct mep_pick mep_methods_pick(struct mep_methods *methods, enum mep_pattern pattern,
                                 size_t bytes, bool is_timed);
void mep_methods_learn(struct mep_methods *methods, enum mep_pattern pattern, size_t bytes,
                       enum mep_method method, uint64_t elapsed_ns);

/* For all. */
void mep_methods_hold(struct mep_methods *methods, struct mep_pick pick, uint64_t call);

#endif
