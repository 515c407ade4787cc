/* Every algorithm, on machines of any shape. */
#include "simulation.h"

enum { MOST_RANKS = 96, MACHINES = 40, LONG_WORDS = 300000 };

static void draw_machine(struct machine *machine, struct random *random, unsigned most_ranks)
{
    unsigned hosts[MOST_RANKS], ranks = 1 + random_below(random, most_ranks);
    unsigned nodes =
        1 + random_below(random, 1 + random_below(random, 1 + random_below(random, ranks)));
    bool hosts_in_order = random_below(random, 3), cores_in_order = random_below(random, 2);
    struct mep_place places[MOST_RANKS];
    for (unsigned rank = 0; rank < ranks; rank++) {
        hosts[rank] = hosts_in_order ? rank * nodes / ranks : random_below(random, nodes);
        places[rank] = place_of_core(cores_in_order ? rank : random_below(random, 128));
    }
    machine_build(machine, hosts, places, ranks);
}

static struct mep_choice draw_choice(enum mep_algorithm algorithm, struct random *random)
{
    unsigned takes = mep_algorithm_table[algorithm].parameters & random_below(random, 8);
    return (struct mep_choice){algorithm,
                               takes & MEP_TAKES_DEGREE ? 2 + random_below(random, 5) : 0,
                               takes & MEP_TAKES_SENDERS ? 1 + random_below(random, 12) : 0,
                               takes & MEP_TAKES_SEGMENT ? 512 + random_below(random, 5000) : 0};
}

/* A rank's buffer has up to `words`. */
static void try_all(const struct machine *machine, struct random *random, size_t words)
{
    unsigned ranks = machine->map.rank_count;
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        const enum mep_algorithm *algorithm = mep_collective_table[collective].algorithms;
        bool has_blocks = collective != MEP_BCAST && collective != MEP_REDUCE &&
                          collective != MEP_ALLREDUCE && collective < MEP_SCAN;
        do {
            if (machine->map.node_count > 1 && mep_algorithm_is_on_node(*algorithm))
                continue;
            size_t most = words / (has_blocks ? ranks : 1) >>
                          random_below(random, 2) * random_below(random, 12);
            struct trial trial = {collective,
                                  draw_choice(*algorithm, random),
                                  random_below(random, most + 2),
                                  random_below(random, ranks),
                                  random_below(random, 2),
                                  random_below(random, 2),
                                  random_below(random, UINT32_MAX),
                                  .opening_call = random_below(random, 4)};
            simulate(machine, &trial);
        } while (*algorithm++);
    }
}

static void try_machines(unsigned count, unsigned most_ranks, size_t words)
{
    struct random random = random_stream(words);
    for (unsigned i = 0; i < count; i++) {
        struct machine machine;
        draw_machine(&machine, &random, most_ranks);
        try_all(&machine, &random, words);
        machine_destroy(&machine);
    }
}

static void all_are_right_on_many_ranks(void)
{
    try_machines(MACHINES, MOST_RANKS, 3000);
}

static void all_are_right_with_long_buffers(void)
{
    try_machines(MACHINES / 10, 14, LONG_WORDS);
}

/* Its groups are uneven, and half the time scattered. */
static void draw_wide_node(struct machine *machine, struct random *random, unsigned most_ranks)
{
    unsigned ranks = MEP_GROUP_MEMBERS + 1 + random_below(random, most_ranks - MEP_GROUP_MEMBERS);
    unsigned hosts[MOST_RANKS] = {0}, gap = random_below(random, 256 / ranks);
    bool in_order = random_below(random, 2);
    struct mep_place places[MOST_RANKS];
    for (unsigned rank = 0, core = 0; rank < ranks;
         rank++, core += 1 + random_below(random, gap + 1))
        places[rank] = place_of_core(in_order ? core : random_below(random, 128));
    machine_build(machine, hosts, places, ranks);
}

/* Blocks lie on both sides of the shortest piece, and a few allgathers take several segments. */
static void wide_nodes_are_right_by_groups(void)
{
    struct random random = random_stream(0);
    for (unsigned i = 0; i < MACHINES / 4; i++) {
        struct machine machine;
        draw_wide_node(&machine, &random, i % 4 ? MOST_RANKS / 2 : 16);
        for (unsigned collective = MEP_GATHER; collective < MEP_COLLECTIVES; collective++) {
            bool is_long =
                i % 4 == 0 && (collective == MEP_ALLGATHER || collective == MEP_ALLGATHERV);
            struct trial trial = {
                collective,
                {.algorithm = collective < MEP_REDUCE ? MEP_SHM_TREE : MEP_BY_DEFAULT},
                is_long ? 40000 : random_below(&random, 1024),
                random_below(&random, machine.map.rank_count),
                random_below(&random, 2),
                random_below(&random, 2),
                random_below(&random, UINT32_MAX),
                .opening_call = random_below(&random, 4)};
            simulate(&machine, &trial);
        }
        machine_destroy(&machine);
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(all_are_right_on_many_ranks),
                                      CASE(all_are_right_with_long_buffers),
                                      CASE(wide_nodes_are_right_by_groups)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
