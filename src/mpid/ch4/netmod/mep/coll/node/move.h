/* The collectives that only move data, within a node and through the boards.
 *
 * Here and in the other algorithms, the result is 0, -EMSGSIZE if a rank sent more than its
 * receiver has room for, or -EPROTO if the ranks disagree about the call in another way. */
#ifndef MEP_NODE_MOVE_H
#define MEP_NODE_MOVE_H

#include "coll/blocks.h"
#include "coll/node/node.h"

/*                from       to         personalised
 *   broadcast    root       everyone   no
 *   scatter      root       everyone   yes
 *   gather       everyone   root       no
 *   allgather    everyone   everyone   no
 *   alltoall     everyone   everyone   yes */
struct mep_move {
    int from, to;
    bool personalised; /* each reader gets a block of its own */
    bool varies;       /* and those may differ in length */
    bool in_place;     /* a member's block for itself is where it belongs */
    struct mep_blocks out, in;
};

MEP_INLINE bool mep_move_joins(const struct mep_move *move, unsigned from, unsigned to)
{
    return (move->from == MEP_EVERYONE || (unsigned)move->from == from) &&
           (move->to == MEP_EVERYONE || (unsigned)move->to == to);
}

MEP_INLINE bool mep_move_is_broadcast(const struct mep_move *move)
{
    return move->from != MEP_EVERYONE && !move->personalised;
}

int mep_move_own_block(const struct mep_node *node, const struct mep_move *move);

/* These take one phase. In the first, readers copy straight from the writers' boards. If everyone
 * reads and the forms differ, all get -EPROTO before any has taken another's data. */
int mep_move_flat(struct mep_node *node, const struct mep_move *move, enum mep_post_form form);
/* A broadcast that is passed on along the tree. */
int mep_move_relay(struct mep_node *node, struct mep_span data, unsigned root);

/* A broadcast by the algorithm that suits the node. */
static inline int mep_move_broadcast(struct mep_node *node, struct mep_span data, unsigned root)
{
    const struct mep_move move = {
        .from = (int)root, .to = MEP_EVERYONE, .in_place = true, .out.unit = data, .in.unit = data};
    return node->tree.deep ? mep_move_relay(node, data, root)
                           : mep_move_flat(node, &move, MEP_FORM_MOVE);
}

#endif
