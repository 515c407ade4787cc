#include "coll/map.h"

#include "util/system.h"
#include <stdlib.h>

static void number_nodes(struct mep_node_map *map, const unsigned hosts[], unsigned host_count)
{
    unsigned *numbers = mep_alloc_lines(host_count * sizeof *numbers); /* plus one */
    for (unsigned rank = 0; rank < map->rank_count; rank++) {
        if (!numbers[hosts[rank]])
            numbers[hosts[rank]] = ++map->node_count;
        map->nodes[rank] = numbers[hosts[rank]] - 1;
    }
    free(numbers);
}

void mep_node_map_build(struct mep_node_map *map, const unsigned hosts[], unsigned rank_count,
                        unsigned host_count)
{
    *map = (struct mep_node_map){.rank_count = rank_count,
                                 .nodes = mep_alloc(rank_count * sizeof(unsigned)),
                                 .ranks = mep_alloc(rank_count * sizeof(unsigned)),
                                 .fewest = rank_count,
                                 .in_order = true};
    number_nodes(map, hosts, host_count);

    /* Each start is first the node's size, then its end, and moves back as ranks are put there. */
    unsigned *starts = map->starts = mep_alloc_lines((map->node_count + 1) * sizeof(unsigned));
    for (unsigned rank = 0; rank < rank_count; rank++)
        starts[map->nodes[rank]]++;
    for (unsigned node = 0; node < map->node_count; node++) {
        map->fewest = starts[node] < map->fewest ? starts[node] : map->fewest;
        map->most = starts[node] > map->most ? starts[node] : map->most;
        starts[node] += node ? starts[node - 1] : 0;
    }
    starts[map->node_count] = rank_count;
    for (unsigned rank = rank_count; rank-- > 0;) {
        unsigned place = --starts[map->nodes[rank]];
        map->ranks[place] = rank;
        map->in_order &= place == rank;
    }
}

void mep_node_map_destroy(struct mep_node_map *map)
{
    free(map->nodes);
    free(map->ranks);
    free(map->starts);
}

unsigned mep_node_map_member(const struct mep_node_map *map, unsigned rank)
{
    unsigned node = mep_node_map_node(map, rank);
    unsigned member = map->in_order ? rank - mep_node_map_start(map, node) : 0;
    while (mep_node_map_rank(map, node, member) != rank)
        member++;
    return member;
}
