/* Which ranks of a communicator share a node. No I/O happens here. */
#ifndef MEP_COLL_MAP_H
#define MEP_COLL_MAP_H

#include <stdbool.h>

/* Nodes are numbered in the order of their first ranks, and a node's members in that of theirs.
 * A map with no tables has each rank for a node. */
struct mep_node_map {
    unsigned rank_count, node_count;
    unsigned *nodes;       /* by rank */
    unsigned *ranks;       /* those of node 0, then those of node 1, ... */
    unsigned *starts;      /* by node, and one more: where its ranks begin in the above */
    unsigned fewest, most; /* members of a node */
    bool in_order;         /* each node's ranks are consecutive */
};

/* `hosts` has a number below `host_count` for each rank. */
void mep_node_map_build(struct mep_node_map *map, const unsigned hosts[], unsigned rank_count,
                        unsigned host_count);
void mep_node_map_destroy(struct mep_node_map *map);

static inline struct mep_node_map mep_node_map_flat(unsigned rank_count)
{
    return (struct mep_node_map){rank_count, rank_count, .fewest = 1, .most = 1, .in_order = true};
}

/* Which member of its node a rank is. */
unsigned mep_node_map_member(const struct mep_node_map *map, unsigned rank);

static inline unsigned mep_node_map_node(const struct mep_node_map *map, unsigned rank)
{
    return map->nodes ? map->nodes[rank] : rank;
}

/* How many ranks the nodes before this one have. */
static inline unsigned mep_node_map_start(const struct mep_node_map *map, unsigned node)
{
    return map->starts ? map->starts[node] : node;
}

static inline unsigned mep_node_map_size(const struct mep_node_map *map, unsigned node)
{
    return mep_node_map_start(map, node + 1) - mep_node_map_start(map, node);
}

/* `member` may run on into the following nodes. */
static inline unsigned mep_node_map_rank(const struct mep_node_map *map, unsigned node,
                                         unsigned member)
{
    unsigned place = mep_node_map_start(map, node) + member;
    return map->in_order ? place : map->ranks[place];
}

#endif
