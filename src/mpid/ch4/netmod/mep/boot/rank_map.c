#include "boot/rank_map.h"

#include "util/system.h"
#include <stdio.h>
#include <stdlib.h>

/* Returns whether the last block has become part of the one before. */
static bool join_last(struct mep_rank_map *mapping)
{
    struct mep_rank_map_block *last = &mapping->blocks[mapping->block_count - 1],
                              *before = last - 1;
    if (before->nodes == 1 && last->nodes == 1 && before->first_node == last->first_node)
        before->ranks_each += last->ranks_each;
    else if (before->first_node + before->nodes == last->first_node &&
             before->ranks_each == last->ranks_each)
        before->nodes += last->nodes;
    else
        return false;
    mapping->block_count--;
    return true;
}

void mep_rank_map_add(struct mep_rank_map *mapping, uint32_t first_node, uint32_t nodes,
                      uint32_t ranks_each)
{
    mapping->blocks =
        mep_realloc(mapping->blocks, (mapping->block_count + 1) * sizeof *mapping->blocks);
    mapping->blocks[mapping->block_count++] =
        (struct mep_rank_map_block){first_node, nodes, ranks_each, 0};
    while (mapping->block_count > 1 && join_last(mapping))
        continue;
}

static int compare_nodes(const void *a, const void *b)
{
    uint32_t first = ((const struct mep_rank_map_block *)a)->first_node,
             second = ((const struct mep_rank_map_block *)b)->first_node;
    return (first > second) - (first < second);
}

static int compare_ranks(const void *a, const void *b)
{
    uint32_t first = ((const struct mep_rank_map_block *)a)->first_rank,
             second = ((const struct mep_rank_map_block *)b)->first_rank;
    return (first > second) - (first < second);
}

static void close_gaps(struct mep_rank_map *mapping)
{
    uint32_t end = 0, unused = 0;
    qsort(mapping->blocks, mapping->block_count, sizeof *mapping->blocks, compare_nodes);
    for (uint32_t i = 0; i < mapping->block_count; i++) {
        struct mep_rank_map_block *block = &mapping->blocks[i];
        unused += block->first_node > end ? block->first_node - end : 0;
        end = block->first_node + block->nodes > end ? block->first_node + block->nodes : end;
        block->first_node -= unused;
    }
    qsort(mapping->blocks, mapping->block_count, sizeof *mapping->blocks, compare_ranks);
    mapping->node_count = end - unused;
}

void mep_rank_map_finish(struct mep_rank_map *mapping, uint32_t size)
{
    uint32_t count = 0, rank = 0;
    for (; count < mapping->block_count && rank < size; count++) {
        struct mep_rank_map_block *block = &mapping->blocks[count];
        block->first_rank = rank;
        block->nodes = mep_min(block->nodes, (size - rank - 1) / block->ranks_each + 1);
        rank = mep_min(rank + (size_t)block->nodes * block->ranks_each, size);
    }
    mapping->size = size;
    mapping->block_count = count;
    mapping->cycle_end = rank;
    /* Hydra first fills the nodes that a spawn finds half full, and then goes round from node 0. */
    while (count--) {
        if (!mapping->blocks[count].first_node)
            mapping->cycle_start = mapping->blocks[count].first_rank;
    }
    close_gaps(mapping);
}

bool mep_rank_map_parse(struct mep_rank_map *mapping, const char *text, uint32_t size)
{
    char first[8], nodes[8], each[8], end;
    int used = 0;
    (void)sscanf(text, " ( vector%n", &used);
    while (used) {
        text += used;
        used = 0;
        (void)sscanf(text, " , ( %7[0-9] , %7[0-9] , %7[0-9] )%n", first, nodes, each, &used);
        if (used && strtoul(nodes, NULL, 10) && strtoul(each, NULL, 10))
            mep_rank_map_add(mapping, strtoul(first, NULL, 10), strtoul(nodes, NULL, 10),
                             strtoul(each, NULL, 10));
    }
    if (!mapping->block_count || sscanf(text, " %c", &end) != 1 || end != ')') {
        mep_rank_map_destroy(mapping);
        return false;
    }
    mep_rank_map_finish(mapping, size);
    return true;
}

