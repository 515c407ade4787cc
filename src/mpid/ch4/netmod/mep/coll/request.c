#include "coll/request.h"

#include "coll/algorithms/algorithms.h"
#include "coll/node/advance.h"
#include "coll/transfer.h"
#include "engine/background.h"
#include <limits.h>
#include <stdlib.h>

enum {
    /* Of requests that an endpoint keeps. */
    MOST_IDLE = 64,
    MOST_IDLE_BYTES = 32 << 20,
};

/* Who carries out the steps. */
struct driver {
    bool has_lock;
    struct mep_waiter *waiter; /* NULL if it does not wait */
    unsigned long_steps;       /* that it may yet begin */
    int events;
};

/* Why it has stopped. */
enum stop { GOES_ON, ENDED, BLOCKED, PAUSED, NEEDS_PROGRAM };

static struct mep_coll_request *request_of(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_coll_request, link);
}

/* ---- The steps ---- */

static bool is_over(const struct mep_coll_request *request, unsigned slot)
{
    /* Acquire, paired with the release in transfer.c. */
    return !atomic_load_explicit(&request->pending[slot], memory_order_acquire);
}

static bool has_turn(const struct mep_coll_request *request)
{
    /* Acquire, paired with the release in give_turn, for the boards. */
    return atomic_load_explicit(&request->has_turn, memory_order_acquire);
}

static void await_slot(struct mep_coll_request *request, unsigned slot, struct mep_waiter *waiter)
{
    struct mep_endpoint *endpoint = waiter->endpoint;
    struct mep_wait wait = {.comm = waiter->comm, .rank = MEP_ANY_SOURCE};
    while (!is_over(request, slot)) {
        if (MEP_UNLIKELY(atomic_load_explicit(&endpoint->job->observer, memory_order_relaxed))) {
            mep_endpoint_enter(endpoint);
            wait.rank = mep_transfers_awaited(request, slot);
            mep_endpoint_leave(endpoint);
        }
        mep_waiter_round(waiter, &wait);
    }
}

static enum stop may_work(struct driver *driver, const struct mep_step *step,
                          const struct mep_operation *operation)
{
    if (driver->waiter)
        return GOES_ON;
    if (operation && operation->is_users && driver->has_lock)
        return NEEDS_PROGRAM;
    if (mep_step_bytes(step) <= MEP_QUICK_BYTES)
        return GOES_ON;
    return driver->long_steps-- ? GOES_ON : PAUSED;
}

static void add_messages(struct mep_schedule *schedule, const void *call, size_t turn)
{
    (void)turn;
    /* The steps may move as more are added. */
    struct mep_node_call copy = *(const struct mep_node_call *)call;
    mep_schedule_without_boards(schedule, &copy);
}

static enum stop call_on_node(struct mep_coll_request *request, const struct mep_step *step,
                              struct driver *driver)
{
    struct mep_schedule *schedule = &request->schedule;
    struct mep_boards *boards = request->queue ? &request->queue->boards : NULL;
    if (boards && !has_turn(request)) {
        struct mep_wait wait = {0};
        if (!driver->waiter)
            return BLOCKED;
        while (!has_turn(request))
            mep_waiter_round(driver->waiter, &wait);
    }
    if (boards && !boards->node && mep_boards_consider(boards, schedule, request->wants_boards))
        return GOES_ON;

    int error = -ENOTSUP;
    if (boards && boards->node) {
        const struct mep_reduction *reduction = step->node.reduction;
        enum stop stop = may_work(driver, step, reduction ? reduction->operation : NULL);
        if (stop != GOES_ON)
            return stop;
        boards->node->mirrored = schedule->mirror ? schedule : NULL;
        error = mep_node_advance(boards->node, &step->node, request->scheduler->endpoint,
                                 driver->waiter);
        boards->node->mirrored = NULL;
        if ((request->awaits_board = error == -EAGAIN)) {
            driver->events += boards->node->pieces_left != MEP_PIECES_PER_TURN;
            return PAUSED;
        }
    }
    mep_schedule_pass(schedule);
    if (error == -ENOTSUP)
        mep_schedule_interrupt(schedule, (struct mep_loop){add_messages, &step->node, 1});
    else if (error)
        request->error = error;
    return GOES_ON;
}

