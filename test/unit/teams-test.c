/* Requests, boards and their pool with a thread for each rank, for the sanitizers above all. */
#include "coll/team.h"
#include "engine/background.h"
#include "job.h"
#include "simulated-calls.h"
#include <stdlib.h>

enum { RANKS = 12, TEAMS = 2, OUTSTANDING = 3, STARTS = 6, CONTEXT = 40 };
enum form { BLOCKING, WAITED, POLLED, PERSISTENT, FORMS };

static const uint32_t peers[RANKS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static const int *hosts;
static struct mep_tuning tuning;
/* If not 0, only the allgather is tried, with at least so many in a block. */
static size_t long_elements;

struct call {
    struct trial trial;
    struct simulated_call buffers;
    struct mep_coll_request *request;
    struct mep_board_queue own_queue;
    atomic_bool has_ended;
};

static int wait_a_round(struct mep_wait *wait, uint64_t endpoints)
{
    mep_wait_round(this_job(), wait, endpoints, 0);
    return 0;
}

static struct mep_endpoint *endpoint(void)
{
    return this_job()->endpoints[job_endpoint];
}

/* Three levels of uneven groups. Of the first nine members, the last is alone in its cache. */
static struct mep_place place_of(uint32_t peer)
{
    static const int32_t caches[RANKS] = {0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4};
    return (struct mep_place){{0, caches[peer] / 3, caches[peer]}};
}

static void note_end(struct mep_coll_request *request)
{
    CHECK_EQ(request->error, 0);
    atomic_store(&((struct call *)request->owner)->has_ended, true);
}

static void plan(struct call *call, struct mep_team *team, const struct mep_coll_call *described,
                 enum form form)
{
    mep_endpoint_enter(endpoint());
    call->request = mep_coll_request_new(&this_job()->collectives->schedulers[job_endpoint]);
    mep_endpoint_leave(endpoint());
    mep_team_plan(team, call->request, described, form == PERSISTENT ? &call->own_queue : NULL);
    call->request->done = note_end;
    call->request->owner = call;
}

static void start(struct call *call)
{
    atomic_store(&call->has_ended, false);
    mep_endpoint_enter(endpoint());
    mep_coll_request_start(call->request);
    mep_endpoint_leave(endpoint());
}

static void await(struct call *call, bool takes)
{
    struct mep_waiter waiter = {endpoint(), wait_a_round, 0, NULL};
    mep_endpoint_enter(endpoint());
    takes = takes && !call->has_ended && mep_coll_request_take(call->request);
    mep_endpoint_leave(endpoint());
    if (takes)
        mep_coll_request_drive(call->request, &waiter);
    for (struct mep_wait wait = {0}; !call->has_ended;)
        mep_waiter_round(&waiter, &wait);
}

static void begin_call(struct call *call, struct mep_team *team, enum form form)
{
    struct mep_waiter waiter = {endpoint(), wait_a_round, 0, NULL};
    struct mep_coll_call described =
        simulated_call_make(&call->buffers, &call->trial, team->topology->rank, this_job()->size);
    int error = -EAGAIN;
    if (form != PERSISTENT && mep_team_is_on_boards(team))
        error =
            mep_team_try_on_node(team, &described, endpoint(), form == BLOCKING ? &waiter : NULL);
    if (error != -EAGAIN) {
        CHECK_EQ(error, 0);
        return;
    }
    plan(call, team, &described, form);
    start(call);
    for (int i = 1; form == PERSISTENT && !call->trial.in_place && i < STARTS; i++) {
        await(call, i % 2);
        start(call);
    }
    if (form == BLOCKING)
        await(call, true);
}

static void end_call(struct call *call, unsigned rank, enum form form)
{
    if (call->request) {
        await(call, form != POLLED);
        mep_boards_close(&call->own_queue.boards);
        mep_endpoint_enter(endpoint());
        mep_coll_request_free(call->request);
        mep_endpoint_leave(endpoint());
    }
    struct oracle oracle = oracle_for(&call->trial, this_job()->size);
    simulated_call_check(&call->buffers, &oracle, rank);
    oracle_destroy(&oracle);
    simulated_call_destroy(&call->buffers);
}

static void try_algorithm(struct mep_team *team, enum mep_collective collective,
                          enum mep_algorithm algorithm, struct random *random)
{
    unsigned ranks = this_job()->size;
    struct mep_rule rule = {MEP_ANY_RANGE, MEP_ANY_RANGE, MEP_ANY_RANGE, MEP_ANY_RANGE,
                            .choice.algorithm = algorithm};
    mep_team_adjust(team, collective, &(struct mep_rules){&rule, 1});
    struct call calls[OUTSTANDING] = {0};
    enum form forms[OUTSTANDING];
    for (unsigned i = 0; i < OUTSTANDING; i++) {
        calls[i].trial = (struct trial){.collective = collective};
        calls[i].trial.elements =
            long_elements + random_below(random, (1U << random_below(random, 17)) / ranks + 2);
        calls[i].trial.root = random_below(random, ranks);
        calls[i].trial.in_place = random_below(random, 2);
        calls[i].trial.keeps_order = random_below(random, 2);
        calls[i].trial.seed = random_below(random, 1000);
        begin_call(&calls[i], team, forms[i] = random_below(random, FORMS));
    }
    for (unsigned i = OUTSTANDING; i-- > 0;)
        end_call(&calls[i], team->topology->rank, forms[i]);
}

/* A team for each collective, so that boards are given back and taken again. */
static void work(unsigned thread)
{
    struct random random = random_stream(thread);
    struct mep_job *job = this_job();
    job_endpoint = thread;
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        if (long_elements && collective != MEP_ALLGATHER)
            continue;
        struct mep_team team;
        uint32_t context = CONTEXT + collective;
        mep_team_init(&team, job, (struct mep_members){peers, job->size, 0, job->rank}, context,
                      context);
        for (const enum mep_algorithm *algorithm = mep_collective_table[collective].algorithms;
             *algorithm; algorithm++) {
            if (mep_algorithm_is_on_node(*algorithm) == (team.topology->map->node_count == 1))
                try_algorithm(&team, collective, *algorithm, &random);
        }
        mep_team_destroy(&team);
    }
}

