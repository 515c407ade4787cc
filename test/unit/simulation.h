/* Runs the real schedules of all ranks of a machine in one thread, and checks their results.
 *
 * A send ends only when its receive has started, so a schedule that counts on buffering hangs here.
 * Calls within a node go without boards. */
#ifndef TEST_SIMULATION_H
#define TEST_SIMULATION_H

#include "coll/algorithms/algorithms.h"
#include "harness.h"

struct machine {
    struct mep_node_map map, flat_map;
    struct mep_hierarchy *hierarchies; /* by node */
    struct mep_place *places;          /* by rank */
    struct mep_rules rules[MEP_RULE_SETS];
};

/* `hosts` and `places` are by rank. The rules are MEP's own. */
void machine_build(struct machine *machine, const unsigned hosts[], const struct mep_place places[],
                   unsigned ranks);
void machine_destroy(struct machine *machine);

/* Two packages of two NUMA nodes, each with four caches of eight cores. */
struct mep_place place_of_core(unsigned core);

struct trial {
    enum mep_collective collective;
    struct mep_choice choice; /* auto leaves it to the rules */
    size_t elements;          /* of 8 bytes, in a block; the most, where they vary */
    unsigned root;
    bool in_place, keeps_order;
    uint64_t seed;
    /* At the call within the node that has this number, from 1 on, all members exchange messages,
     * as they do to open their boards. */
    unsigned opening_call;

    /* The rest make large machines fit. */
    bool has_bytes;        /* a move's elements are single bytes */
    unsigned owner_stride; /* in a reduce-scatter, only each so many ranks get anything */
    /* Only each so many nodes run in full. On the others, the ranks of an allgather share one
     * receive buffer, and those of an alltoall are absent: no block from or to them moves. */
    unsigned node_stride;
};

struct cost {
    size_t steps, bytes;     /* the most of any rank */
    size_t hops;             /* the longest chain of messages that wait for each other */
    size_t shortest_bytes;   /* of the terms that a rank reduces at a time within its node */
    size_t network_messages; /* of all ranks */
    /* Within nodes: the messages that enter another package, NUMA node and cache. */
    size_t crossings[MEP_PLACE_IDS], crossing_bytes[MEP_PLACE_IDS], shortest_crossing_bytes;
};

struct cost simulate(const struct machine *machine, const struct trial *trial);

/* For calls whose data grows with the square of the ranks: one rank's steps and memory, with peers
 * that answer at once. */
struct cost simulate_alone(const struct machine *machine, const struct trial *trial,
                           unsigned number);

#endif
