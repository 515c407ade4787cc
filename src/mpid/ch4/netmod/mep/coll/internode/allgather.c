/* The allgather between nodes whose ranks are consecutive. Each node's first rank gathers its
 * blocks, exchanges them with the other firsts, and broadcasts all. Every block goes straight to
 * its place. */
#include "coll/internode/wire.h"

/* The blocks of the nodes from `first` up to `end`. */
static struct mep_span blocks_of(const struct mep_node_map *map, const struct mep_blocks *blocks,
                                 unsigned first, unsigned end)
{
    struct mep_span span = mep_block(blocks, map->starts[first]);
    span.bytes *= map->starts[end] - map->starts[first];
    return span;
}

/* A node has the blocks of `held` nodes from itself on. It gets as many again from the node that
 * far ahead, in two messages if they wrap around. */
static void exchange(struct mep_team *team, const struct mep_blocks *blocks, unsigned held,
                     int *error)
{
    const struct mep_node_map *map = &team->map;
    unsigned nodes = map->node_count, count = mep_min(held, nodes - held), used = 0;
    unsigned ahead = (team->own_node + held) % nodes,
             behind = (team->own_node + nodes - held) % nodes;
    struct mep_wire wires[4];

    mep_wire_receive(team, &wires[used++], map->starts[ahead], 0,
                     blocks_of(map, blocks, ahead, mep_min(ahead + count, nodes)));
    if (ahead + count > nodes)
        mep_wire_receive(team, &wires[used++], map->starts[ahead], 0,
                         blocks_of(map, blocks, 0, ahead + count - nodes));
    mep_wire_send(team, &wires[used++], map->starts[behind], 0,
                  blocks_of(map, blocks, team->own_node, mep_min(team->own_node + count, nodes)));
    if (team->own_node + count > nodes)
        mep_wire_send(team, &wires[used++], map->starts[behind], 0,
                      blocks_of(map, blocks, 0, team->own_node + count - nodes));
    for (unsigned i = 0; i < used; i++)
        mep_wire_finish(team, &wires[i], error);
}

int mep_team_allgather(struct mep_team *team, const struct mep_move *move)
{
    struct mep_node *node = &team->node;
    struct mep_move gather = *move;
    gather.to = 0;
    gather.in.unit = mep_block(&move->in, team->rank - team->member);
    int error = 0;
    if (team->member_count > 1)
        error = mep_node_end_call(node, mep_move_flat(node, &gather, MEP_FORM_MOVE));
    else if (!move->in_place)
        error = mep_block_copy(gather.in.unit, move->out.unit);

    for (unsigned held = 1; !team->member && held < team->map.node_count; held *= 2)
        exchange(team, &move->in, held, &error);
    if (team->member_count == 1)
        return error;
    int failure =
        mep_move_broadcast(node, blocks_of(&team->map, &move->in, 0, team->map.node_count), 0);
    return mep_node_end_call(node, failure ? failure : error);
}
