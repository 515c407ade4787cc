/* Which method an adaptive call takes, CMA or the boards, and whether the boards are written with
 * streaming stores. They are if the first and the last member are far apart, by gauge.h.
 *
 * The first member times the methods and tells the others its pick. That takes a round, so once the
 * boards have won, the pick holds for the next calls of about that length. */
#ifndef MEP_NODE_METHOD_H
#define MEP_NODE_METHOD_H

#include "transport/shm/chooser.h"
#include "transport/shm/gauge.h"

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
    uint8_t method : 7, non_temporal : 1;
    uint8_t pattern, length_bits; /* for which it holds, */
    uint8_t calls;                /* and for so many more calls of any kind */
};

/* It starts zeroed. */
struct mep_methods {
    /* The same on all members, also after an erroneous call. */
    struct mep_held_pick {
        uint64_t last_call;
        struct mep_pick pick;
    } held[MEP_PATTERNS][MEP_LENGTH_CLASSES];
    struct mep_gauge_pace gauge_pace; /* the last member's */
    /* The first member's. It has choosers for short and long blocks. */
    struct mep_distance distance;
    bool picked_far; /* at the last pick */
    struct mep_chooser choosers[MEP_PATTERNS][2];
};

/* Returns a pick of MEP_METHOD_DIRECT unless an earlier one holds for the call with that number. */
struct mep_pick mep_methods_held(const struct mep_methods *methods, enum mep_pattern pattern,
                                 size_t bytes, uint64_t call);

/* For the last member, before a round. Returns whether it has set its gauge. */
bool mep_methods_set_gauge(struct mep_methods *methods, struct mep_gauge *gauge, size_t bytes);

/* For the first member. */
struct mep_pick mep_methods_pick(struct mep_methods *methods, enum mep_pattern pattern,
                                 size_t bytes, bool is_timed);
void mep_methods_learn(struct mep_methods *methods, enum mep_pattern pattern, size_t bytes,
                       enum mep_method method, uint64_t elapsed_ns);

/* For all. */
void mep_methods_hold(struct mep_methods *methods, struct mep_pick pick, uint64_t call);

#endif
