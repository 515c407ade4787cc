/* Which node each rank is on, in the blocks that launchers describe it by. A regular job needs one
 * block whatever its size, so no rank keeps a table of all. Once it is finished, any thread may
 * read it.
 *
 * The ranks of a node are its members, in rising order, and the first is its leader. */
#ifndef MEP_BOOT_RANK_MAP_H
#define MEP_BOOT_RANK_MAP_H

#include <stdbool.h>
#include <stdint.h>

struct mep_rank_map {
    uint32_t size, node_count;
    /* Each gives `ranks_each` ranks in a row to each of `nodes` nodes in a row. */
    struct mep_rank_map_block {
        uint32_t first_node, nodes, ranks_each, first_rank;
    } * blocks;
    uint32_t block_count;
    /* If the blocks end before the job does, these of their ranks repeat. */
    uint32_t cycle_start, cycle_end;
};

/* Adds the next ranks to a mapping that was zeroed. */
void mep_rank_map_add(struct mep_rank_map *mapping, uint32_t first_node, uint32_t nodes,
                      uint32_t ranks_each);
/* After at least one block. It numbers the nodes anew, without those that have no rank. */
void mep_rank_map_finish(struct mep_rank_map *mapping, uint32_t size);
/* Both in one, from the value of PMI_process_mapping. Returns false if it is none. */
bool mep_rank_map_parse(struct mep_rank_map *mapping, const char *text, uint32_t size);
/* Leaves it zeroed. */
void mep_rank_map_destroy(struct mep_rank_map *mapping);

uint32_t mep_rank_map_node(const struct mep_rank_map *mapping, uint32_t rank);
uint32_t mep_rank_map_member(const struct mep_rank_map *mapping, uint32_t rank);
uint32_t mep_rank_map_rank(const struct mep_rank_map *mapping, uint32_t node, uint32_t member);
uint32_t mep_rank_map_members(const struct mep_rank_map *mapping, uint32_t node);
/* How many ranks the nodes before it have. It takes `node_count` too. */
uint32_t mep_rank_map_start(const struct mep_rank_map *mapping, uint32_t node);

/* The next rank, or the one before, in a ring that passes the first member of every node, then the
 * second, and so on. */
uint32_t mep_rank_map_neighbour(const struct mep_rank_map *mapping, uint32_t rank, bool forwards);

#endif
