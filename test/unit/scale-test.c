/* What MEP's own choices cost on up to 1,024 nodes of 128 ranks. */
#include "simulation.h"
#include <stdio.h>
#include <stdlib.h>

enum { MEMBERS = 128, MOST_NODES = 1024, KIB = 1024, MIB = KIB * KIB, WORD = 8 };

static struct machine machine;

static void build(unsigned nodes, unsigned members)
{
    unsigned ranks = nodes * members, *hosts = mep_alloc(ranks * sizeof *hosts);
    struct mep_place *places = mep_alloc(ranks * sizeof *places);
    for (unsigned rank = 0; rank < ranks; rank++) {
        hosts[rank] = rank / members;
        places[rank] = place_of_core(rank % members);
    }
    machine_destroy(&machine);
    machine_build(&machine, hosts, places, ranks);
    free(places);
    free(hosts);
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

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(short_calls_on_131072_ranks),      CASE(rooted_blocks_on_131072_ranks),
        CASE(square_calls_on_2048_ranks),       CASE(memory_is_bounded_on_131072_ranks),
        CASE(wide_nodes_reduce_in_long_pieces),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
