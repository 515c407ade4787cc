/* The hierarchies, trees and rounds of the collectives, on machines that nobody has at hand. */
#include "coll/algorithms/rounds.h"
#include "coll/algorithms/tree.h"
#include "coll/hierarchy.h"
#include "harness.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 256, MOST_NODES = 70, MOST_ELEMENTS = 40 };

/* Two packages of two NUMA nodes, each with four caches of eight cores. */
static struct mep_place place_of(unsigned core)
{
    return (struct mep_place){{(int32_t)core / 64, (int32_t)core / 32, (int32_t)core / 8}};
}

static unsigned crossings(const struct mep_hierarchy *tree, const struct mep_place places[],
                          unsigned level)
{
    unsigned count = 0;
    for (unsigned member = 1; member < tree->count; member++)
        count += places[member].ids[level] != places[tree->parents[member]].ids[level];
    return count;
}

static void tree_crosses_each_border_once(void)
{
    for (unsigned stride = 1; stride <= 65; stride += 64) {
        struct mep_place places[128];
        struct mep_hierarchy tree;
        for (unsigned member = 0; member < 128; member++)
            places[member] = place_of(member * stride % 128);
        mep_hierarchy_build(&tree, places, 128);
        CHECK_EQ(crossings(&tree, places, 0), 1);
        CHECK_EQ(crossings(&tree, places, 1), 3);
        CHECK_EQ(crossings(&tree, places, 2), 15);
        CHECK_EQ(tree.in_order, stride == 1);
        mep_hierarchy_destroy(&tree);
    }
}

/* Those that a member works with at a level work with it, in the same order. */
static void check_peers(const struct mep_hierarchy *tree, unsigned member, unsigned level)
{
    unsigned peers[MEP_GROUP_MEMBERS], theirs[MEP_GROUP_MEMBERS], coordinates[MEP_MAX_LEVELS];
    unsigned count = mep_hierarchy_peers(tree, member, level, peers);
    mep_hierarchy_locate(tree, member, coordinates);
    CHECK(count ? peers[coordinates[level]] == member : level && member);
    for (unsigned i = 0; i < count; i++) {
        CHECK_EQ(mep_hierarchy_peers(tree, peers[i], level, theirs), count);
        CHECK(!memcmp(peers, theirs, count * sizeof *peers));
    }
}

static void any_tree_reaches_all_from_any_root(void)
{
    struct random random = random_stream(0);
    for (int round = 0; round < 300; round++) {
        struct mep_place places[MOST_RANKS];
        struct mep_hierarchy tree;
        unsigned count = 1 + random_below(&random, MOST_RANKS),
                 cores = 1 + random_below(&random, 128);
        for (unsigned member = 0; member < count; member++)
            places[member] = place_of(random_below(&random, cores));
        mep_hierarchy_build(&tree, places, count);
        unsigned root = random_below(&random, count);
        for (unsigned member = 0; member < count; member++) {
            unsigned hops = 0;
            for (unsigned at = member; at != root; at = mep_hierarchy_toward(&tree, at, root))
                CHECK(++hops <= 12);
            check_peers(&tree, member, random_below(&random, tree.level_count));
        }
        mep_hierarchy_destroy(&tree);
    }
}

static void check_plans(const struct mep_node_map *map, const struct mep_choice *choice,
                        unsigned root)
{
    int senders[MOST_RANKS], sources[MOST_RANKS];
    unsigned targets[MOST_NODES], sent[MOST_RANKS];
    memset(senders, -1, sizeof senders);
    for (unsigned rank = 0; rank < map->rank_count; rank++) {
        struct mep_bcast_plan plan = mep_bcast_plan_for(map, choice, root, rank, targets);
        sources[rank] = plan.source;
        sent[rank] = plan.target_count;
        bool enters = mep_node_map_rank(map, map->nodes[rank], plan.entry) == rank;
        CHECK_EQ(plan.source != MEP_NO_RANK, enters && rank != root);
        CHECK(enters || plan.shared || !plan.target_count);
        for (unsigned i = 0; i < plan.target_count; i++) {
            CHECK_EQ(senders[targets[i]], -1);
            senders[targets[i]] = (int)rank;
        }
    }
    for (unsigned rank = 0; rank < map->rank_count; rank++) {
        unsigned node = map->nodes[rank], hops = 0;
        CHECK_EQ(senders[rank], sources[rank]);
        bool all_send = choice->algorithm != MEP_LEADER && !choice->senders;
        CHECK(!all_send || abs((int)sent[rank] - (int)sent[mep_node_map_rank(map, node, 0)]) <= 1);
        for (; node != map->nodes[root];
             node = map->nodes[sources[mep_node_map_rank(map, node, 0)]])
            CHECK(++hops <= (choice->algorithm == MEP_FLAT ? 1 : 7));
    }
}

