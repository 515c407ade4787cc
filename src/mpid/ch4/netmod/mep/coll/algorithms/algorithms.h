/* The algorithms. Each adds one rank's steps to a schedule, and keeps a copy of the move or
 * reduction that it is given. Topologies, and the groups of calls within a node, must outlast the
 * schedule. */
#ifndef MEP_COLL_ALGORITHMS_H
#define MEP_COLL_ALGORITHMS_H

#include "coll/schedule.h"
#include "coll/topology.h"

/* ---- select.c ---- */

/* The first rule that fits the call, and whose algorithm can serve it. MEP's own always has one. */
MEP_INLINE const struct mep_rule *mep_rule_for(const struct mep_rules sets[],
                                               const struct mep_topology *topology,
                                               enum mep_collective collective, size_t bytes)
{
    const struct mep_rule *rule = NULL;
    do
        rule = mep_rules_next(&sets[collective], rule, bytes);
    while (topology->map->node_count > 1 && mep_algorithm_is_on_node(rule->choice.algorithm));
    return rule;
}

/* What that rule comes to. */
MEP_INLINE const struct mep_choice *mep_choice_of(const struct mep_rules sets[],
                                                  const struct mep_rule *rule, size_t bytes)
{
    if (rule->choice.algorithm == MEP_THYME)
        rule = mep_rules_next(&sets[MEP_THYME_RULES], NULL, bytes);
    return &rule->choice;
}

/* Any call. Returns whether there may be calls within the node among its steps. */
bool mep_schedule_call(struct mep_schedule *schedule, const struct mep_topology *topology,
                       const struct mep_coll_call *call, const struct mep_choice *choice);
/* As a part of another call: among the ranks of the own group, by the topology's rules. */
void mep_schedule_part(struct mep_schedule *schedule, const struct mep_topology *topology,
                       const struct mep_coll_call *call);

/* ---- node.c: among the members of a node, whose numbers the calls use ---- */

/* With MEP_BY_DEFAULT they take the algorithm that suits the node and the length. */
void mep_schedule_node_move(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_move *move, enum mep_algorithm algorithm);
void mep_schedule_node_reduce(struct mep_schedule *schedule, const struct mep_topology *topology,
                              const struct mep_reduction *reduction, enum mep_algorithm algorithm);
void mep_schedule_node_broadcast(struct mep_schedule *schedule, const struct mep_topology *topology,
                                 struct mep_span data, unsigned root);
/* One call of a group. All members of the node make as many, and skip those that they have no part
 * in. Any call may open the boards, so no message between members may be under way across one. */
void mep_schedule_group_move(struct mep_schedule *schedule, const struct mep_group *group,
                             const struct mep_move *move, enum mep_algorithm algorithm);
void mep_schedule_skip(struct mep_schedule *schedule);

/* ---- boardless.c ---- */

/* Does a call within the node by messages, with the same result to the last bit. */
void mep_schedule_without_boards(struct mep_schedule *schedule, const struct mep_node_call *call);

/* ---- pairwise.c: every block straight to its rank ---- */

/* Rank i sends to i + 1, i + 2, ... and receives from i - 1, i - 2, ... in a ring of `ring_count`,
 * which may be more than the peers. */
struct mep_pairwise {
    struct mep_group peers;
    unsigned ring_count, first_distance;
    struct mep_blocks out, in;
    bool in_place;
    size_t longer_than; /* other blocks are left out */
    unsigned window;    /* peers at a time, or 0 */
};

void mep_schedule_pairwise(struct mep_schedule *schedule, const struct mep_pairwise *pairwise);
/* Any move but a broadcast. */
void mep_schedule_pairwise_move(struct mep_schedule *schedule, const struct mep_group *group,
                                const struct mep_move *move, unsigned window);
void mep_schedule_own_block(struct mep_schedule *schedule, const struct mep_move *move,
                            unsigned self);
/* Starts a send or receive in slot 0, unless the block is empty. */
void mep_schedule_block(struct mep_schedule *schedule, enum mep_step_kind kind, unsigned rank,
                        struct mep_span block);
void mep_schedule_neighbours(struct mep_schedule *schedule, const struct mep_neighbours *neighbours,
                             const struct mep_move *move);

/* ---- packing.c ---- */

/* Packs or unpacks the blocks of all ranks but `skipped`, which lie in `packed` node by node. */
void mep_schedule_pack_blocks(struct mep_schedule *schedule, enum mep_step_kind kind,
                              const struct mep_node_map *map, const struct mep_blocks *blocks,
                              int skipped, char *packed);
/* Finds room for all blocks, node by node. Returns true if that is their own buffer. */
bool mep_schedule_room_for(struct mep_schedule *schedule, const struct mep_node_map *map,
                           const struct mep_blocks *blocks, size_t bytes, char **room);
/* Gives spans that have their lengths a buffer in which they follow each other, and returns it. */
struct mep_span mep_schedule_lay_out(struct mep_schedule *schedule, struct mep_span spans[],
                                     unsigned count);

/* ---- One file each ---- */

void mep_schedule_broadcast(struct mep_schedule *schedule, const struct mep_topology *topology,
                            struct mep_span data, unsigned root, const struct mep_choice *choice);

/* rooted.c: a gather or scatter. */
void mep_schedule_rooted(struct mep_schedule *schedule, const struct mep_topology *topology,
                         const struct mep_move *move);

/* allgather.c. In the first, block i lies from offsets[i] to the next offset. */
void mep_schedule_allgather_packed(struct mep_schedule *schedule, const struct mep_group *group,
                                   const char *packed, const size_t offsets[]);
void mep_schedule_allgather(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_move *move);
void mep_schedule_allgather_ring(struct mep_schedule *schedule, const struct mep_topology *topology,
                                 const struct mep_move *move);

/* allgather_levels.c: on one node that has a hierarchy. */
void mep_schedule_allgather_levels(struct mep_schedule *schedule,
                                   const struct mep_topology *topology,
                                   const struct mep_move *move);

/* bruck.c and aggregate.c: alltoalls of short blocks. */
void mep_schedule_bruck(struct mep_schedule *schedule, const struct mep_group *group,
                        const struct mep_move *move);
void mep_schedule_aggregate(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_move *move);

/* reduce.c: to a root or everyone, by MEP_LEADER or MEP_PIPELINE. */
void mep_schedule_reduce(struct mep_schedule *schedule, const struct mep_topology *topology,
                         const struct mep_reduction *reduction, const struct mep_choice *choice);

/* reduce_scatter.c. The first makes allreduces: within the node if `algorithm` is for one, and else
 * among all ranks. The second is for nodes that are in order. */
void mep_schedule_reduce_and_keep(struct mep_schedule *schedule,
                                  const struct mep_topology *topology,
                                  const struct mep_reduction *reduction,
                                  enum mep_algorithm algorithm);
void mep_schedule_reduce_scatter(struct mep_schedule *schedule, const struct mep_topology *topology,
                                 const struct mep_reduction *reduction,
                                 const struct mep_choice *choice);

/* scan.c: for nodes that are in order. */
void mep_schedule_scan(struct mep_schedule *schedule, const struct mep_topology *topology,
                       const struct mep_reduction *reduction);

/* intercomm.c */
void mep_schedule_intercomm(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_coll_call *call);

#endif
