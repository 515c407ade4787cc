/* One communicator's state for collectives, and the job's. The thread that makes a communicator's
 * collective call owns its team, so threads on different ones share nothing that is written. */
#ifndef MEP_COLL_TEAM_H
#define MEP_COLL_TEAM_H

#include "coll/algorithms/algorithms.h"
#include "coll/node/advance.h"
#include "coll/request.h"
#include "coll/tables.h"

struct mep_collectives {
    struct mep_table_cache tables;
    struct mep_board_pool *pool;       /* NULL if the job has no segment */
    struct mep_scheduler schedulers[]; /* by endpoint */
};

/* Once the job has its endpoints. */
void mep_collectives_start(struct mep_job *job, struct mep_machine machine);
/* Gives up what the program has left unfinished, which would keep the job from ending. */
void mep_collectives_abandon(struct mep_job *job);
/* Before the job stops. No team may be used after it. */
void mep_collectives_stop(struct mep_job *job);

struct mep_team {
    const struct mep_topology *topology;
    const struct mep_rules *rules;        /* its tables', unless it has some of its own */
    const struct mep_choice *last_choice; /* or NULL */
    /* So far. Their numbers are the tags of their messages. */
    uint32_t calls, persistent_calls;
    struct mep_board_queue queue;

    struct mep_route route;
    struct mep_tables *tables;
    struct mep_collectives *collectives;
    struct mep_rules *own_rules;
    struct mep_choice adjusted_choice;
};

/* Neither communicates. The contexts are those of mep_route, and may serve other messages with tags
 * below 2^29. */
void mep_team_init(struct mep_team *team, struct mep_job *job, struct mep_members members,
                   uint32_t context, uint32_t remote_context);
void mep_team_destroy(struct mep_team *team);

/* Puts these rules ahead of the job's, in place of any that it has put there before. */
void mep_team_adjust(struct mep_team *team, enum mep_collective collective,
                     const struct mep_rules *rules);

/* Fills the schedule of a new request, and all that goes with it but `done`. A persistent one needs
 * `own_queue`, since ranks may start those in any order. Close its boards when it is freed. */
void mep_team_plan(struct mep_team *team, struct mep_coll_request *request,
                   const struct mep_coll_call *call, struct mep_board_queue *own_queue);

/* Whether the boards are open, and no earlier call has yet to use them. */
MEP_INLINE bool mep_team_is_on_boards(const struct mep_team *team)
{
    return !atomic_load_explicit(&team->queue.is_busy, memory_order_acquire) &&
           team->queue.boards.node;
}

/* If so: the short way for a blocking call whose schedule would be one call on the boards. Returns
 * false, and does nothing, for any other. */
MEP_INLINE bool mep_team_run_on_node(struct mep_team *team, const struct mep_coll_call *call,
                                     struct mep_waiter *waiter, int *error)
{
    const struct mep_topology *topology = team->topology;
    if (MEP_UNLIKELY(call->layout))
        return false;
    const struct mep_choice *choice =
        &mep_rule_for(team->rules, topology, call->collective, call->bytes)->choice;
    if (MEP_UNLIKELY(
            !mep_algorithm_is_on_node(choice->algorithm) ||
            (topology->hierarchy && choice->algorithm != MEP_SHM) ||
            (call->reduces && !mep_node_reduce_fits(&call->reduction, topology->members.count))))
        return false;
    team->calls++;
    team->last_choice = choice;
    *error = mep_node_advance(team->queue.boards.node,
                              &(struct mep_node_call){call->reduces ? NULL : &call->move,
                                                      call->reduces ? &call->reduction : NULL,
                                                      &topology->members, choice->algorithm},
                              waiter->endpoint, waiter);
    /* If another thread is at the endpoint, a later call will do. */
    if (mep_endpoint_try(waiter->endpoint)) {
        mep_node_account(team->queue.boards.node, waiter->endpoint);
        mep_endpoint_leave(waiter->endpoint);
    }
    return true;
}

#endif
