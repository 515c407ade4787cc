#include "coll/team.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A tag has one of these bits, and the call's number below it. */
enum { CALL_TAG = 1 << 30, PERSISTENT_TAG = 1 << 29 };

void mep_collectives_start(struct mep_job *job, struct mep_machine machine)
{
    struct mep_collectives *collectives = job->collectives =
        mep_alloc_pages(sizeof *collectives + job->endpoint_count * sizeof(struct mep_scheduler));
    mep_table_cache_init(&collectives->tables, machine);
    collectives->pool = job->segment ? mep_board_pool_create(job->segment) : NULL;
    for (unsigned i = 0; i < job->endpoint_count; i++)
        mep_scheduler_init(&collectives->schedulers[i], job->endpoints[i]);
}

void mep_collectives_abandon(struct mep_job *job)
{
    for (unsigned i = 0; i < job->endpoint_count; i++)
        mep_scheduler_stop(&job->collectives->schedulers[i]);
}

void mep_collectives_stop(struct mep_job *job)
{
    struct mep_collectives *collectives = job->collectives;
    for (unsigned i = 0; i < job->endpoint_count; i++)
        mep_scheduler_destroy(&collectives->schedulers[i]);
    if (collectives->pool)
        mep_board_pool_destroy(collectives->pool);
    mep_table_cache_destroy(&collectives->tables);
    munmap(collectives, sizeof *collectives + job->endpoint_count * sizeof(struct mep_scheduler));
    job->collectives = NULL;
}

static void init_queue(struct mep_board_queue *queue, const struct mep_team *team, unsigned most)
{
    *queue = (struct mep_board_queue){
        .boards = {.pool = team->collectives->pool, .topology = team->topology, .most = most}};
    mep_list_init(&queue->requests);
}

void mep_team_init(struct mep_team *team, struct mep_job *job, struct mep_members members,
                   uint32_t context, uint32_t remote_context)
{
    struct mep_tables *tables = mep_tables_take(&job->collectives->tables, members);
    *team = (struct mep_team){.topology = &tables->topology,
                              .rules = tables->rules,
                              .route = {tables->members.peers, members.local_count, context,
                                        remote_context, (int)members.rank, members.remote_count},
                              .tables = tables,
                              .collectives = job->collectives};
    init_queue(&team->queue, team, MEP_POOL_BOARDS);
}

void mep_team_destroy(struct mep_team *team)
{
    mep_boards_close(&team->queue.boards);
    for (unsigned set = 0; team->own_rules && set < MEP_RULE_SETS; set++)
        mep_rules_destroy(&team->own_rules[set]);
    free(team->own_rules);
    mep_tables_give_back(&team->collectives->tables, team->tables);
}

void mep_team_adjust(struct mep_team *team, enum mep_collective collective,
                     const struct mep_rules *rules)
{
    struct mep_shape shape = mep_topology_shape(team->topology);
    if (team->last_choice) {
        team->adjusted_choice = *team->last_choice;
        team->last_choice = &team->adjusted_choice;
    }
    if (!team->own_rules) {
        team->rules = team->own_rules = mep_alloc_lines(MEP_RULE_SETS * sizeof *team->own_rules);
        for (unsigned set = 0; set < MEP_RULE_SETS; set++)
            mep_rules_select(&team->own_rules[set], &team->tables->rules[set], shape);
    }
    team->recent[collective].choice = NULL;
    mep_rules_destroy(&team->own_rules[collective]);
    mep_rules_select(&team->own_rules[collective], rules, shape);
    mep_rules_select(&team->own_rules[collective], &team->tables->rules[collective], shape);
}

void mep_team_plan(struct mep_team *team, struct mep_coll_request *request,
                   const struct mep_coll_call *call, struct mep_board_queue *own_queue)
{
    const struct mep_choice *choice = NULL;
    if (!call->neighbours && !team->topology->remote_count) {
        const struct mep_rule *rule =
            mep_rule_for(team->rules, team->topology, call->collective, call->bytes);
        choice = team->last_choice = mep_choice_of(team->rules, rule, call->bytes);
        request->wants_boards = !rule->is_builtin;
    }
    /* Persistent calls may be many, and leave half of the boards to communicators. */
    if (own_queue)
        init_queue(own_queue, team, MEP_POOL_BOARDS / 2);
    request->route = &team->route;
    request->tag = own_queue ? PERSISTENT_TAG | (int)(team->persistent_calls++ % PERSISTENT_TAG)
                             : CALL_TAG | (int)(team->calls++ % CALL_TAG);
    bool uses_node = mep_schedule_call(&request->schedule, team->topology, call, choice);
    /* Of reductions, only a single call on the boards leaves no partial sums in the result. */
    if (MEP_UNLIKELY(request->schedule.mirror))
        request->schedule.writes_once =
            !call->reduces ||
            (request->schedule.count == 1 && request->schedule.steps->kind == MEP_STEP_NODE);
    request->queue = !uses_node ? NULL : own_queue ? own_queue : &team->queue;
}

bool mep_team_choose_on_node(struct mep_team *team, enum mep_collective collective, size_t bytes)
{
    const struct mep_choice *choice =
        &mep_rule_for(team->rules, team->topology, collective, bytes)->choice;
    bool is_one_call = mep_algorithm_is_on_node(choice->algorithm) &&
                       (!team->topology->hierarchy || choice->algorithm == MEP_SHM);
    if (is_one_call)
        team->recent[collective] = (struct mep_recent_choice){bytes, choice};
    return is_one_call;
}
