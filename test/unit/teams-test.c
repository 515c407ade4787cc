/* Every algorithm of MEP's own for collectives, with threads, for the sanitizers above all. */
#include "coll/internode/wire.h"
#include "coll/team.h"
#include "harness.h"
#include "job.h"
#include <pthread.h>
#include <stdlib.h>

enum { MEMBERS = 4, RANKS = 12, TEAMS = 2, CALLS = 10, CONTEXT = 40 };

static const uint32_t peers[RANKS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

static int wait_a_round(struct mep_wait *wait, uint64_t endpoints)
{
    mep_wait_round(this_job(), wait, endpoints, 0);
    return 0;
}

static void make_team(struct mep_team *team, unsigned rank, const unsigned hosts[], unsigned ranks)
{
    *team = (struct mep_team){.waiter = {this_job()->endpoints[job_endpoint], wait_a_round},
                              .ready = true,
                              .rank = rank,
                              .peers = (uint32_t *)peers,
                              .context = CONTEXT,
                              .targets = mep_alloc(ranks * sizeof *team->targets)};
    mep_node_map_build(&team->map, hosts, ranks, ranks);
    team->own_node = team->map.nodes[rank];
    team->member = mep_node_map_member(&team->map, rank);
    team->member_count = mep_node_map_size(&team->map, team->own_node);
    team->waiter.ranks = &team->map.ranks[team->map.starts[team->own_node]];
}

/* Two members share each cache, so that the tree has depth. */
static void open_boards(struct mep_team *team, uint64_t region)
{
    struct mep_place place = {{0, 0, (int32_t)team->member / 2}};
    CHECK(!mep_node_open(&team->node, region, team->member, team->member_count, place,
                         &team->waiter));
}

static void destroy_team(struct mep_team *team)
{
    if (team->member_count > 1)
        mep_node_close(&team->node);
    mep_node_map_destroy(&team->map);
    free(team->targets);
    free(team->scratch);
}

static uint32_t word_of(unsigned rank, unsigned call, size_t index)
{
    return (uint32_t)(index * 2654435761U + rank * 40503 + call);
}

static uint32_t result_of(enum mep_collective collective, const struct mep_team *team,
                          unsigned root, unsigned call, size_t words, size_t i)
{
    uint32_t sum = 0;
    if (collective == MEP_BCAST)
        return word_of(root, call, i);
    if (collective == MEP_ALLGATHER || collective == MEP_ALLTOALL)
        return word_of(i / words, call,
                       i % words + (collective == MEP_ALLTOALL ? team->rank * words : 0));
    for (unsigned rank = 0; rank < team->map.rank_count; rank++)
        sum += word_of(rank, call, i);
    return sum;
}

static void make_call(struct mep_team *team, enum mep_collective collective, unsigned call,
                      struct random *random)
{
    unsigned ranks = team->map.rank_count, root = random_below(random, ranks);
    size_t words = 1 + random_below(random, 1U << (call ? random_below(random, 15) : 17));
    size_t bytes = words * sizeof(uint32_t);
    bool gathers = collective == MEP_ALLGATHER || collective == MEP_ALLTOALL;
    size_t sent = collective == MEP_ALLTOALL ? ranks * words : words;
    size_t results = gathers ? ranks * words : words;
    uint32_t *out = mep_alloc(sent * sizeof *out), *in = mep_alloc(results * sizeof *in);
    for (size_t i = 0; i < sent; i++)
        (collective == MEP_BCAST ? in : out)[i] = word_of(team->rank, call, i);

    struct mep_operation sum = {mep_kernel_for(MEP_SUM, MEP_UINT32, mep_widest_vectors()),
                                .element_bytes = sizeof *in, .commutes = true};
    struct mep_node_reduction reduction = {(char *)out, (char *)in, bytes, &sum,
                                           .to =
                                               collective == MEP_REDUCE ? (int)root : MEP_EVERYONE};
    struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .personalised = collective == MEP_ALLTOALL,
                            .out = {{(char *)out, bytes, NULL}, .stride = 0},
                            .in = {{(char *)in, bytes, NULL}, .stride = gathers ? bytes : 0}};
    move.out.stride = move.personalised ? (ptrdiff_t)bytes : 0;
    if (collective == MEP_BCAST)
        move = (struct mep_move){(int)root, MEP_EVERYONE, .in_place = true, .out = move.in,
                                 .in = move.in};
    bool moves = gathers || collective == MEP_BCAST;
    struct mep_coll_call whole = {collective, bytes, moves ? &move : NULL,
                                  moves ? NULL : &reduction};
    CHECK_EQ(mep_team_serve(team, &whole), 0);

    for (size_t i = 0; (collective != MEP_REDUCE || team->rank == root) && i < results; i++)
        CHECK_EQ(in[i], result_of(collective, team, root, call, words, i));
    free(in);
    free(out);
}