static uint32_t host_of(uint32_t peer)
{
    return hosts[peer];
}

static void be_rank(uint32_t rank)
{
    struct mep_job *job = this_job();
    job->threaded = true;
    mep_collectives_start(job, (struct mep_machine){job->size, host_of, RANKS, &tuning, place_of});
    if (rank % 2)
        CHECK_EQ(mep_background_start(job), 0);
    if (job_endpoint_count > 1)
        run_in_threads(job_endpoint_count, work);
    else
        work(0);
    job_meet();
    mep_background_stop(job);
    mep_collectives_stop(job);
}

static void prepare(const int layout[])
{
    hosts = layout;
    CHECK_EQ(mep_tuning_load(&tuning, &(struct mep_settings){0}, &(struct mep_problem){0}), 0);
}

static void ranks_share_a_node(void)
{
    prepare((const int[RANKS]){0});
    job_run_in_threads(4, MEP_LMT_AUTO, JOB_EAGER_BYTES, be_rank);
}

static void ranks_share_a_wide_node(void)
{
    prepare((const int[RANKS]){0});
    job_run_in_threads(RANKS, MEP_LMT_AUTO, JOB_EAGER_BYTES, be_rank);
}

static void ranks_lie_on_uneven_nodes(void)
{
    prepare((const int[RANKS]){0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2});
    job_run_in_threads(RANKS, MEP_LMT_AUTO, JOB_EAGER_BYTES, be_rank);
}

static void blocks_overflow_the_cache(void)
{
    prepare((const int[RANKS]){0});
    long_elements = 1 << 15;
    job_run_in_threads(MEP_GROUP_MEMBERS, MEP_LMT_AUTO, JOB_EAGER_BYTES, be_rank);
}

static void teams_work_side_by_side(void)
{
    prepare((const int[RANKS]){0, 0, 1});
    job_endpoint_count = TEAMS;
    job_run(3, MEP_LMT_AUTO, JOB_EAGER_BYTES, be_rank);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(ranks_share_a_node), CASE(ranks_share_a_wide_node), CASE(ranks_lie_on_uneven_nodes),
        CASE(blocks_overflow_the_cache), CASE(teams_work_side_by_side)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
