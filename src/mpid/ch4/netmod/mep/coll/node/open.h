/* The boards of a communicator or of a persistent collective, from its first call within the node
 * to its end. Whoever has the turn at them may call these. */
#ifndef MEP_NODE_OPEN_H
#define MEP_NODE_OPEN_H

#include "coll/node/pool.h"
#include "coll/topology.h"

struct mep_boards {
    struct mep_node *node; /* NULL unless they are open */
    uint32_t calls;        /* within the node, while they were not */

    struct mep_board_pool *pool; /* NULL if this rank has no shared memory */
    const struct mep_topology *topology;
    unsigned most; /* of the pool's boards in use, for these to open */
};

/* For each call within the node while they are not open. Returns whether it has put the steps that
 * try to open them ahead of that call, which all members do alike. */
bool mep_boards_consider(struct mep_boards *boards, struct mep_schedule *schedule, bool urgent);
void mep_boards_close(struct mep_boards *boards);

#endif
