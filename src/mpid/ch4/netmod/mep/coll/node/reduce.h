/* Reductions within a node, through the boards. Each piece is reduced while it is in the cache.
 *
 * The terms are combined from the right, in the members' order: x0 op (x1 op (x2 op ...)). So all
 * algorithms give the same result, to the last bit. Each takes one phase. */
#ifndef MEP_NODE_REDUCE_H
#define MEP_NODE_REDUCE_H

#include "coll/node/node.h"

/* Whether the elements are short enough for the following. */
MEP_INLINE bool mep_node_reduce_fits(const struct mep_reduction *reduction, unsigned members)
{
    return reduction->operation->element_bytes * members <= MEP_PIECE_BYTES;
}

/* Whoever gets the result reduces all terms. It is not for MEP_OWNERS. */
int mep_node_reduce_flat(struct mep_node *node, const struct mep_reduction *reduction);
/* Each member reduces a part. It is not for a scan. */
int mep_node_reduce_split(struct mep_node *node, const struct mep_reduction *reduction);

#endif
