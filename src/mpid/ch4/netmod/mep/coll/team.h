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
    /* By collective: the last length that took the short way, and what the rules chose for it. */
    struct mep_recent_choice {
        size_t bytes;
        const struct mep_choice *choice;
    } recent[MEP_COLLECTIVES];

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

/* Returns whether the rules choose one call on the boards, and if so notes that in `recent`. */
bool mep_team_choose_on_node(struct mep_team *team, enum mep_collective collective, size_t bytes);

/* Whether the boards are open, and no earlier call has yet to use them. */
MEP_INLINE bool mep_team_is_on_boards(const struct mep_team *team)
{
    return !atomic_load_explicit(&team->queue.is_busy, memory_order_acquire) &&
           team->queue.boards.node;
}

MEP_INLINE bool mep_team_is_quick(const struct mep_team *team, const struct mep_coll_call *call)
{
    const struct mep_group *members = &team->topology->members;
    return call->bytes <= MEP_QUICK_BYTES &&
           (call->reduces || mep_move_longest(&call->move, members->count) <= MEP_QUICK_BYTES);
}

/* If they are: the short way for a call whose schedule would be one call on the boards. Returns its
 * result, or -EAGAIN if it is to take the usual way, which goes on with whatever has been begun.
 * Without a waiter, it does only what is quick. */
MEP_INLINE int mep_team_try_on_node(struct mep_team *team, const struct mep_coll_call *call,
                                    struct mep_endpoint *endpoint, struct mep_waiter *waiter)
{
    const struct mep_topology *topology = team->topology;
    if (MEP_UNLIKELY(call->layout) || (!waiter && !mep_team_is_quick(team, call)) ||
        (call->reduces && !mep_node_reduce_fits(&call->reduction, topology->members.count)))
        return -EAGAIN;
    const struct mep_recent_choice *recent = &team->recent[call->collective];
    if (MEP_UNLIKELY(recent->bytes != call->bytes || !recent->choice) &&
        !mep_team_choose_on_node(team, call->collective, call->bytes))
        return -EAGAIN;
    const struct mep_choice *choice = recent->choice;
    struct mep_node *node = team->queue.boards.node;
    int error = mep_node_advance(node,
                                 &(struct mep_node_call){call->reduces ? NULL : &call->move,
                                                         call->reduces ? &call->reduction : NULL,
                                                         &topology->members, choice->algorithm},
                                 endpoint, waiter);
    if (error == -EAGAIN)
        return error;
    team->calls++;
    team->last_choice = choice;
    /* If another thread is at the endpoint, a later call will do. */
    if (node->bytes_shared && mep_endpoint_try(endpoint)) {
        mep_node_account(node, endpoint);
        mep_endpoint_leave(endpoint);
    }
    return error;
}

#endif
