/* The collectives that only move data, within a node and through the boards. Each takes one phase.
 */
#ifndef MEP_NODE_MOVE_H
#define MEP_NODE_MOVE_H

#include "coll/node/node.h"

int mep_move_own_block(const struct mep_node *node, const struct mep_move *move);

/* Readers copy straight from the writers' boards. If everyone reads and the forms differ, all get
 * -EPROTO before any has taken another's data. */
int mep_move_flat(struct mep_node *node, const struct mep_move *move, enum mep_post_form form);

/* A broadcast. Among all members of a wide node, it is passed on along the hierarchy. */
int mep_move_relay(struct mep_node *node, const struct mep_move *move);

#endif
