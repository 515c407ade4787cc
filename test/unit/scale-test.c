/* What MEP's own choices cost on up to 1,024 nodes of 128 ranks.
 *
 * Three calls would need 128 GiB of buffers at that size, so they run like this:
 * - Allgather: all ranks, with 1 byte each. Every node's result is checked, and on 4 nodes every
 *   rank's. Elsewhere a node's ranks share one buffer.
 * - Reduce-scatter: all ranks and results, with counts of 0 but for at most 32 ranks.
 * - Alltoall: the first and the last node, with 1 byte for each rank of all. The blocks among their
 *   256 ranks are checked, and other messages are dropped.
 * They also run with all ranks and buffers, on 16 nodes of 128 and on 1,024 nodes of 2.
 *
 * On one node of 128 ranks with 8 to a cache, it counts what crosses between the caches. With equal
 * blocks from 512 bytes on, no such message is under 4 KiB. */
#include "simulation.h"
#include <stdio.h>
#include <stdlib.h>

enum { MEMBERS = 128, MOST_NODES = 1024, KIB = 1024, MIB = KIB * KIB, WORD = 8 };

static struct machine machine;

/* Successive ranks are `stride` cores apart. */
static void build_pinned(unsigned nodes, unsigned members, unsigned stride)
{
    unsigned ranks = nodes * members, *hosts = mep_alloc(ranks * sizeof *hosts);
    struct mep_place *places = mep_alloc(ranks * sizeof *places);
    for (unsigned rank = 0; rank < ranks; rank++) {
        hosts[rank] = rank / members;
        places[rank] = place_of_core(rank % members * stride % MEMBERS);
    }
    machine_destroy(&machine);
    machine_build(&machine, hosts, places, ranks);
    free(places);
    free(hosts);
}

static void build(unsigned nodes, unsigned members)
{
    build_pinned(nodes, members, 1);
}

static struct trial trial_of(enum mep_collective collective, size_t elements)
{
    return (struct trial){collective, .elements = elements, .root = machine.map.rank_count / 3,
                          .keeps_order = true};
}

/* A bound of 0 is none. */
static void check(const struct trial *trial, struct cost cost, struct cost most)
{
    bool fits = cost.steps <= most.steps && cost.bytes <= most.bytes &&
                (!most.hops || cost.hops <= most.hops) &&
                (!most.network_messages || cost.network_messages <= most.network_messages);
    printf("%s on %u nodes: %zu hops, %zu messages, %zu steps, %zu bytes\n",
           mep_collective_table[trial->collective].name, machine.map.node_count, cost.hops,
           cost.network_messages, cost.steps, cost.bytes);
    fflush(stdout);
    CHECK(fits);
}

static void check_all(enum mep_collective collective, size_t elements, struct cost most)
{
    struct trial trial = trial_of(collective, elements);
    check(&trial, simulate(&machine, &trial), most);
}

/* Rounds grow with the logarithm of the nodes, and messages between them no faster than N log N. */
static void short_calls_on_131072_ranks(void)
{
    enum { LOG = 10 };
    build(MOST_NODES, MEMBERS);
    const struct cost all = {160, 16 * KIB, 32, .network_messages = MOST_NODES * LOG};
    const struct cost rooted = {160, 16 * KIB, 32, .network_messages = MOST_NODES - 1};
    check_all(MEP_BARRIER, 0, all);
    check_all(MEP_ALLREDUCE, 1, all);
    check_all(MEP_EXSCAN, 1, all);
    check_all(MEP_BCAST, 1, rooted);
    check_all(MEP_REDUCE, 1, rooted);
}

/* A node's blocks are one message, and no rank holds more than the root's buffer. */
static void rooted_blocks_on_131072_ranks(void)
{
    build(MOST_NODES, MEMBERS);
    check_all(
        MEP_GATHER, 1,
        (struct cost){200, MOST_NODES * MEMBERS * WORD, 12, .network_messages = MOST_NODES - 1});
    check_all(MEP_SCATTERV, 1,
              (struct cost){MOST_NODES * MEMBERS, MIB, 4, .network_messages = MOST_NODES - 1});
}

