/* Ranks and their nodes, worked out from a launcher's blocks, beside a plain table of them. */
#include "boot/rank_map.h"
#include "harness.h"
#include <string.h>

enum { MOST_RANKS = 90, MOST_BLOCKS = 6, NODE_IDS = 16 };

static void check_against(const struct mep_rank_map *mapping, const uint32_t nodes[])
{
    uint32_t members[MOST_RANKS] = {0}, start = 0;
    for (uint32_t rank = 0; rank < mapping->size; rank++) {
        CHECK_EQ(mep_rank_map_node(mapping, rank), nodes[rank]);
        CHECK_EQ(mep_rank_map_member(mapping, rank), members[nodes[rank]]);
        CHECK_EQ(mep_rank_map_rank(mapping, nodes[rank], members[nodes[rank]]++), rank);
    }
    for (uint32_t node = 0; node < mapping->node_count; start += members[node++]) {
        CHECK(members[node] > 0);
        CHECK_EQ(mep_rank_map_members(mapping, node), members[node]);
        CHECK_EQ(mep_rank_map_start(mapping, node), start);
    }
    CHECK_EQ(start, mapping->size);
    CHECK_EQ(mep_rank_map_start(mapping, mapping->node_count), mapping->size);

    uint32_t first = mep_rank_map_rank(mapping, 0, 0), rank = first;
    for (uint32_t member = 0; member < mapping->size; member++) {
        for (uint32_t node = 0; node < mapping->node_count; node++) {
            if (member >= members[node])
                continue;
            CHECK_EQ(rank, mep_rank_map_rank(mapping, node, member));
            uint32_t next = mep_rank_map_neighbour(mapping, rank, true);
            CHECK_EQ(mep_rank_map_neighbour(mapping, next, false), rank);
            rank = next;
        }
    }
    CHECK_EQ(rank, first);
}

static void check_text(const char *text, const char *digits)
{
    struct mep_rank_map mapping = {0};
    uint32_t nodes[MOST_RANKS] = {0};
    for (size_t rank = 0; digits[rank]; rank++)
        nodes[rank] = digits[rank] - '0';
    CHECK(mep_rank_map_parse(&mapping, text, strlen(digits)));
    check_against(&mapping, nodes);
    mep_rank_map_destroy(&mapping);
}

static void launchers_texts(void)
{
    check_text("(vector,(0,1,1))", "0000");
    check_text("(vector,(0,2,2))", "001100110");
    check_text("(vector,(0,2,1),(0,1,1))", "010");
    check_text("(vector, (0, 2, 3), (2, 1, 1))", "0001112");
    check_text("(vector,(0,1000,128))", "00");
    check_text("(vector,(1,1,2),(0,2,1))", "11010101");
    check_text("(vector,(7,1,1),(3,1,2))", "100100");
}

static void other_texts_are_refused(void)
{
    const char *texts[] = {"",
                           "unknown",
                           "(vector)",
                           "(vector,(0,0,1))",
                           "(vector,(0,1,1),(1,1",
                           "(vector,(0,1,1)",
                           "(vector,(0,-1,1))",
                           "(vector,(0,4294967297,1))"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct mep_rank_map mapping = {0};
        CHECK(!mep_rank_map_parse(&mapping, texts[i], 4) && !mapping.blocks);
    }
}

/* Returns how many nodes have a rank. */
static uint32_t close_gaps(uint32_t nodes[], uint32_t size)
{
    uint32_t used = 0;
    for (uint32_t rank = 0; rank < size; rank++)
        used |= 1U << nodes[rank];
    for (uint32_t rank = 0; rank < size; rank++)
        nodes[rank] = __builtin_popcount(used & ((1U << nodes[rank]) - 1));
    return __builtin_popcount(used);
}

static void random_blocks(void)
{
    struct random random = random_stream(0);
    for (unsigned trial = 0; trial < 500; trial++) {
        struct mep_rank_map mapping = {0};
        uint32_t nodes[MOST_RANKS + MOST_BLOCKS * 16] = {0}, count = 0, cycle = UINT32_MAX;
        for (unsigned blocks = 1 + random_below(&random, MOST_BLOCKS); blocks--;) {
            uint32_t first = random_below(&random, 3) ? random_below(&random, NODE_IDS - 4) : 0;
            uint32_t span = 1 + random_below(&random, 4), each = 1 + random_below(&random, 4);
            mep_rank_map_add(&mapping, first, span, each);
            cycle = !first && cycle == UINT32_MAX ? count : cycle;
            for (uint32_t i = 0; i < span * each; i++)
                nodes[count++] = first + i / each;
        }
        uint32_t size = 1 + random_below(&random, MOST_RANKS);
        for (cycle = cycle == UINT32_MAX ? 0 : cycle; count < size;)
            nodes[count++] = nodes[cycle++];
        mep_rank_map_finish(&mapping, size);
        CHECK_EQ(mapping.node_count, close_gaps(nodes, size));
        check_against(&mapping, nodes);
        mep_rank_map_destroy(&mapping);
    }
}

static void even_nodes_are_one_block(void)
{
    struct mep_rank_map mapping = {0};
    for (uint32_t rank = 0; rank < 128000; rank++)
        mep_rank_map_add(&mapping, rank / 128, 1, 1);
    mep_rank_map_finish(&mapping, 128000);
    CHECK_EQ(mapping.block_count, 1);
    CHECK_EQ(mep_rank_map_rank(&mapping, 999, 127), 127999);
    mep_rank_map_destroy(&mapping);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(launchers_texts),
        CASE(other_texts_are_refused),
        CASE(random_blocks),
        CASE(even_nodes_are_one_block),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
