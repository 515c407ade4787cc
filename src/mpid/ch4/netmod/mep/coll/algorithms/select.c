/* From a call and the name of an algorithm to its steps. */
#include "coll/algorithms/algorithms.h"

/* Most of the textbook's algorithms are MEP's for many nodes, with each rank taken for a node. */
static const struct mep_topology *topology_for(const struct mep_topology *topology,
                                               const struct mep_coll_call *call,
                                               enum mep_algorithm algorithm)
{
    bool needs_order =
        call->reduces &&
        (!call->reduction.operation->commutes || mep_reduction_is_scan(&call->reduction) ||
         (call->reduction.to == MEP_OWNERS && algorithm == MEP_PIPELINE));
    bool ignores_nodes = algorithm >= MEP_BINOMIAL;
    return ignores_nodes || (needs_order && !topology->map->in_order) ? topology->flat : topology;
}

/* Only an allgather has blocks that would cross a border twice. For the rest the groups act as
 * nodes do, and join their short blocks. */
static void move_by_groups(struct mep_schedule *schedule, const struct mep_topology *topology,
                           const struct mep_move *move)
{
    if (!mep_move_is_among_all(move))
        mep_schedule_rooted(schedule, topology->groups, move);
    else if (move->personalised)
        mep_schedule_aggregate(schedule, topology->groups, move);
    else
        mep_schedule_allgather_levels(schedule, topology, move);
}

static void add_move(struct mep_schedule *schedule, const struct mep_topology *topology,
                     const struct mep_move *move, const struct mep_choice *choice)
{
    struct mep_group all = mep_topology_all(topology);
    if (choice->algorithm == MEP_SHM_TREE && topology->groups && !mep_move_is_broadcast(move))
        move_by_groups(schedule, topology, move);
    else if (mep_algorithm_is_on_node(choice->algorithm) || all.count == 1)
        mep_schedule_node_move(schedule, topology, move, choice->algorithm);
    else if (choice->algorithm == MEP_PAIRWISE)
        mep_schedule_pairwise_move(schedule, &all, move, choice->degree);
    else if (mep_move_is_broadcast(move))
        mep_schedule_broadcast(schedule, topology, move->in.unit, move->from, choice);
    else if (!mep_move_is_among_all(move))
        mep_schedule_rooted(schedule, topology, move);
    else if (choice->algorithm == MEP_RING)
        mep_schedule_allgather_ring(schedule, topology, move);
    else if (!move->personalised)
        mep_schedule_allgather(schedule, topology, move);
    else if (choice->algorithm == MEP_BRUCKS)
        mep_schedule_bruck(schedule, &all, move);
    else
        mep_schedule_aggregate(schedule, topology, move);
}

static void add_reduction(struct mep_schedule *schedule, const struct mep_topology *topology,
                          const struct mep_coll_call *call, struct mep_choice choice)
{
    const struct mep_reduction *reduction = &call->reduction;
    bool pairwise = choice.algorithm == MEP_PIPELINE || choice.algorithm == MEP_PAIRWISE;
    if (choice.algorithm >= MEP_BINOMIAL)
        choice.algorithm = choice.algorithm == MEP_RECURSIVE_HALVING ? MEP_PIPELINE : MEP_LEADER;
    if (mep_reduction_is_scan(reduction) &&
        (choice.algorithm != MEP_SHM || topology->map->rank_count == 1))
        mep_schedule_scan(schedule, topology, reduction);
    else if (mep_algorithm_is_on_node(choice.algorithm) || topology->map->rank_count == 1)
        mep_schedule_node_reduce(schedule, topology, reduction, choice.algorithm);
    else if (reduction->to != MEP_OWNERS)
        mep_schedule_reduce(schedule, topology, reduction, &choice);
    else if (pairwise)
        mep_schedule_reduce_scatter(schedule, topology, reduction, &choice);
    else
        mep_schedule_reduce_and_keep(schedule, topology, reduction, choice.algorithm);
}

/* Returns the same as mep_schedule_call. */
static bool add_local(struct mep_schedule *schedule, const struct mep_topology *topology,
                      const struct mep_coll_call *call, const struct mep_choice *choice)
{
    topology = topology_for(topology, call, choice->algorithm);
    if (call->reduces)
        add_reduction(schedule, topology, call, *choice);
    else
        add_move(schedule, topology, &call->move, choice);
    return topology->members.count > 1 && choice->algorithm != MEP_RING;
}

void mep_schedule_part(struct mep_schedule *schedule, const struct mep_topology *topology,
                       const struct mep_coll_call *call)
{
    const struct mep_rule *rule =
        mep_rule_for(topology->rules, topology, call->collective, call->bytes);
    add_local(schedule, topology, call, mep_choice_of(topology->rules, rule, call->bytes));
}

/* The groups of an intercommunicator do without boards, so that a rank which takes no part in a
 * call never waits for one that does. */
static bool add_without_gaps(struct mep_schedule *schedule, const struct mep_topology *topology,
                             const struct mep_coll_call *call, const struct mep_choice *choice)
{
    if (call->neighbours)
        mep_schedule_neighbours(schedule, call->neighbours, &call->move);
    else if (topology->remote_count)
        mep_schedule_intercomm(schedule, topology, call);
    else
        return add_local(schedule, topology, call, choice);
    return false;
}

static size_t result_bytes(const struct mep_topology *topology, const struct mep_coll_call *call)
{
    const struct mep_reduction *reduction = &call->reduction;
    if (reduction->to == MEP_OWNERS)
        return mep_reduction_part(reduction, NULL, topology->rank).bytes;
    bool gets = topology->remote_count
                    ? reduction->to == MEP_EVERYONE || reduction->to == MEP_THIS_ROOT
                    : mep_reduction_terms(reduction, topology->rank, 1);
    return gets ? reduction->bytes : 0;
}

bool mep_schedule_call(struct mep_schedule *schedule, const struct mep_topology *topology,
                       const struct mep_coll_call *call, const struct mep_choice *choice)
{
    if (MEP_LIKELY(!call->layout))
        return add_without_gaps(schedule, topology, call, choice);

    /* Other ranks may describe the same elements with no gaps, so this takes the same algorithm. */
    struct mep_coll_call packed = *call;
    size_t bytes = call->reduction.bytes;
    char *room = mep_schedule_take(schedule, bytes);
    packed.reduction.in = packed.reduction.out = room;
    if (call->reduction.to != MEP_THIS_ROOT)
        mep_schedule_copy(schedule, mep_bytes_at(room, 0, bytes),
                          (struct mep_span){(char *)call->reduction.in, bytes, call->layout});
    bool uses_node = add_without_gaps(schedule, topology, &packed, choice);
    bytes = result_bytes(topology, call);
    mep_schedule_copy(schedule, (struct mep_span){call->reduction.out, bytes, call->layout},
                      mep_bytes_at(room, 0, bytes));
    return uses_node;
}
