/* A model, not a measurement: MEP's broadcast plans, run through LogGP.
 *
 *     mepmodel [--best] [RANKS_PER_NODE]
 *
 * It prints the time until the last rank has the data. With --best it also tries every degree and
 * number of senders, which is how thyme's own table was made. */
#include "coll/algorithms/tree.h"
#include "util/parse.h"
#include "util/system.h"
#include "util/tuning.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In microseconds. They are round figures for a 100 Gb/s fabric on which the CPU does the sending.
 */
static const struct {
    double latency, overhead, gap; /* L, o and g */
    double per_byte;               /* G, of one endpoint */
    double link_per_byte;          /* of all endpoints of a node together */
    double shm_latency, shm_per_byte;
} model = {1.0, 0.25, 0.4, 1 / 5e3, 1 / 12.5e3, 0.4, 1 / 20e3};

enum { MOST_NODES = 1024, MOST_MEMBERS = 256 };

struct run {
    const struct mep_node_map *map;
    struct mep_bcast_plan plans[MOST_MEMBERS]; /* of the node at hand */
    unsigned targets[MOST_MEMBERS][MOST_NODES];
    double busy_until[MOST_MEMBERS], link_busy_until;
    size_t segments;
    double *arrivals; /* by node and segment */
};

static void send(struct run *run, unsigned member, unsigned turn, size_t segment, double bytes)
{
    double start = run->busy_until[member];
    run->busy_until[member] += fmax(model.overhead, model.gap) + bytes * model.per_byte;
    run->link_busy_until =
        fmax(run->link_busy_until, start + model.overhead) + bytes * model.link_per_byte;
    double left = fmax(run->link_busy_until, start + model.overhead + bytes * model.per_byte);
    run->arrivals[run->map->nodes[run->targets[member][turn]] * run->segments + segment] =
        left + model.latency + model.overhead;
}

static void send_all(struct run *run, size_t segment, double bytes)
{
    for (unsigned turn = 0; turn < run->plans[0].target_count; turn++) {
        for (unsigned member = 0; member < run->map->most && turn < run->plans[member].target_count;
             member++)
            send(run, member, turn, segment, bytes);
    }
}

/* As coll/algorithms/broadcast.c does it. Returns when the node's last rank has the segment. */
static double pass_on(struct run *run, unsigned node, size_t segment, double bytes)
{
    double *busy = run->busy_until;
    busy[0] = fmax(busy[0], run->arrivals[node * run->segments + segment]);
    double done = busy[0];
    if (!run->plans[0].shared)
        send_all(run, segment, bytes);
    if (run->map->most > 1)
        busy[0] += bytes * model.shm_per_byte;
    for (unsigned member = 1; member < run->map->most; member++) {
        busy[member] = fmax(busy[member], busy[0] + model.shm_latency) + bytes * model.shm_per_byte;
        done = fmax(done, busy[member]);
    }
    if (run->plans[0].shared)
        send_all(run, segment, bytes);
    return done;
}

/* From rank 0, so every node comes after its parent. */
static double predict(const struct mep_node_map *map, struct mep_choice choice, size_t bytes)
{
    static struct run run;
    size_t most = mep_bcast_plan_for(map, &choice, 0, 0, run.targets[0]).segment_bytes;
    run.map = map;
    run.segments = (bytes + most - 1) / most;
    run.arrivals = mep_alloc_lines(map->node_count * run.segments * sizeof(double));
    double end = 0;
    for (unsigned node = 0; node < map->node_count; node++) {
        run.link_busy_until = 0;
        for (unsigned member = 0; member < map->most; member++) {
            run.plans[member] = mep_bcast_plan_for(
                map, &choice, 0, mep_node_map_rank(map, node, member), run.targets[member]);
            run.busy_until[member] = 0;
        }
        for (size_t segment = 0; segment < run.segments; segment++)
            end = fmax(end,
                       pass_on(&run, node, segment, (double)mep_min(most, bytes - segment * most)));
    }
    free(run.arrivals);
    return end;
}

struct best {
    struct mep_choice choice;
    double time;
};

static void try_algorithm(struct best *best, const struct mep_node_map *map,
                          enum mep_algorithm algorithm, uint32_t senders, size_t bytes)
{
    for (uint32_t degree = 2; degree <= 64; degree *= 2) {
        for (uint32_t segment = 4 << 10;
             segment <= 128 << 10 && (segment == 4 << 10 || segment < 2 * bytes); segment *= 2) {
            struct mep_choice choice = {algorithm, algorithm == MEP_FLAT ? 0 : degree, senders,
                                        segment};
            double time = predict(map, choice, bytes);
            if (time < best->time)
                *best = (struct best){choice, time};
        }
    }
}

static void print_row(const struct mep_node_map *map, size_t bytes, bool searches)
{
    char text[MEP_CHOICE_BYTES];
    struct mep_rules rules = {0};
    mep_rules_select(&rules, &mep_tuning.rules[MEP_THYME_RULES],
                     (struct mep_shape){map->rank_count, map->node_count, map->most});
    struct mep_choice thyme = mep_rules_next(&rules, NULL, bytes)->choice;
    mep_rules_destroy(&rules);

    struct best best = {.time = INFINITY};
    try_algorithm(&best, map, MEP_LEADER, 0, bytes);
    try_algorithm(&best, map, MEP_KNARY, 1, bytes);
    double time = predict(map, thyme, bytes);
    printf("| %u | %zu | %.1f | %.1f | %.1f | %.1f | %.2f | `%s` |", map->node_count, bytes,
           best.time, predict(map, (struct mep_choice){.algorithm = MEP_FLAT}, bytes),
           predict(map, (struct mep_choice){.algorithm = MEP_KNOMIAL}, bytes), time,
           best.time / time, mep_choice_text(&thyme, text));
    for (unsigned algorithm = MEP_FLAT; searches && algorithm <= MEP_KNARY; algorithm++)
        try_algorithm(&best, map, algorithm, 0, bytes);
    printf(searches ? " %.1f by %s\n" : "\n", best.time, mep_choice_text(&best.choice, text));
}

int main(int argc, char **argv)
{
    bool searches = argc > 1 && !strcmp(argv[1], "--best");
    int64_t members = argc > 1 + searches ? mep_parse_count(argv[1 + searches]) : 16;
    struct mep_problem problem;
    if (argc > 2 + searches || members < 1 || members > MOST_MEMBERS)
        mep_die("usage: mepmodel [--best] [RANKS_PER_NODE, up to %d]", MOST_MEMBERS);
    if (mep_settings_read(&mep_settings, &problem) ||
        mep_tuning_load(&mep_tuning, &mep_settings, &problem))
        mep_die("%s", problem.text);

    puts("| nodes | bytes | one sender, at its best | `flat` | `knomial` | `thyme` | gain | its "
         "pick "
         "|\n"
         "|---|---|---|---|---|---|---|---|");
    for (unsigned nodes = searches ? 4 : 16; nodes <= MOST_NODES; nodes *= 4) {
        static unsigned hosts[MOST_NODES * MOST_MEMBERS];
        struct mep_node_map map;
        for (unsigned rank = 0; rank < nodes * members; rank++)
            hosts[rank] = rank / members;
        mep_node_map_build(&map, hosts, nodes * members, nodes);
        for (size_t bytes = 8; bytes <= 2 << 20; bytes *= searches ? 4 : 64)
            print_row(&map, bytes, searches);
        mep_node_map_destroy(&map);
    }
    return 0;
}
