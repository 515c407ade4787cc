/* Reductions within a node, through the boards. Each piece is reduced while it is in the cache.
 *
 * The terms are combined from the right, in the members' order: x0 op (x1 op (x2 op ...)). Only the
 * tree groups them otherwise, so all other algorithms give the same result, to the last bit. */
#ifndef MEP_NODE_REDUCE_H
#define MEP_NODE_REDUCE_H

#include "coll/kernel.h"
#include "coll/node/node.h"

/* An operation on elements that have no gaps. */
struct mep_operation {
    mep_kernel_fn *kernel;
    /* If there is no kernel: right = left op right. */
    void (*apply)(const struct mep_operation *operation, const void *left, void *right,
                  size_t bytes);
    size_t element_bytes;
    bool commutes;
};

/* In place of a member: each gets the part of the result that it owns. */
enum { MEP_OWNERS = -2 };

struct mep_node_reduction {
    const char *in;
    /* May be `in`. For MEP_OWNERS it is the own part, and may start before that in `in`. */
    char *out;
    size_t bytes;
    const struct mep_operation *operation;
    int to;
    /* For MEP_OWNERS: member i, below this number, owns from node->bounds[i] to the next bound. */
    unsigned owners;
};

/* Reduces `count` terms, at least two, into `out`, which may overlap `own` and no other term.
 * `scratch` has room for the result. */
void mep_node_reduce_terms(const struct mep_operation *operation, const char *const terms[],
                           unsigned count, size_t bytes, char *out, const char *own, char *scratch);

/* Gives `owners` members equal parts of the elements. */
void mep_node_reduce_divide(struct mep_node *node, size_t bytes, size_t element_bytes,
                            unsigned owners);

/* Whether the elements are short enough for all of the following. */
MEP_INLINE bool mep_node_reduce_fits(unsigned members, size_t element_bytes)
{
    return element_bytes * members <= MEP_PIECE_BYTES;
}

/* Whoever gets the result reduces all terms. It takes one phase, and is not for MEP_OWNERS. */
int mep_node_reduce_flat(struct mep_node *node, const struct mep_node_reduction *reduction);
/* Each member reduces a part. It takes one phase. */
int mep_node_reduce_split(struct mep_node *node, const struct mep_node_reduction *reduction);
/* Each member reduces its subtree. It takes two phases, and is not for MEP_OWNERS. */
int mep_node_reduce_tree(struct mep_node *node, const struct mep_node_reduction *reduction);

/* The one of those that suits the node and the length. */
int mep_node_reduce_suitably(struct mep_node *node, const struct mep_node_reduction *reduction);

#endif