void mep_rank_map_destroy(struct mep_rank_map *mapping)
{
    free(mapping->blocks);
    *mapping = (struct mep_rank_map){0};
}

/* The rank of the blocks' own that a rank repeats, and after how many whole cycles. */
static uint32_t unwind(const struct mep_rank_map *mapping, uint32_t rank, uint32_t *cycles)
{
    uint32_t period = mapping->cycle_end - mapping->cycle_start;
    *cycles = rank < mapping->cycle_end ? 0 : (rank - mapping->cycle_start) / period;
    return rank - *cycles * period;
}

uint32_t mep_rank_map_node(const struct mep_rank_map *mapping, uint32_t rank)
{
    uint32_t cycles;
    rank = unwind(mapping, rank, &cycles);
    const struct mep_rank_map_block *block = mapping->blocks;
    for (uint32_t count = mapping->block_count; count > 1; count -= count / 2)
        block += block[count / 2].first_rank <= rank ? count / 2 : 0;
    return block->first_node + (rank - block->first_rank) / block->ranks_each;
}

static uint32_t count_in_blocks(const struct mep_rank_map *mapping, uint32_t node, uint32_t rank)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < mapping->block_count && mapping->blocks[i].first_rank < rank; i++) {
        const struct mep_rank_map_block *block = &mapping->blocks[i];
        size_t nodes = node > block->first_node ? node - block->first_node : 0;
        count +=
            mep_min(mep_min(nodes, block->nodes) * block->ranks_each, rank - block->first_rank);
    }
    return count;
}

/* Of the ranks before `rank`, those on the nodes before `node`. */
static uint32_t count_before(const struct mep_rank_map *mapping, uint32_t node, uint32_t rank)
{
    uint32_t cycles, count = count_in_blocks(mapping, node, unwind(mapping, rank, &cycles));
    if (cycles)
        count += cycles * (count_in_blocks(mapping, node, mapping->cycle_end) -
                           count_in_blocks(mapping, node, mapping->cycle_start));
    return count;
}

static uint32_t members_before(const struct mep_rank_map *mapping, uint32_t node, uint32_t rank)
{
    return count_before(mapping, node + 1, rank) - count_before(mapping, node, rank);
}

uint32_t mep_rank_map_member(const struct mep_rank_map *mapping, uint32_t rank)
{
    return members_before(mapping, mep_rank_map_node(mapping, rank), rank);
}

uint32_t mep_rank_map_rank(const struct mep_rank_map *mapping, uint32_t node, uint32_t member)
{
    uint32_t rank = 0;
    for (uint32_t count = mapping->size; count > 1; count -= count / 2)
        rank += members_before(mapping, node, rank + count / 2) <= member ? count / 2 : 0;
    return rank;
}

uint32_t mep_rank_map_members(const struct mep_rank_map *mapping, uint32_t node)
{
    return members_before(mapping, node, mapping->size);
}

uint32_t mep_rank_map_start(const struct mep_rank_map *mapping, uint32_t node)
{
    return count_before(mapping, node, mapping->size);
}

uint32_t mep_rank_map_neighbour(const struct mep_rank_map *mapping, uint32_t rank, bool forwards)
{
    int64_t nodes = mapping->node_count, step = forwards ? 1 : -1;
    int64_t place = mep_rank_map_member(mapping, rank) * nodes + mep_rank_map_node(mapping, rank);
    if (!place && !forwards) {
        for (uint32_t node = 0; node < nodes; node++) {
            int64_t end = mep_rank_map_members(mapping, node) * nodes;
            place = end > place ? end : place;
        }
    }
    /* If two rounds have no such member, the ring has come to its end. */
    for (int64_t left = 2 * nodes; left; left--) {
        place += step;
        if (place / nodes < mep_rank_map_members(mapping, place % nodes))
            return mep_rank_map_rank(mapping, place % nodes, place / nodes);
    }
    return mep_rank_map_rank(mapping, 0, 0);
}