MEP_INLINE enum stop do_step(struct mep_coll_request *request, const struct mep_step *step,
                             struct driver *driver)
{
    struct mep_mirror *mirror = request->schedule.mirror;
    if (step->kind == MEP_STEP_NODE)
        return call_on_node(request, step, driver);
    if (MEP_UNLIKELY(mirror) && !mep_step_load(step, mirror, driver->waiter))
        return PAUSED;
    if (step->kind == MEP_STEP_SEND || step->kind == MEP_STEP_RECEIVE) {
        if (!driver->has_lock)
            mep_endpoint_enter(request->scheduler->endpoint);
        mep_transfer_start(request, step, !driver->waiter && !driver->long_steps);
        if (!driver->has_lock)
            mep_endpoint_leave(request->scheduler->endpoint);
    } else if (step->kind == MEP_STEP_WAIT) {
        if (driver->waiter)
            await_slot(request, step->slot, driver->waiter);
        else if (!is_over(request, step->slot))
            return BLOCKED;
    } else {
        enum stop stop =
            may_work(driver, step, step->kind == MEP_STEP_REDUCE ? step->reduce.operation : NULL);
        if (stop != GOES_ON)
            return stop;
        int error = mep_step_run(step);
        request->error = error ? error : request->error;
        if (MEP_UNLIKELY(mirror))
            mep_mirror_wrote(mirror, mep_step_output(step), request->schedule.writes_once);
    }
    mep_schedule_pass(&request->schedule);
    return GOES_ON;
}

static enum stop advance(struct mep_coll_request *request, struct driver *driver)
{
    for (const struct mep_step *step; (step = mep_schedule_step(&request->schedule));) {
        enum stop stop = do_step(request, step, driver);
        if (stop != GOES_ON)
            return stop;
        driver->events++;
    }
    return ENDED;
}

/* ---- Between the steps, under the lock ---- */

static void make_ready(struct mep_coll_request *request)
{
    request->state = MEP_REQUEST_READY;
    mep_list_append(&request->scheduler->ready, &request->link);
}

void mep_coll_request_wake(struct mep_coll_request *request)
{
    if (request->state == MEP_REQUEST_BLOCKED)
        make_ready(request);
}

static void give_turn(struct mep_coll_request *request)
{
    atomic_store_explicit(&request->has_turn, true, memory_order_release);
    mep_coll_request_wake(request);
}

void mep_coll_request_begin(struct mep_coll_request *request)
{
    struct mep_board_queue *queue = request->queue;
    request->state = MEP_REQUEST_TAKEN;
    request->error = request->message_error = 0;
    mep_schedule_rewind(&request->schedule);
    if (!queue)
        return;
    atomic_store_explicit(&request->has_turn, mep_list_empty(&queue->requests),
                          memory_order_relaxed);
    mep_list_append(&queue->requests, &request->queue_link);
    atomic_store_explicit(&queue->is_busy, true, memory_order_relaxed);
}

static void leave_queue(struct mep_coll_request *request)
{
    struct mep_list *requests = &request->queue->requests;
    if (has_turn(request) && request->queue->boards.node)
        mep_node_account(request->queue->boards.node, request->scheduler->endpoint);
    mep_list_remove(&request->queue_link);
    /* Release, paired with the acquire in mep_team_is_on_boards, for the boards. */
    if (mep_list_empty(requests))
        atomic_store_explicit(&request->queue->is_busy, false, memory_order_release);
    else
        give_turn(MEP_CONTAINER(requests->next, struct mep_coll_request, queue_link));
}

static void set_counted(struct mep_coll_request *request, bool is_counted)
{
    struct mep_scheduler *scheduler = request->scheduler;
    scheduler->count += is_counted - request->is_counted;
    request->is_counted = is_counted;
    if (scheduler->count)
        mep_task_post(scheduler->endpoint, &scheduler->task);
    else
        mep_task_cancel(scheduler->endpoint, &scheduler->task);
}

static int end(struct mep_coll_request *request)
{
    struct mep_endpoint *endpoint = request->scheduler->endpoint;
    int error = request->error = request->error ? request->error : request->message_error;
    if (request->queue)
        leave_queue(request);
    if (request->is_counted)
        set_counted(request, false);
    request->done(request);
    mep_endpoint_wake_waiters(endpoint);
    return error;
}

static bool is_blocked(struct mep_coll_request *request)
{
    const struct mep_step *step = mep_schedule_step(&request->schedule);
    return step->kind == MEP_STEP_WAIT ? !is_over(request, step->slot) : !has_turn(request);
}

static void advance_aside(struct mep_completion *completion);

/* Leaves a request that has stopped to whoever is to go on with it. */
static void hand_on(struct mep_coll_request *request, enum stop stop)
{
    if (stop == ENDED) {
        end(request);
        return;
    }
    if (!request->is_counted)
        set_counted(request, true);
    if (stop == NEEDS_PROGRAM)
        mep_completion_post(request->scheduler->endpoint, &request->completion, advance_aside);
    else if (stop == BLOCKED && is_blocked(request))
        request->state = MEP_REQUEST_BLOCKED;
    else
        make_ready(request);
}

static void advance_aside(struct mep_completion *completion)
{
    struct mep_coll_request *request =
        MEP_CONTAINER(completion, struct mep_coll_request, completion);
    struct mep_endpoint *endpoint = request->scheduler->endpoint;
    enum stop stop = advance(request, &(struct driver){.long_steps = UINT_MAX});
    mep_endpoint_enter(endpoint);
    hand_on(request, stop);
    mep_endpoint_leave(endpoint);
}