static void square_calls_on_2048_ranks(void)
{
    enum { NODES = 16, BUFFER = NODES * MEMBERS * WORD };
    build(NODES, MEMBERS);
    const struct cost pairs = {1000, 64 * BUFFER, 32, .network_messages = NODES * (NODES - 1)};
    check_all(MEP_ALLTOALL, 1, pairs);
    check_all(MEP_ALLTOALLV, 1, pairs);
    check_all(MEP_ALLGATHERV, 1,
              (struct cost){200, 4 * BUFFER, 16, .network_messages = 2 * NODES * 4});
    check_all(MEP_REDUCE_SCATTER, 1,
              (struct cost){400, 16 * BUFFER, 40, .network_messages = NODES * NODES});
}

/* Buffers of a word for each rank would take 128 GiB here. */
static void square_calls_on_131072_ranks(void)
{
    enum { LOG = 10, BUFFER = MOST_NODES * MEMBERS };
    build(MOST_NODES, MEMBERS);
    struct trial trial = trial_of(MEP_ALLGATHER, 1);
    trial.has_bytes = true;
    trial.node_stride = MOST_NODES / 3;
    check(&trial, simulate(&machine, &trial),
          (struct cost){200, 32 * KIB, 20, .network_messages = 2 * MOST_NODES * LOG});
    trial.collective = MEP_ALLTOALL;
    trial.node_stride = MOST_NODES - 1;
    check(&trial, simulate(&machine, &trial),
          (struct cost){1000, 8 * BUFFER, 16, .network_messages = 2});
    trial = trial_of(MEP_REDUCE_SCATTER, 2);
    trial.owner_stride = 4099;
    check(&trial, simulate(&machine, &trial),
          (struct cost){160, 32 * KIB, 32, .network_messages = MOST_NODES * LOG});
}

static void square_calls_on_1024_narrow_nodes(void)
{
    enum { RANKS = 2 * MOST_NODES, BUFFER = RANKS * WORD };
    build(MOST_NODES, 2);
    const struct cost rounds = {200, 8 * BUFFER, 32, .network_messages = RANKS * 11};
    check_all(MEP_ALLGATHERV, 1, rounds);
    check_all(MEP_ALLTOALL, 1, rounds);
    check_all(MEP_REDUCE_SCATTER_BLOCK, 1,
              (struct cost){200, 8 * BUFFER, 32, .network_messages = RANKS * 20});
    struct trial trial = trial_of(MEP_ALLTOALLV, 1);
    trial.choice.algorithm = MEP_LEADER;
    check(&trial, simulate(&machine, &trial),
          (struct cost){2 * MOST_NODES, 16 * BUFFER, 8,
                        .network_messages = MOST_NODES * (MOST_NODES - 1)});
}

static void check_alone(enum mep_collective collective, size_t elements, struct cost most)
{
    struct trial trial = trial_of(collective, elements);
    for (unsigned rank = 0; rank < machine.map.rank_count; rank += machine.map.rank_count / 3)
        check(&trial, simulate_alone(&machine, &trial, rank), most);
}

static void memory_is_bounded_on_131072_ranks(void)
{
    enum { BUFFER = MOST_NODES * MEMBERS * WORD };
    build(MOST_NODES, MEMBERS);
    check_alone(MEP_ALLGATHER, 1, (struct cost){.steps = 200, .bytes = 64 * KIB});
    check_alone(MEP_ALLTOALL, 1, (struct cost){.steps = 1000, .bytes = 7 * BUFFER});
    check_alone(MEP_REDUCE_SCATTER_BLOCK, 1, (struct cost){.steps = 400, .bytes = 4 * BUFFER});
    check_alone(MEP_ALLTOALL, 32,
                (struct cost){.steps = 3 * MOST_NODES * MEMBERS, .bytes = 64 * KIB});
    check_alone(MEP_ALLREDUCE, 64 * MIB / WORD, (struct cost){.steps = 20000, .bytes = 24 * MIB});
    check_alone(MEP_BCAST, 64 * MIB / WORD, (struct cost){.steps = 20000, .bytes = 64 * KIB});
}

static void wide_nodes_reduce_in_long_pieces(void)
{
    build(1, MEMBERS);
    for (size_t bytes = 4 * KIB; bytes <= MIB; bytes *= 4) {
        struct trial trial = trial_of(MEP_ALLREDUCE, bytes / WORD);
        CHECK(simulate(&machine, &trial).shortest_bytes >= 4 * KIB);
    }
}