static void try_all_algorithms(struct mep_team *team, unsigned calls)
{
    static const enum mep_collective collectives[] = {MEP_BCAST, MEP_ALLGATHER, MEP_ALLTOALL,
                                                      MEP_REDUCE, MEP_ALLREDUCE};
    struct random random = random_stream(1);
    for (size_t c = 0; c < COUNT_OF(collectives); c++) {
        const enum mep_algorithm *algorithm = mep_collective_table[collectives[c]].algorithms;
        for (; *algorithm < MEP_THYME; algorithm++) {
            struct mep_rule rule = {.bytes = MEP_ANY_RANGE, .choice.algorithm = *algorithm};
            if (mep_algorithm_is_on_node(*algorithm) != (team->map.node_count == 1))
                continue;
            team->rules[collectives[c]] = (struct mep_rules){&rule, 1};
            for (unsigned call = 0; call < calls; call++)
                make_call(team, collectives[c], call, &random);
        }
    }
}

static struct mep_team teams[MEMBERS];

/* ThreadSanitizer knows memory by its address, so the members all use the first one's mapping. */
static void be_member(unsigned member)
{
    char *own_mapping = teams[member].node.boards;
    static char *_Atomic first_mapping;
    char *none = NULL;
    atomic_compare_exchange_strong(&first_mapping, &none, own_mapping);
    teams[member].node.boards = first_mapping;
    mep_node_start(&teams[member].node);
    try_all_algorithms(&teams[member], CALLS);
    teams[member].node.boards = own_mapping;
}

static void make_members_of_threads(uint32_t rank)
{
    static const unsigned hosts[MEMBERS] = {0};
    uint64_t region = mep_node_pick_region(this_job()->segment, MEMBERS);
    (void)rank;
    this_job()->threaded = true;
    for (unsigned member = 0; member < MEMBERS; member++) {
        make_team(&teams[member], member, hosts, MEMBERS);
        open_boards(&teams[member], region);
    }
    run_in_threads(MEMBERS, be_member);
    for (unsigned member = 0; member < MEMBERS; member++)
        destroy_team(&teams[member]);
}

static void threads_share_boards(void)
{
    job_run(1, MEP_LMT_AUTO, JOB_EAGER_BYTES, make_members_of_threads);
}

static void work_in_team(unsigned thread)
{
    try_all_algorithms(&teams[thread], CALLS);
}

/* Ranks 0 and 1 are one node, and rank 2 is another. */
static void make_a_team_for_each_thread(uint32_t rank)
{
    static const unsigned hosts[] = {0, 0, 1};
    int error = 0;
    this_job()->threaded = true;
    for (job_endpoint = 0; job_endpoint < TEAMS; job_endpoint++) {
        struct mep_team *team = &teams[job_endpoint];
        uint64_t region = rank ? 0 : mep_node_pick_region(this_job()->segment, 2);
        struct mep_wire wire;
        make_team(team, rank, hosts, COUNT_OF(hosts));
        if (team->member_count == 1)
            continue;
        (rank ? mep_wire_receive : mep_wire_send)(
            team, &wire, !rank, 0, (struct mep_span){(char *)&region, sizeof region, NULL});
        mep_wire_finish(team, &wire, &error);
        open_boards(team, region);
    }
    job_endpoint = 0;
    job_meet();
    for (unsigned t = 0; t < TEAMS && teams[t].member_count > 1; t++)
        mep_node_start(&teams[t].node);
    run_in_threads(TEAMS, work_in_team);
    for (unsigned t = 0; t < TEAMS; t++)
        destroy_team(&teams[t]);
    CHECK_EQ(error, 0);
}

static void teams_work_side_by_side_across_nodes(void)
{
    job_endpoint_count = TEAMS;
    job_run(3, MEP_LMT_AUTO, JOB_EAGER_BYTES, make_a_team_for_each_thread);
}

static const unsigned *hosts_of_ranks;
static uint64_t regions[RANKS]; /* by node */

static void work_as_rank(uint32_t rank)
{
    struct mep_team team;
    make_team(&team, rank, hosts_of_ranks, RANKS);
    if (team.member == 0)
        regions[team.own_node] = mep_node_pick_region(this_job()->segment, team.member_count);
    job_meet();
    open_boards(&team, regions[team.own_node]);
    job_meet();
    mep_node_start(&team.node);
    try_all_algorithms(&team, 2);
    destroy_team(&team);
}

static void ranks_of_one_process_make_a_team(void)
{
    hosts_of_ranks = (const unsigned[RANKS]){0};
    job_run_in_threads(RANKS, MEP_LMT_AUTO, JOB_EAGER_BYTES, work_as_rank);
    hosts_of_ranks = (const unsigned[RANKS]){0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2};
    job_run_in_threads(RANKS, MEP_LMT_AUTO, JOB_EAGER_BYTES, work_as_rank);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(threads_share_boards),
                                      CASE(teams_work_side_by_side_across_nodes),
                                      CASE(ranks_of_one_process_make_a_team)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