/* No packet tells of a post, so whoever is about to sleep asks its writer to ring. */
static bool may_go_on(const struct mep_coll_request *request)
{
    if (!request->awaits_board)
        return true;
    const struct mep_node *node = request->queue->boards.node;
    if (mep_is_background_thread)
        mep_node_ask_for_ring(node, MEP_BELL_BACKGROUND);
    else if (mep_doorbell_is_armed(request->scheduler->endpoint->armed, MEP_BELL_WAITER))
        mep_node_ask_for_ring(node, MEP_BELL_WAITER);
    return mep_node_is_ready(node);
}

static int run_ready(struct mep_task *task)
{
    struct mep_scheduler *scheduler = MEP_CONTAINER(task, struct mep_scheduler, task);
    struct mep_list later;
    mep_list_init(&later);
    int events = 0;
    while (!mep_list_empty(&scheduler->ready)) {
        struct mep_coll_request *request = request_of(scheduler->ready.next);
        mep_list_remove(&request->link);
        request->state = MEP_REQUEST_TAKEN;
        struct driver driver = {.has_lock = true, .long_steps = 1};
        enum stop stop = may_go_on(request) ? advance(request, &driver) : PAUSED;
        events += driver.events + (stop == ENDED || stop == NEEDS_PROGRAM);
        if (stop == PAUSED)
            mep_list_append(&later, &request->link);
        else
            hand_on(request, stop);
    }
    while (!mep_list_empty(&later)) {
        struct mep_coll_request *request = request_of(later.next);
        mep_list_remove(&request->link);
        make_ready(request);
    }
    if (scheduler->count)
        mep_task_post(scheduler->endpoint, task);
    return events;
}

void mep_coll_request_start(struct mep_coll_request *request)
{
    mep_coll_request_begin(request);
    hand_on(request, advance(request, &(struct driver){.has_lock = true}));
}

bool mep_coll_request_take(struct mep_coll_request *request)
{
    if (request->state == MEP_REQUEST_TAKEN)
        return false;
    if (request->state == MEP_REQUEST_READY)
        mep_list_remove(&request->link);
    request->state = MEP_REQUEST_TAKEN;
    set_counted(request, false);
    return true;
}

int mep_coll_request_drive(struct mep_coll_request *request, struct mep_waiter *waiter)
{
    advance(request, &(struct driver){.waiter = waiter});
    mep_endpoint_enter(waiter->endpoint);
    int error = end(request);
    mep_endpoint_leave(waiter->endpoint);
    return error;
}

/* ---- Their memory ---- */

static size_t bytes_of(const struct mep_coll_request *request)
{
    return mep_schedule_bytes(&request->schedule) + mep_transfers_bytes(request);
}

static void destroy(struct mep_coll_request *request)
{
    mep_schedule_destroy(&request->schedule);
    mep_transfers_destroy(request);
    free(request);
}

static struct mep_coll_request *take_idle(struct mep_scheduler *scheduler, struct mep_list *link)
{
    mep_list_remove(link);
    scheduler->idle_count--;
    scheduler->idle_bytes -= bytes_of(request_of(link));
    return request_of(link);
}

struct mep_coll_request *mep_coll_request_new(struct mep_scheduler *scheduler)
{
    if (MEP_LIKELY(scheduler->idle_count))
        return take_idle(scheduler, scheduler->idle.prev);
    struct mep_coll_request *request = mep_alloc_lines(sizeof *request);
    request->scheduler = scheduler;
    return request;
}

void mep_coll_request_free(struct mep_coll_request *request)
{
    struct mep_scheduler *scheduler = request->scheduler;
    mep_schedule_clear(&request->schedule);
    mep_list_append(&scheduler->idle, &request->link);
    scheduler->idle_count++;
    scheduler->idle_bytes += bytes_of(request);
    for (struct mep_list *link = scheduler->idle.next, *next;
         scheduler->idle_count > MOST_IDLE || scheduler->idle_bytes > MOST_IDLE_BYTES;
         link = next) {
        next = link->next;
        destroy(take_idle(scheduler, link));
    }
}

void mep_scheduler_init(struct mep_scheduler *scheduler, struct mep_endpoint *endpoint)
{
    *scheduler = (struct mep_scheduler){.endpoint = endpoint, .task.run = run_ready};
    mep_list_init(&scheduler->ready);
    mep_list_init(&scheduler->idle);
}

void mep_scheduler_stop(struct mep_scheduler *scheduler)
{
    mep_lock_acquire(&scheduler->endpoint->lock);
    mep_task_cancel(scheduler->endpoint, &scheduler->task);
    mep_lock_release(&scheduler->endpoint->lock);
}

void mep_scheduler_destroy(struct mep_scheduler *scheduler)
{
    for (struct mep_list *link = scheduler->idle.next, *next; link != &scheduler->idle;
         link = next) {
        next = link->next;
        destroy(request_of(link));
    }
}