static void every_node_gets_a_broadcast_once(void)
{
    const enum mep_algorithm algorithms[] = {MEP_LEADER, MEP_FLAT, MEP_KNOMIAL, MEP_KNARY};
    struct random random = random_stream(0);
    for (int round = 0; round < 1500; round++) {
        unsigned hosts[MOST_RANKS], ranks = 1 + random_below(&random, MOST_RANKS);
        unsigned host_count = 1 + random_below(&random, MOST_NODES),
                 degree = random_below(&random, 10);
        for (unsigned rank = 0; rank < ranks; rank++)
            hosts[rank] = round % 2 ? random_below(&random, host_count) : rank * host_count / ranks;
        struct mep_node_map map;
        mep_node_map_build(&map, hosts, ranks, host_count);
        CHECK(round % 2 || map.in_order);
        struct mep_choice choice = {algorithms[random_below(&random, 4)], degree < 2 ? 0 : degree,
                                    random_below(&random, 4), 0};
        check_plans(&map, &choice, random_below(&random, ranks));
        mep_node_map_destroy(&map);
    }
}

/* An element is the run of nodes that it sums up. */
struct run {
    unsigned first, end;
};

static struct {
    struct mep_round steps[MEP_MAX_ROUNDS];
    unsigned count, done;
    struct run data[MOST_ELEMENTS];
} nodes[MOST_NODES];

static void receive(unsigned node, const struct mep_round *step, const struct mep_round *other,
                    const struct run sent[])
{
    CHECK_EQ(step->gets != MEP_GETS_NOTHING, other->sends);
    if (!other->sends)
        return;
    CHECK(step->received.first == other->sent.first && step->received.count == other->sent.count);
    for (size_t i = step->received.first; i < step->received.first + step->received.count; i++) {
        struct run *own = &nodes[node].data[i];
        struct run left = step->gets == MEP_GETS_LEFT ? sent[i] : *own;
        struct run right = step->gets == MEP_GETS_LEFT ? *own : sent[i];
        CHECK(step->gets == MEP_GETS_RESULT || left.end == right.first);
        *own = step->gets == MEP_GETS_RESULT ? sent[i] : (struct run){left.first, right.end};
    }
}

/* Returns whether the node and its partner were ready for each other. */
static bool try_step(unsigned node)
{
    if (nodes[node].done == nodes[node].count)
        return false;
    const struct mep_round *step = &nodes[node].steps[nodes[node].done];
    unsigned partner = step->node;
    CHECK(nodes[partner].done < nodes[partner].count);
    const struct mep_round *other = &nodes[partner].steps[nodes[partner].done];
    if (other->node != node)
        return false;
    struct run before[MOST_ELEMENTS];
    memcpy(before, nodes[node].data, sizeof before);
    receive(node, step, other, nodes[partner].data);
    receive(partner, other, step, before);
    nodes[node].done++;
    nodes[partner].done++;
    return true;
}

/* A `root` of -1 stands for all. */
static void check_steps(unsigned count, size_t elements, int root, bool halves)
{
    for (unsigned node = 0; node < count; node++) {
        nodes[node].done = 0;
        nodes[node].count = mep_rounds_for(nodes[node].steps, node, count, elements, root, halves);
        for (size_t i = 0; i < elements; i++)
            nodes[node].data[i] = (struct run){node, node + 1};
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (unsigned node = 0; node < count; node++)
            moved |= try_step(node);
    }
    for (unsigned node = 0; node < count; node++) {
        CHECK_EQ(nodes[node].done, nodes[node].count);
        for (size_t i = 0; i < elements && (root < 0 || root == (int)node); i++)
            CHECK(nodes[node].data[i].first == 0 && nodes[node].data[i].end == count);
    }
}

static void reductions_keep_the_order_of_nodes(void)
{
    struct random random = random_stream(0);
    for (unsigned count = 1; count <= MOST_NODES; count++) {
        for (int root = -1; root < (int)count; root++) {
            check_steps(count, 1 + random_below(&random, MOST_ELEMENTS), root, false);
            check_steps(count, 1 + random_below(&random, MOST_ELEMENTS), root, true);
        }
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(tree_crosses_each_border_once),
        CASE(any_tree_reaches_all_from_any_root),
        CASE(every_node_gets_a_broadcast_once),
        CASE(reductions_keep_the_order_of_nodes),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
