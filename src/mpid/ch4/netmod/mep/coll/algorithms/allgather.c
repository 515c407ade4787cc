/* Allgathers between nodes. */
#include "coll/algorithms/algorithms.h"

/* The blocks from `first` on, in two messages if they wrap around. */
static void add_blocks(struct mep_schedule *schedule, enum mep_step_kind kind, unsigned rank,
                       const char *packed, const size_t offsets[], unsigned first, unsigned count,
                       unsigned all)
{
    unsigned end = mep_min(first + count, all);
    mep_schedule_block(schedule, kind, rank,
                       mep_bytes_at(packed, offsets[first], offsets[end] - offsets[first]));
    mep_schedule_block(schedule, kind, rank, mep_bytes_at(packed, 0, offsets[first + count - end]));
}

/* Bruck's: a rank has `held` blocks from its own on, and gets as many from the one that far ahead.
 * Every block goes straight to its place. */
void mep_schedule_allgather_packed(struct mep_schedule *schedule, const struct mep_group *group,
                                   const char *packed, const size_t offsets[])
{
    unsigned all = group->count;
    for (unsigned held = 1; held < all; held *= 2) {
        unsigned count = mep_min(held, all - held), ahead = mep_ring_after(group->self, held, all);
        add_blocks(schedule, MEP_STEP_SEND,
                   mep_group_rank(group, mep_ring_before(group->self, held, all)), packed, offsets,
                   group->self, count, all);
        add_blocks(schedule, MEP_STEP_RECEIVE, mep_group_rank(group, ahead), packed, offsets, ahead,
                   count, all);
        mep_schedule_wait(schedule, 0);
    }
}

static size_t node_bytes(const struct mep_node_map *map, const struct mep_blocks *blocks,
                         unsigned node)
{
    unsigned size = mep_node_map_size(map, node);
    size_t bytes = size * blocks->unit.bytes;
    for (unsigned member = 0; blocks->spans && member < size; member++)
        bytes += blocks->spans[mep_node_map_rank(map, node, member)].bytes;
    return bytes;
}

static size_t all_bytes(const struct mep_node_map *map, const struct mep_blocks *blocks)
{
    size_t bytes = map->rank_count * blocks->unit.bytes;
    for (unsigned node = 0; blocks->spans && node < map->node_count; node++)
        bytes += node_bytes(map, blocks, node);
    return bytes;
}

static void exchange_among_leaders(struct mep_schedule *schedule,
                                   const struct mep_topology *topology, struct mep_move gather,
                                   const char *packed)
{
    const struct mep_node_map *map = topology->map;
    const struct mep_group *members = &topology->members;
    size_t *offsets = mep_schedule_take(schedule, (map->node_count + 1) * sizeof *offsets);
    offsets[0] = 0;
    for (unsigned node = 0; node < map->node_count; node++)
        offsets[node + 1] = offsets[node] + node_bytes(map, &gather.in, node);
    struct mep_span *here = mep_schedule_take(schedule, members->count * sizeof *here);
    size_t offset = offsets[topology->node];
    for (unsigned i = 0; i < members->count; offset += here[i++].bytes)
        here[i] =
            mep_bytes_at(packed, offset, mep_block(&gather.in, mep_group_rank(members, i)).bytes);
    gather.in = (struct mep_blocks){.spans = here};
    mep_schedule_node_move(schedule, topology, &gather, MEP_SHM);
    struct mep_group leaders = mep_topology_leaders(topology);
    mep_schedule_allgather_packed(schedule, &leaders, packed, offsets);
}

/* Each node's first rank gathers its blocks, exchanges them with the others, and broadcasts all. */
void mep_schedule_allgather(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_move *move)
{
    const struct mep_node_map *map = topology->map;
    struct mep_span packed = {.bytes = all_bytes(map, &move->in)};
    bool is_direct = mep_schedule_room_for(schedule, map, &move->in, packed.bytes, &packed.start);
    struct mep_move gather = {MEP_EVERYONE, 0, .in_place = move->in_place && is_direct,
                              .out = move->out, .in = move->in};
    if (topology->members.self)
        mep_schedule_node_move(schedule, topology, &gather, MEP_SHM);
    else
        exchange_among_leaders(schedule, topology, gather, packed.start);
    mep_schedule_node_broadcast(schedule, topology, packed, 0);
    if (!is_direct)
        mep_schedule_pack_blocks(schedule, MEP_STEP_UNPACK, map, &move->in, -1, packed.start);
}

/* It runs through the ranks node by node, so a block enters each node once. */
struct ring {
    struct mep_group group;
    struct mep_blocks blocks;
};

static void pass_block(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct ring *ring = argument;
    const struct mep_group *group = &ring->group;
    unsigned count = group->count, sent = mep_ring_before(group->self, turn, count);
    mep_schedule_block(schedule, MEP_STEP_SEND,
                       mep_group_rank(group, mep_ring_after(group->self, 1, count)),
                       mep_block(&ring->blocks, mep_group_rank(group, sent)));
    mep_schedule_block(
        schedule, MEP_STEP_RECEIVE, mep_group_rank(group, mep_ring_before(group->self, 1, count)),
        mep_block(&ring->blocks, mep_group_rank(group, mep_ring_before(sent, 1, count))));
    mep_schedule_wait(schedule, 0);
}

void mep_schedule_allgather_ring(struct mep_schedule *schedule, const struct mep_topology *topology,
                                 const struct mep_move *move)
{
    const struct mep_group *members = &topology->members;
    struct ring ring = {{.count = topology->map->rank_count,
                         .self = (unsigned)members->offset + members->self,
                         .ranks = members->ranks},
                        move->in};
    mep_schedule_own_block(schedule, move, topology->rank);
    mep_schedule_repeat(schedule, ring.group.count - 1, pass_block, MEP_KEEP(schedule, &ring));
}