/* How many packages, NUMA nodes and caches a node has. */
static const size_t domains[MEP_PLACE_IDS] = {2, 4, 16};
enum { CACHE = 2 };

static struct cost cost_on_node(enum mep_collective collective, size_t bytes)
{
    struct trial trial = trial_of(collective, bytes / WORD);
    trial.keeps_order = collective >= MEP_SCAN;
    return simulate(&machine, &trial);
}

/* Each of the other domains gets all bytes once. Returns how many those are. */
static size_t check_allgather(enum mep_collective collective, size_t bytes)
{
    struct cost cost = cost_on_node(collective, bytes);
    CHECK(cost.shortest_crossing_bytes >= 4 * KIB);
    for (unsigned i = 0; i < MEP_PLACE_IDS; i++)
        CHECK_EQ(cost.crossing_bytes[i], (domains[i] - 1) * cost.crossing_bytes[0]);
    return cost.crossing_bytes[0];
}

static void check_personalised(enum mep_collective collective, size_t bytes, size_t senders)
{
    struct cost cost = cost_on_node(collective, bytes);
    CHECK(cost.shortest_crossing_bytes >= 4 * KIB);
    for (unsigned i = 0; i < MEP_PLACE_IDS; i++)
        CHECK_EQ(cost.crossing_bytes[i], senders * (MEMBERS - MEMBERS / domains[i]) * bytes);
}

/* With ranks in the order of the cores, and strewn over them. */
static void blocks_cross_each_border_once_in_long_pieces(void)
{
    const size_t lengths[] = {512, KIB + WORD, 4 * KIB};
    for (unsigned stride = 1; stride <= 37; stride += 36) {
        build_pinned(1, MEMBERS, stride);
        CHECK_EQ(check_allgather(MEP_ALLGATHER, 512), MEMBERS * 512);
        CHECK_EQ(check_allgather(MEP_ALLGATHER, 4 * KIB + WORD), MEMBERS * (4 * KIB + WORD));
        check_allgather(MEP_ALLGATHERV, 8 * KIB);
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            check_personalised(MEP_GATHER, lengths[i], 1);
            check_personalised(MEP_SCATTER, lengths[i], 1);
            check_personalised(MEP_ALLTOALL, lengths[i], MEMBERS);
        }
        CHECK_EQ(cost_on_node(MEP_GATHERV, 4 * KIB - WORD).crossings[CACHE], domains[CACHE] - 1);
        CHECK_EQ(cost_on_node(MEP_SCATTERV, 4 * KIB - WORD).crossings[CACHE], domains[CACHE] - 1);
        CHECK(cost_on_node(MEP_ALLTOALLV, 512).shortest_crossing_bytes >= 4 * KIB);
    }
}

/* Sums go up and come down, so they cross a border in both directions. */
static void sums_cross_borders_seldom_and_in_long_pieces(void)
{
    enum { BYTES = 64 * KIB };
    build(1, MEMBERS);
    const struct cost costs[] = {cost_on_node(MEP_SCAN, BYTES), cost_on_node(MEP_EXSCAN, BYTES),
                                 cost_on_node(MEP_REDUCE_SCATTER_BLOCK, BYTES / MEMBERS),
                                 cost_on_node(MEP_ALLREDUCE, BYTES)};
    for (const struct cost *cost = costs; cost < costs + COUNT_OF(costs); cost++) {
        CHECK(cost->shortest_crossing_bytes >= 4 * KIB);
        for (unsigned i = 0; i < MEP_PLACE_IDS; i++)
            CHECK(cost->crossing_bytes[i] <= 3 * (domains[i] - 1) * BYTES);
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(short_calls_on_131072_ranks),
        CASE(rooted_blocks_on_131072_ranks),
        CASE(square_calls_on_2048_ranks),
        CASE(memory_is_bounded_on_131072_ranks),
        CASE(square_calls_on_131072_ranks),
        CASE(square_calls_on_1024_narrow_nodes),
        CASE(wide_nodes_reduce_in_long_pieces),
        CASE(blocks_cross_each_border_once_in_long_pieces),
        CASE(sums_cross_borders_seldom_and_in_long_pieces),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
