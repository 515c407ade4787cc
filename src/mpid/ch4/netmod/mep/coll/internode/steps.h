/* What one node sends and receives to reduce a block with the other nodes. No I/O happens here.
 *
 * A step always joins two runs of nodes that lie next to each other, the earlier on the left, so
 * the nodes' order is kept. Where two nodes reduce the same elements, they do so in the
 * same way. */
#ifndef MEP_INTERNODE_STEPS_H
#define MEP_INTERNODE_STEPS_H

#include <stdbool.h>
#include <stddef.h>

/* Two for each bit of a node's number, and two for the nodes beyond a power of two. */
enum { MEP_MAX_STEPS = 2 * 31 + 2 };

/* In elements. */
struct mep_part {
    size_t first, count;
};

/* The send and the receive of a step run side by side. */
struct mep_step {
    unsigned node;
    bool sends;
    enum { MEP_GETS_NOTHING, MEP_GETS_LEFT, MEP_GETS_RIGHT, MEP_GETS_RESULT } gets;
    struct mep_part sent, received;
};

/* These fill `steps` for node `self` of `nodes`, and return how many there are. */

/* To all nodes. With `halves` they split the block up and gather the results, which moves the
 * least data. Without, they all reduce all of it, which takes half as many steps. */
unsigned mep_steps_to_all(struct mep_step steps[], unsigned self, unsigned nodes, size_t elements,
                          bool halves);
/* To one node, along a binomial tree. */
unsigned mep_steps_to_one(struct mep_step steps[], unsigned self, unsigned nodes, size_t elements,
                          unsigned root);

#endif
