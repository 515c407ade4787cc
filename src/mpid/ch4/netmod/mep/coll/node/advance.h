/* From a call within the node to its algorithm. */
#ifndef MEP_NODE_ADVANCE_H
#define MEP_NODE_ADVANCE_H

#include "coll/node/direct.h"

/* How many pieces a call without a waiter moves before it lets others at the endpoint. */
enum { MEP_PIECES_PER_TURN = 16 };

MEP_INLINE int mep_node_run_algorithm(struct mep_node *node, const struct mep_node_call *call)
{
    const struct mep_reduction *reduction = call->reduction;
    node->subgroup = &node->subgroups[call->group->subgroup];
    node->self = call->group->self;
    node->count = call->group->count;
    if (reduction && MEP_UNLIKELY(!mep_node_reduce_fits(reduction, node->count)))
        return -ENOTSUP;
    if (call->algorithm == MEP_CMA || call->algorithm == MEP_ADAPTIVE)
        return mep_direct_advance(node, call);
    if (!reduction)
        return call->algorithm == MEP_SHM_TREE ? mep_move_relay(node, call->move)
                                               : mep_move_flat(node, call->move, MEP_FORM_MOVE);
    return call->algorithm == MEP_SHM_SPLIT || reduction->to == MEP_OWNERS
               ? mep_node_reduce_split(node, reduction)
               : mep_node_reduce_flat(node, reduction);
}

/* Begins the call, or goes on with it. `waiter` may be NULL. Returns its result, -EAGAIN, or on all
 * members -ENOTSUP if the boards do not suit it. */
MEP_INLINE int mep_node_advance(struct mep_node *node, const struct mep_node_call *call,
                                struct mep_endpoint *endpoint, struct mep_waiter *waiter)
{
    node->waiter = waiter;
    node->endpoint = endpoint->index;
    node->pieces_left = MEP_PIECES_PER_TURN;
    int error = call->group ? mep_node_run_algorithm(node, call) : 0;
    if (error == -EAGAIN)
        return error;
    mep_node_end_call(node);
    return error;
}

/* Counts its bytes on the endpoint, whose lock the caller holds. */
MEP_INLINE void mep_node_account(struct mep_node *node, struct mep_endpoint *endpoint)
{
    endpoint->bytes_shared += node->bytes_shared;
    node->bytes_shared = 0;
}

#endif
