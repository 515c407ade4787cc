/* Long collectives within a node, by CMA: straight between the ranks' buffers.
 *
 * The members first tell each other where their buffers are, and at the end whether every copy
 * worked. If a buffer has gaps, or the kernel refuses, they all take the boards instead. So does
 * a group of the hierarchy. A call takes up to five phases. */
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

/* MEP_CMA, or MEP_ADAPTIVE, for which see method.h.
 *
 * Where no member knows all lengths, the boards are tried first, and left if a block is long. On a
 * wide node, long personalised blocks would share a piece with too many others. That is -ENOTSUP on
 * all members, and they turn to messages. */
int mep_direct_advance(struct mep_node *node, const struct mep_node_call *call);

#endif
