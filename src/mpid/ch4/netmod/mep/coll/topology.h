/* The ranks of a communicator as one of them sees them: all that an algorithm knows of it. No I/O
 * happens here. Once it is built, any thread may read it. */
#ifndef MEP_COLL_TOPOLOGY_H
#define MEP_COLL_TOPOLOGY_H

#include "coll/group.h"
#include "coll/hierarchy.h"
#include "coll/map.h"
#include "util/tuning.h"

struct mep_topology {
    const struct mep_node_map *map;
    unsigned rank, node;
    struct mep_group members; /* of its node */

    /* Both NULL unless the node has more than MEP_GROUP_MEMBERS. */
    const struct mep_hierarchy *hierarchy;
    struct mep_level_group {
        struct mep_group group; /* empty if the rank has no part in that level */
        unsigned members[MEP_GROUP_MEMBERS];
    } * levels;
    /* If that node is the only one: the same with each group of level 0 for a node. */
    struct mep_topology *groups;

    /* The caller sets the rest. */
    const struct mep_topology *flat; /* the same with each rank for a node */
    const struct mep_rules *rules;   /* the sets that fit its shape */
    /* The other group of an intercommunicator, whose ranks are numbered after the own. */
    unsigned remote_count;
};

/* It refers to the map, and to the hierarchy of the rank's node if that has one. */
void mep_topology_build(struct mep_topology *topology, const struct mep_node_map *map,
                        const struct mep_hierarchy *hierarchy, unsigned rank);
void mep_topology_destroy(struct mep_topology *topology);

static inline bool mep_topology_is_of_groups(const struct mep_topology *topology)
{
    return topology->members.subgroup != 0;
}

static inline struct mep_group mep_topology_all(const struct mep_topology *topology)
{
    return (struct mep_group){.count = topology->map->rank_count, .self = topology->rank};
}

/* The first rank of each node. */
static inline struct mep_group mep_topology_leaders(const struct mep_topology *topology)
{
    return (struct mep_group){topology->map->node_count, topology->node, topology->members.ranks,
                              .places = topology->map->starts};
}

static inline struct mep_shape mep_topology_shape(const struct mep_topology *topology)
{
    const struct mep_node_map *map = topology->map;
    return (struct mep_shape){map->rank_count, map->node_count, map->most};
}

#endif
