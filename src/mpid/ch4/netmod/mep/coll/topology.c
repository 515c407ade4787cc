#include "coll/topology.h"

#include <stdlib.h>

static void find_levels(struct mep_topology *topology)
{
    const struct mep_hierarchy *hierarchy = topology->hierarchy;
    unsigned member = topology->members.self, coordinates[MEP_MAX_LEVELS];
    mep_hierarchy_locate(hierarchy, member, coordinates);
    topology->levels = mep_alloc(hierarchy->level_count * sizeof *topology->levels);
    for (unsigned i = 0; i < hierarchy->level_count; i++) {
        struct mep_level_group *level = &topology->levels[i];
        level->group = topology->members;
        level->group.count = mep_hierarchy_peers(hierarchy, member, i, level->members);
        level->group.self = coordinates[i];
        level->group.places = level->members;
        level->group.subgroup = 1 + i;
    }
}

void mep_topology_build(struct mep_topology *topology, const struct mep_node_map *map,
                        const struct mep_hierarchy *hierarchy, unsigned rank)
{
    unsigned node = mep_node_map_node(map, rank);
    *topology = (struct mep_topology){.map = map,
                                      .rank = rank,
                                      .node = node,
                                      .members = {.count = mep_node_map_size(map, node),
                                                  .self = mep_node_map_member(map, rank),
                                                  .ranks = map->in_order ? NULL : map->ranks,
                                                  .offset = (int)mep_node_map_start(map, node)},
                                      .hierarchy = hierarchy};
    if (hierarchy)
        find_levels(topology);
    if (hierarchy && map->node_count == 1) {
        topology->groups = mep_alloc(sizeof *topology->groups);
        *topology->groups = (struct mep_topology){&hierarchy->map, rank, hierarchy->map.nodes[rank],
                                                  .members = topology->levels[0].group};
    }
}

void mep_topology_destroy(struct mep_topology *topology)
{
    free(topology->levels);
    free(topology->groups);
}
