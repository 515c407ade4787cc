/* A tree over the ranks of a node that follows its hardware. No I/O happens here.
 *
 * Ranks that share a cache form a subtree, and so do those of a NUMA node and of a package. Data
 * that goes along the tree so crosses each of those borders once. */
#ifndef MEP_NODE_TREE_H
#define MEP_NODE_TREE_H

#include <stdbool.h>
#include <stdint.h>

enum { MEP_PLACE_LEVELS = 3, MEP_TREE_GROUP = 8 };

/* The package, the NUMA node and the cache to which a rank is bound. Only equality matters. */
struct mep_place {
    int32_t ids[MEP_PLACE_LEVELS];
};

/* Member 0 is the top. A member's children are in the order in which their subtrees are reduced. */
struct mep_tree {
    unsigned count;
    unsigned *parents; /* the top is its own */
    bool deep;         /* some member's parent is not the top */
    bool in_order;     /* reducing along it keeps the members' order */
    unsigned *order;   /* a walk that visits each member before its children, and those in order */
};

void mep_tree_build(struct mep_tree *tree, const struct mep_place places[], unsigned count);
void mep_tree_destroy(struct mep_tree *tree);

/* Fills `children`, and returns how many there are. */
unsigned mep_tree_children(const struct mep_tree *tree, unsigned member, unsigned children[]);

/* The neighbour of `member` on the path to `root`, which is another member. */
unsigned mep_tree_toward(const struct mep_tree *tree, unsigned member, unsigned root);

#endif
