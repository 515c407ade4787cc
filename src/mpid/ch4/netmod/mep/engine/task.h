/* Work that an endpoint's polls do, beyond reading what arrives. The caller holds its lock.
 *
 * A task runs once for each time that it is posted, and one that has not finished posts itself
 * again. Whoever polls runs it: a waiter, a helper or the background thread. */
#ifndef MEP_ENGINE_TASK_H
#define MEP_ENGINE_TASK_H

#include "util/list.h"
#include "util/system.h"
#include <stdatomic.h>

struct mep_endpoint;

/* It lies in its owner's object, and starts zeroed but for `run`. */
struct mep_task {
    struct mep_list link;
    uint64_t deadline_ns; /* 0 in the run queue */
    /* Returns how many things happened. It may free the task. */
    int (*run)(struct mep_task *task);
};

static inline bool mep_task_is_posted(const struct mep_task *task)
{
    return task->link.next != NULL;
}

/* Has the next poll run it, even if the program makes no more calls. Nobody sleeps for long while
 * it is there. */
void mep_task_post(struct mep_endpoint *endpoint, struct mep_task *task);

/* The same, for work that is held back in the hope of more, such as a burst of sends. It runs when
 * this thread next waits or tests for anything, or else within a millisecond. Returns false, and
 * posts nothing, if there is no background thread to see to that. */
bool mep_task_hold(struct mep_endpoint *endpoint, struct mep_task *task);

/* A timer. It runs in the first thorough poll after the deadline, and ends a waiter's sleep. The
 * background thread heeds it only while the endpoint is retained. */
void mep_task_post_at(struct mep_endpoint *endpoint, struct mep_task *task, uint64_t deadline_ns);

/* It need not be posted. */
void mep_task_cancel(struct mep_endpoint *endpoint, struct mep_task *task);

/* A task that a thread may also post without the lock. */
struct mep_handoff {
    struct mep_task task;
    struct mep_handoff *next;
    atomic_bool is_pending;
};

/* Like mep_task_hold, but it needs no lock and takes none. The task's next run sees what the caller
 * has stored before, if both use sequential consistency. */
void mep_task_hand_off(struct mep_endpoint *endpoint, struct mep_handoff *handoff);

static inline bool mep_task_is_handed_off(const struct mep_handoff *handoff)
{
    return atomic_load(&handoff->is_pending);
}

/* Posts those tasks. It comes before one is cancelled. */
void mep_tasks_take_handoffs(struct mep_endpoint *endpoint);

/* For polls. Both return how many things happened. */
int mep_tasks_run(struct mep_endpoint *endpoint);
int mep_tasks_run_timers(struct mep_endpoint *endpoint);

/* The endpoints on which this thread has had tasks held. */
extern _Thread_local uint64_t mep_holding_endpoints;

#endif
