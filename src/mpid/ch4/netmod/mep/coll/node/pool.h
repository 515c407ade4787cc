/* One rank's boards, which communicators take and give back, and its view of the other ranks'. What
 * has been mapped stays so, which is why a communicator's boards soon cost no system call. Any
 * thread may call these. */
#ifndef MEP_NODE_POOL_H
#define MEP_NODE_POOL_H

#include "coll/node/node.h"

/* Of one rank. It bounds their memory at 65 MiB. */
enum { MEP_POOL_BOARDS = 256 };

struct mep_board_pool;

/* What a rank tells the others of its board. */
struct mep_board_address {
    uint64_t region; /* of the boards around it, or 0 if the rank has none */
    uint64_t phase;
    uint32_t member; /* of the segment */
    uint32_t index;
};

struct mep_board_pool *mep_board_pool_create(struct mep_segment *segment);
void mep_board_pool_destroy(struct mep_board_pool *pool);

/* Returns a node that has only its own board so far. It is NULL if `most` are in use, or memory is
 * short. */
struct mep_node *mep_board_pool_take(struct mep_board_pool *pool, unsigned most,
                                     struct mep_board_address *address);
/* NULL if address space is short. */
struct mep_board *mep_board_pool_map(struct mep_board_pool *pool,
                                     const struct mep_board_address *address);
/* The others may still be reading the board. */
void mep_board_pool_give_back(struct mep_board_pool *pool, struct mep_node *node);

#endif
