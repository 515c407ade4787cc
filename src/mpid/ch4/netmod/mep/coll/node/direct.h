/* Long collectives within a node, by CMA: straight between the ranks' buffers.
 *
 * The members first tell each other where their buffers are, and at the end whether every copy
 * worked. If a buffer has gaps, or the kernel refuses, they all take the boards instead. These
 * functions take up to four phases. */
#ifndef MEP_NODE_DIRECT_H
#define MEP_NODE_DIRECT_H

#include "coll/node/move.h"
#include "coll/node/reduce.h"

enum {
    /* The kernel takes a lock of the process that is read for each page, so more only queue. */
    MEP_CMA_READERS = 4,
    MEP_CMA_CHUNK_BYTES = 128 << 10,
    MEP_SCRATCH_BYTES = (MEP_CMA_READERS + 2) * MEP_CMA_CHUNK_BYTES,
};

/* With `adapts`, the first member times CMA against the boards, call by call, and picks for all:
 * which is faster depends on the CPU and on the caches that the ranks share. */
int mep_direct_move(struct mep_node *node, const struct mep_move *move, bool adapts);
int mep_direct_reduce(struct mep_node *node, const struct mep_node_reduction *reduction,
                      bool adapts);

/* For blocks whose lengths no member knows all of. It takes the above, and a phase more, if one of
 * them is long, and otherwise the boards. */
int mep_direct_move_if_long(struct mep_node *node, const struct mep_move *move);

#endif
