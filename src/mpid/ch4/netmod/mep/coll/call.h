/* One call of a collective, as its algorithms see it.
 *
 * Their result is 0, -EMSGSIZE if a rank sent more than its receiver has room for, or -EPROTO if
 * the ranks disagree about the call in another way. */
#ifndef MEP_COLL_CALL_H
#define MEP_COLL_CALL_H

#include "coll/blocks.h"
#include "coll/operation.h"
#include "util/algorithms.h"

/* In place of a root. */
enum {
    MEP_EVERYONE = -1,
    MEP_OWNERS = -2, /* each gets the part of the result that it owns */
    /* Each gets the sum of the ranks before it, with its own term or without. */
    MEP_INCLUSIVE = -3,
    MEP_EXCLUSIVE = -4,
    /* In the root's group of an intercommunicator: this rank, and another. */
    MEP_THIS_ROOT = -5,
    MEP_OTHER_ROOT = -6,
};

/*                from       to         personalised
 *   broadcast    root       everyone   no
 *   scatter      root       everyone   yes
 *   gather       everyone   root       no
 *   allgather    everyone   everyone   no
 *   alltoall     everyone   everyone   yes */
struct mep_move {
    int from, to;
    bool personalised; /* each reader gets a block of its own */
    bool varies;       /* a rank knows only the lengths of its own blocks */
    bool in_place;     /* a rank's block for itself is where it belongs */
    struct mep_blocks out, in;
};

MEP_INLINE struct mep_move mep_broadcast_of(struct mep_span data, int root)
{
    return (struct mep_move){root, MEP_EVERYONE, .in_place = true, .out.unit = data,
                             .in.unit = data};
}

MEP_INLINE bool mep_move_joins(const struct mep_move *move, unsigned from, unsigned to)
{
    return (move->from == MEP_EVERYONE || (unsigned)move->from == from) &&
           (move->to == MEP_EVERYONE || (unsigned)move->to == to);
}

MEP_INLINE bool mep_move_is_broadcast(const struct mep_move *move)
{
    return move->from != MEP_EVERYONE && !move->personalised;
}

MEP_INLINE bool mep_move_is_among_all(const struct mep_move *move)
{
    return move->from == MEP_EVERYONE && move->to == MEP_EVERYONE;
}

/* Of the blocks that a rank sends to or gets from any of `ranks`. */
MEP_INLINE size_t mep_move_longest(const struct mep_move *move, unsigned ranks)
{
    size_t out = mep_blocks_longest(&move->out, ranks, ranks),
           in = mep_blocks_longest(&move->in, ranks, ranks);
    return out > in ? out : in;
}

/* A barrier is one of no bytes. */
struct mep_reduction {
    const char *in;
    /* May be `in`. For MEP_OWNERS it is the own part, and may start before that in `in`. */
    char *out;
    size_t bytes;
    const struct mep_operation *operation;
    int to;
    /* For MEP_OWNERS: the first so many own parts of one length, or else from bound to bound. */
    unsigned owners;
    size_t part_bytes;
    const size_t *bounds;
};

MEP_INLINE bool mep_reduction_is_scan(const struct mep_reduction *reduction)
{
    return reduction->to == MEP_INCLUSIVE || reduction->to == MEP_EXCLUSIVE;
}

/* The terms of a rank's result are those of the first so many of `count`. It gets none if that is
 * 0. */
MEP_INLINE unsigned mep_reduction_terms(const struct mep_reduction *reduction, unsigned rank,
                                        unsigned count)
{
    if (mep_reduction_is_scan(reduction))
        return rank + (reduction->to == MEP_INCLUSIVE);
    return reduction->to < 0 || reduction->to == (int)rank ? count : 0;
}

/* Where an owner's part begins, and so where the one before ends. */
MEP_INLINE size_t mep_reduction_bound(const struct mep_reduction *reduction, unsigned owner)
{
    return reduction->bounds ? reduction->bounds[owner]
                             : mep_min(owner * reduction->part_bytes, reduction->bytes);
}

/* It is empty for a rank that owns nothing. */
MEP_INLINE struct mep_span mep_reduction_part(const struct mep_reduction *reduction,
                                              const char *vector, unsigned owner)
{
    size_t bound = mep_reduction_bound(reduction, owner);
    return mep_bytes_at(vector, bound, mep_reduction_bound(reduction, owner + 1) - bound);
}

MEP_INLINE size_t mep_reduction_longest(const struct mep_reduction *reduction)
{
    size_t longest = 0;
    for (unsigned owner = 0; owner < (reduction->bounds ? reduction->owners : 1); owner++) {
        size_t bytes = mep_reduction_part(reduction, NULL, owner).bytes;
        longest = bytes > longest ? bytes : longest;
    }
    return longest;
}

/* Gives `owners` equal parts of whole elements and, if those allow, whole lines. */
MEP_INLINE void mep_reduction_divide(struct mep_reduction *reduction, unsigned owners)
{
    size_t element_bytes = reduction->operation->element_bytes;
    reduction->owners = owners;
    reduction->part_bytes =
        mep_round_up((reduction->bytes + owners - 1) / owners,
                     MEP_LINE_BYTES % element_bytes ? element_bytes : MEP_LINE_BYTES);
    reduction->bounds = NULL;
}

/* The same reduction of at most `most` bytes from `offset` on. Not for MEP_OWNERS. */
MEP_INLINE struct mep_reduction mep_reduction_slice(struct mep_reduction reduction, size_t offset,
                                                    size_t most)
{
    reduction.in = mep_shifted(reduction.in, (ptrdiff_t)offset);
    reduction.out = mep_shifted(reduction.out, (ptrdiff_t)offset);
    reduction.bytes = mep_part_of(reduction.bytes, offset, most);
    return reduction;
}

/* Of a neighbourhood collective. A negative rank is none. */
struct mep_neighbours {
    unsigned source_count, target_count;
    const int *sources, *targets;
    bool cartesian;
};

struct mep_coll_call {
    enum mep_collective collective; /* with neighbours, the nearest */
    size_t bytes;                   /* by which rules choose; all ranks have the same */
    bool reduces;
    union {
        struct mep_move move;
        struct mep_reduction reduction;
    };
    const struct mep_layout *layout; /* of a reduction's buffers, if they have gaps */
    const struct mep_neighbours *neighbours;
};

#endif
