#include "engine/task.h"

#include "engine/background.h"

_Thread_local uint64_t mep_holding_endpoints;

static struct mep_task *task_of(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_task, link);
}

static void publish_deadline(struct mep_endpoint *endpoint)
{
    struct mep_list *timers = &endpoint->timers;
    atomic_store_explicit(&endpoint->deadline_ns,
                          mep_list_empty(timers) ? MEP_NEVER : task_of(timers->next)->deadline_ns,
                          memory_order_relaxed);
}

void mep_task_cancel(struct mep_endpoint *endpoint, struct mep_task *task)
{
    if (!mep_task_is_posted(task))
        return;
    mep_list_remove(&task->link);
    task->link.next = NULL;
    if (task->deadline_ns)
        publish_deadline(endpoint);
    else
        mep_count_add(&endpoint->task_count, -1);
}

static void enqueue(struct mep_endpoint *endpoint, struct mep_task *task, enum mep_pace pace)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    if (mep_task_is_posted(task) && !task->deadline_ns)
        return;
    mep_task_cancel(endpoint, task);
    task->deadline_ns = 0;
    mep_list_append(&endpoint->tasks, &task->link);
    mep_count_add(&endpoint->task_count, 1);
    mep_background_summon(endpoint, pace);
}

void mep_task_post(struct mep_endpoint *endpoint, struct mep_task *task)
{
    enqueue(endpoint, task, MEP_PACE_SLOW);
}

bool mep_task_hold(struct mep_endpoint *endpoint, struct mep_task *task)
{
    if (!mep_background_is_running(endpoint->job))
        return false;
    enqueue(endpoint, task, MEP_PACE_FAST);
    mep_holding_endpoints |= mep_endpoint_bit(endpoint->index);
    return true;
}

void mep_task_hand_off(struct mep_endpoint *endpoint, struct mep_handoff *handoff)
{
    /* A release for the exchange below, even if it is pending already. */
    if (atomic_exchange(&handoff->is_pending, true))
        return;
    handoff->next = atomic_load_explicit(&endpoint->handoffs, memory_order_relaxed);
    /* A release for the same, and a fence before the doorbell is read. */
    while (!atomic_compare_exchange_weak(&endpoint->handoffs, &handoff->next, handoff))
        continue;
    mep_endpoint_wake_waiters(endpoint);
    mep_background_summon(endpoint, MEP_PACE_FAST);
}

void mep_tasks_take_handoffs(struct mep_endpoint *endpoint)
{
    for (struct mep_handoff *handoff = atomic_exchange(&endpoint->handoffs, NULL), *next; handoff;
         handoff = next) {
        next = handoff->next;
        atomic_exchange(&handoff->is_pending, false);
        mep_task_post(endpoint, &handoff->task);
    }
}

void mep_task_post_at(struct mep_endpoint *endpoint, struct mep_task *task, uint64_t deadline_ns)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock) && deadline_ns);
    mep_task_cancel(endpoint, task);
    task->deadline_ns = deadline_ns;
    struct mep_list *after = &endpoint->timers;
    while (after->prev != &endpoint->timers && task_of(after->prev)->deadline_ns > deadline_ns)
        after = after->prev;
    mep_list_append(after, &task->link);
    publish_deadline(endpoint);
}

static int run_first(struct mep_endpoint *endpoint, struct mep_list *list)
{
    struct mep_task *task = task_of(list->next);
    mep_task_cancel(endpoint, task);
    return task->run(task);
}

int mep_tasks_run(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    int events = 0;
    /* Those that post themselves again wait for the next poll. */
    for (unsigned turns = mep_count_of(&endpoint->task_count);
         turns && !mep_list_empty(&endpoint->tasks); turns--)
        events += run_first(endpoint, &endpoint->tasks);
    return events;
}

int mep_tasks_run_timers(struct mep_endpoint *endpoint)
{
    int events = 0;
    for (uint64_t now = mep_now_ns(); mep_endpoint_deadline(endpoint) < now;)
        events += run_first(endpoint, &endpoint->timers);
    return events;
}
