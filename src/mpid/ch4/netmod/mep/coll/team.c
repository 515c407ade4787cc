/* Finds the algorithm for a call. What decides that is the same on every rank. */
#include "coll/team.h"

#include "coll/node/direct.h"
#include <errno.h>
#include <stdlib.h>

char *mep_team_scratch(struct mep_team *team, size_t bytes)
{
    if (bytes > team->scratch_bytes) {
        free(team->scratch);
        team->scratch = mep_alloc_lines(bytes);
        team->scratch_bytes = bytes;
    }
    return team->scratch;
}

static int move_on_node(struct mep_node *node, const struct mep_coll_call *call,
                        enum mep_algorithm algorithm)
{
    const struct mep_move *move = call->move;
    switch (algorithm) {
    case MEP_SHM:
        return mep_move_flat(node, move, MEP_FORM_MOVE);
    case MEP_SHM_TREE:
        return mep_move_relay(node, move->in.unit, move->from);
    default:
        if (algorithm == MEP_ADAPTIVE && !mep_collective_table[call->collective].sized)
            return mep_direct_move_if_long(node, move);
        return mep_direct_move(node, move, algorithm == MEP_ADAPTIVE);
    }
}

static int reduce_on_node(struct mep_node *node, const struct mep_node_reduction *reduction,
                          enum mep_algorithm algorithm)
{
    switch (algorithm) {
    case MEP_SHM:
        return reduction->to == MEP_OWNERS ? mep_node_reduce_split(node, reduction)
                                           : mep_node_reduce_flat(node, reduction);
    case MEP_SHM_SPLIT:
        return mep_node_reduce_split(node, reduction);
    case MEP_SHM_TREE:
        return mep_node_reduce_tree(node, reduction);
    default:
        return mep_direct_reduce(node, reduction, algorithm == MEP_ADAPTIVE);
    }
}

static bool can_serve(const struct mep_team *team, const struct mep_coll_call *call,
                      enum mep_algorithm algorithm)
{
    bool fits = call->move ||
                (call->reduction &&
                 mep_node_reduce_fits(team->map.most, call->reduction->operation->element_bytes));
    if (!team->ready || !fits)
        return false;
    bool any_order =
        call->move ? call->collective != MEP_ALLGATHER : call->reduction->operation->commutes;
    if (!mep_algorithm_is_on_node(algorithm))
        return any_order || team->map.in_order;
    return team->map.node_count == 1 &&
           (algorithm != MEP_SHM_TREE || any_order || team->node.tree.in_order);
}

static int run(struct mep_team *team, const struct mep_coll_call *call,
               const struct mep_choice *choice)
{
    if (MEP_LIKELY(mep_algorithm_is_on_node(choice->algorithm))) {
        int error = call->move ? move_on_node(&team->node, call, choice->algorithm)
                               : reduce_on_node(&team->node, call->reduction, choice->algorithm);
        return mep_node_end_call(&team->node, error);
    }
    if (call->reduction)
        return mep_team_reduce(team, call->reduction, choice);
    if (call->collective == MEP_ALLGATHER)
        return mep_team_allgather(team, call->move);
    return mep_team_broadcast(team, call->move->in.unit, call->move->from, choice);
}

int mep_team_serve(struct mep_team *team, const struct mep_coll_call *call)
{
    const struct mep_rules *rules = &team->rules[call->collective];
    mep_wait_skipped(team->waiter.endpoint->job);
    for (const struct mep_rule *rule = NULL; (rule = mep_rules_next(rules, rule, call->bytes));) {
        const struct mep_choice *choice = &rule->choice;
        if (choice->algorithm == MEP_THYME)
            choice = &mep_rules_next(&team->rules[MEP_THYME_RULES], NULL, call->bytes)->choice;
        team->last_choice = *choice;
        if (choice->algorithm >= MEP_MPICH)
            return -ENOTSUP;
        if (!can_serve(team, call, choice->algorithm))
            continue;
        int error = run(team, call, choice);
        atomic_fetch_add_explicit(&team->waiter.endpoint->bytes_shared, team->node.bytes_shared,
                                  memory_order_relaxed);
        team->node.bytes_shared = 0;
        return error;
    }
    team->last_choice = (struct mep_choice){.algorithm = MEP_MPICH};
    return -ENOTSUP;
}
