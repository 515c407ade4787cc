/* What one node sends and receives to reduce a block with the other nodes. No I/O happens here.
 *
 * A round always joins two runs of nodes that lie next to each other, the earlier on the left, so
 * the nodes' order is kept. Where two nodes reduce the same elements, they do so in the
 * same way. */
#ifndef MEP_ALGORITHMS_ROUNDS_H
#define MEP_ALGORITHMS_ROUNDS_H

#include <stdbool.h>
#include <stddef.h>

/* Two for each bit of a node's number, and two for the nodes beyond a power of two. */
enum { MEP_MAX_ROUNDS = 2 * 31 + 2 };

/* In elements. */
struct mep_part {
    size_t first, count;
};

/* The send and the receive of a round run side by side. */
struct mep_round {
    unsigned node;
    bool sends;
    enum { MEP_GETS_NOTHING, MEP_GETS_LEFT, MEP_GETS_RIGHT, MEP_GETS_RESULT } gets;
    struct mep_part sent, received;
};

/* Fills `rounds` for node `self` of `nodes`, and returns how many there are. The result goes to one
 * node, or to all if `root` is negative.
 *
 * With `halves` the nodes split the block up and gather the results, which moves the least data.
 * Without, they pass whole blocks, which takes half as many rounds. */
unsigned mep_rounds_for(struct mep_round rounds[], unsigned self, unsigned nodes, size_t elements,
                        int root, bool halves);

#endif
