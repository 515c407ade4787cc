/* A collective on its way: a schedule, carried out on an endpoint.
 *
 * A thread that waits for it does that itself, and takes the endpoint's lock only for messages.
 * Otherwise the endpoint's polls do it, in a task that they all share, so it also advances in the
 * background. Steps that call the user's operation go through the completion queue. */
#ifndef MEP_COLL_REQUEST_H
#define MEP_COLL_REQUEST_H

#include "coll/node/open.h"
#include "engine/completion.h"

/* A step above this is left out of a start, and ends a poll's turn. */
enum { MEP_QUICK_BYTES = 8 << 10 };

/* Calls on the same boards take turns, in the order in which all ranks start them. The endpoint's
 * lock guards it. */
struct mep_board_queue {
    struct mep_boards boards;
    struct mep_list requests;
    atomic_bool is_busy; /* it has some */
};

/* How a communicator's messages are addressed. */
struct mep_route {
    const uint32_t *peers; /* by rank, as schedules number them */
    unsigned local_count;
    /* Of messages to the own group, and to the other of an intercommunicator. */
    uint32_t context, remote_context;
    int rank;
    unsigned remote_count;
};

struct mep_coll_request {
    /* The caller fills the schedule, and sets these. */
    struct mep_schedule schedule;
    const struct mep_route *route;
    int tag;
    struct mep_board_queue *queue; /* NULL if it does without boards */
    bool wants_boards;             /* even for a communicator's first call */
    /* Called under the lock at the end. It may free the request, or start it again. */
    void (*done)(struct mep_coll_request *request);
    void *owner;

    int error; /* the result */

    struct mep_scheduler *scheduler;
    enum mep_request_state { MEP_REQUEST_READY, MEP_REQUEST_BLOCKED, MEP_REQUEST_TAKEN } state;
    struct mep_list link, queue_link;
    bool is_counted, awaits_board;
    atomic_bool has_turn;
    atomic_uint pending[MEP_SLOTS]; /* messages */
    int message_error;
    struct mep_transfer *transfers, *idle_transfers;
    size_t transfer_count;
    struct mep_completion completion;
};

/* One endpoint's. Its lock guards all. */
struct mep_scheduler {
    alignas(MEP_APART_BYTES) struct mep_endpoint *endpoint;
    struct mep_task task;
    unsigned count;        /* of the requests for which the task is posted */
    struct mep_list ready; /* those that it is to look at */
    struct mep_list idle;  /* kept for their memory */
    unsigned idle_count;
    size_t idle_bytes;
};

void mep_scheduler_init(struct mep_scheduler *scheduler, struct mep_endpoint *endpoint);
/* Leaves the requests that have not ended alone from now on. It takes the lock. */
void mep_scheduler_stop(struct mep_scheduler *scheduler);
void mep_scheduler_destroy(struct mep_scheduler *scheduler);

/* For the rest, the caller holds the lock unless it says otherwise. */

/* Its schedule is empty. */
struct mep_coll_request *mep_coll_request_new(struct mep_scheduler *scheduler);
void mep_coll_request_free(struct mep_coll_request *request);

/* Does what is quick, and leaves the rest to the polls. It may end before this returns. */
void mep_coll_request_start(struct mep_coll_request *request);

/* For a thread that is to call mep_coll_request_drive: in place of the start, or to take a request
 * back from the polls. The second returns false if another thread is at it. */
void mep_coll_request_begin(struct mep_coll_request *request);
bool mep_coll_request_take(struct mep_coll_request *request);
/* The caller holds no lock. Returns the result, and ends with `done`. */
int mep_coll_request_drive(struct mep_coll_request *request, struct mep_waiter *waiter);

#endif
