#include "engine/wait.h"

#include "engine/completion.h"
#include "engine/help.h"
#include "util/stall.h"
#include <sched.h>

enum {
    /* A round of this many polls ends with a look at the clock and at the links that take a
     * system call. */
    POLLS_PER_LOOK = 16,
    TESTS_PER_LOOK = 8,
    FIRST_HELP_NS = 4000,
    HELP_INTERVAL_NS = 20000,
    /* How long a thread that seems to have its CPU to itself polls between two yields. */
    SPIN_NS = 30000,
    /* A yield that takes longer than this has let another thread run. */
    CROWDED_YIELD_NS = 2500,
    /* Threads that only poll and yield may all be quicker than that, for some turns. */
    CROWDED_TURNS = 16,
    TURNS_PER_ROUND = 8,
    /* And one that takes this long has given a whole time slice to a thread that computes. The
     * scheduler lets a sleeper back in sooner, so some naps then stand in for yields. */
    LOST_SLICE_NS = 1000000,
    MIN_NAPS = 4,
    MAX_NAPS = 4096,
    /* Waking takes tens of microseconds, so a thread that has a CPU to itself outwaits the usual
     * imbalances. */
    AWAKE_NS = 40000000,
    /* An interrupt makes one yield slow. After this many in a row the thread is in others' way. */
    FUTILE_YIELDS = 3,
    CROWDED_AWAKE_NS = 2000000,
    /* A sleep ends after this fraction of the time waited so far. That bounds the delay of whatever
     * rings no doorbell. */
    SLEEP_DIVISOR = 16,
    MIN_SLEEP_NS = 500000,
    /* A timer that is due before the kernel's next tick has to be set in the hardware, which costs
     * as much as the rest of the sleep. */
    MIN_RUNG_SLEEP_NS = 5000000,
    MAX_SLEEP_NS = 16000000,
    /* The same, for work that is known to need polling. */
    MAX_NAP_NS = 500000,
    /* And for tasks, which after so long are waiting for a peer. */
    MAX_TASK_NAP_NS = 2000000,
};

static _Thread_local unsigned crowded; /* for this many more yields */
/* Of the endpoints that were polled last: one was another thread's, or must not be slept on. */
static _Thread_local bool shut_out, needs_polling;
static _Thread_local unsigned naps_left, naps_due;

void mep_wait_run_held(struct mep_job *job)
{
    for (uint64_t set = mep_holding_endpoints; set; set &= set - 1) {
        struct mep_endpoint *endpoint = job->endpoints[__builtin_ctzll(set)];
        if (endpoint && mep_count_of(&endpoint->task_count)) {
            mep_endpoint_enter(endpoint);
            if (mep_tasks_run(endpoint))
                mep_endpoint_wake_waiters(endpoint);
            mep_endpoint_leave(endpoint);
        }
    }
    mep_holding_endpoints = 0;
}

MEP_INLINE int poll_set(struct mep_job *job, uint64_t endpoints, bool thorough)
{
    int events = 0;
    mep_wait_skipped(job);
    if (thorough)
        shut_out = needs_polling = false;
    for (; endpoints; endpoints &= endpoints - 1) {
        struct mep_endpoint *endpoint = job->endpoints[__builtin_ctzll(endpoints)];
        if (mep_endpoint_try(endpoint)) {
            mep_count_add(&endpoint->visits, 1);
            events += mep_endpoint_poll(endpoint, thorough);
            if (thorough && endpoint->needs_polling)
                needs_polling = true;
            mep_endpoint_leave(endpoint);
        } else {
            shut_out = true;
        }
        events += mep_completions_run(endpoint);
    }
    return events;
}

static void yield(struct mep_wait *wait, uint64_t now)
{
    if (naps_left) {
        naps_left--;
        nanosleep(&(struct timespec){0, 1}, NULL);
        return;
    }
    sched_yield();
    wait->yielded_ns = mep_now_ns();
    uint64_t away_ns = wait->yielded_ns - now;
    wait->futile_yields = away_ns > CROWDED_YIELD_NS ? wait->futile_yields + 1 : 0;
    crowded = away_ns > CROWDED_YIELD_NS ? CROWDED_TURNS : crowded - (crowded > 0);
    /* With no such thread a slice is lost now and then too, but not twice in a few yields. */
    if (away_ns <= LOST_SLICE_NS)
        naps_due /= 2;
    else if (naps_due)
        naps_left = naps_due = mep_min(8 * naps_due, MAX_NAPS);
    else
        naps_due = MIN_NAPS;
}

/* The caller checks its condition once more before the sleep. */
static void arm(struct mep_job *job, struct mep_wait *wait, uint64_t endpoints)
{
    wait->rings = mep_doorbell_rings(job->doorbell);
    for (; endpoints; endpoints &= endpoints - 1)
        mep_doorbell_arm(job->doorbell, __builtin_ctzll(endpoints), MEP_BELL_WAITER);
    if (wait->wants_ring)
        atomic_fetch_or(wait->wants_ring, MEP_BELL_WAITER);
    wait->armed = true;
}

/* Whether all that can concern a wait rings the doorbell, and needs no relay for it. */
static bool is_rung(const struct mep_job *job, const struct mep_wait *wait)
{
    const struct mep_endpoint *only = job->endpoints[0];
    return wait->op && job->endpoint_count == 1 && !only->has_network &&
           !mep_count_of(&only->task_count);
}

static void sleep_until_rung(struct mep_job *job, struct mep_wait *wait, uint64_t endpoints,
                             uint64_t now)
{
    uint64_t ns = (now - wait->idle_since_ns) / SLEEP_DIVISOR;
    uint64_t least_ns = is_rung(job, wait) ? MIN_RUNG_SLEEP_NS : MIN_SLEEP_NS;
    uint64_t deadline_ns = now + (ns < least_ns ? least_ns : mep_min(ns, MAX_SLEEP_NS));
    for (uint64_t set = endpoints; set; set &= set - 1) {
        struct mep_endpoint *endpoint = job->endpoints[__builtin_ctzll(set)];
        enum mep_work work = mep_endpoint_peek_links(endpoint, true, true);
        if (work == MEP_WORK_WAITING || (work == MEP_WORK_UNKNOWN && needs_polling)) {
            yield(wait, now);
            return;
        }
        if (work == MEP_WORK_UNKNOWN)
            deadline_ns = mep_min(deadline_ns, now + mep_min(ns, MAX_NAP_NS));
        else if (mep_count_of(&endpoint->task_count))
            deadline_ns = mep_min(deadline_ns, now + mep_min(ns, MAX_TASK_NAP_NS));
        deadline_ns = mep_min(deadline_ns, mep_endpoint_deadline(endpoint));
    }
    wait->armed = false;
    /* A provider may be serving a peer, and report nothing. */
    if (mep_doorbell_sleep(job->doorbell, wait->rings, endpoints, deadline_ns) && needs_polling)
        wait->idle_since_ns = 0;
}

static uint64_t awake_ns(const struct mep_job *job, const struct mep_wait *wait)
{
    if (mep_settings.wait == MEP_WAIT_SLEEP || naps_left)
        return SPIN_NS;
    if (wait->futile_yields < FUTILE_YIELDS)
        return AWAKE_NS;
    return is_rung(job, wait) ? 0 : CROWDED_AWAKE_NS;
}

static void rest(struct mep_job *job, struct mep_wait *wait, uint64_t endpoints, uint64_t now)
{
    if (now - wait->idle_since_ns <= awake_ns(job, wait)) {
        if (((crowded || shut_out) && !naps_left) || now - wait->yielded_ns > SPIN_NS)
            yield(wait, now);
    } else if (!wait->armed) {
        arm(job, wait, endpoints);
    } else {
        naps_left -= naps_left > 0;
        sleep_until_rung(job, wait, endpoints, now);
    }
}

/* Returns whether help was of use. */
static bool help_if_due(struct mep_job *job, struct mep_wait *wait, uint64_t endpoints,
                        uint64_t now)
{
    uint64_t candidates = wait->helping;
    if (!wait->next_help_ns) {
        wait->began_ns = now;
        wait->next_help_ns = now + FIRST_HELP_NS;
    } else if (now >= wait->next_help_ns) {
        wait->next_help_ns = now + HELP_INTERVAL_NS;
        wait->helping = 0;
        candidates = ~endpoints;
    }
    uint64_t helped = candidates ? mep_help_endpoints(job, candidates, now) : 0;
    wait->helping |= helped;
    return helped != 0;
}

static const struct mep_wait_observer *observer_of(const struct mep_job *job)
{
    return atomic_load_explicit(&job->observer, memory_order_relaxed);
}

static __attribute__((noinline)) void look(struct mep_job *job, struct mep_wait *wait,
                                           uint64_t endpoints, int events)
{
    events += poll_set(job, endpoints, true);
    uint64_t now = mep_now_ns();
    mep_stall_report(wait->looked_ns, now);
    wait->looked_ns = now;
    bool helped = help_if_due(job, wait, endpoints, now);
    if (MEP_UNLIKELY(observer_of(job)))
        observer_of(job)->look(job, wait, endpoints, now);
    if (helped || events) {
        wait->idle_since_ns = 0;
        return;
    }
    if (!wait->idle_since_ns) {
        wait->idle_since_ns = wait->yielded_ns = now;
        wait->futile_yields = 0;
    }
    /* What arrives during a sleep must not wait for a whole round of polls. */
    if (now - wait->idle_since_ns > SPIN_NS)
        wait->polls = POLLS_PER_LOOK - 1;
    if (mep_settings.wait != MEP_WAIT_SPIN)
        rest(job, wait, endpoints, now);
}

void mep_wait_round(struct mep_job *job, struct mep_wait *wait, uint64_t endpoints, int events)
{
    if (MEP_UNLIKELY(++wait->polls % POLLS_PER_LOOK == 0 || crowded))
        look(job, wait, endpoints, events);
    else if (events + poll_set(job, endpoints, false))
        wait->idle_since_ns = 0;
}

bool mep_wait_give_way(void)
{
    /* Some turns go to whole rounds, which make progress and time their yields. All do if a yield
     * has lately lost a time slice. */
    static _Thread_local unsigned turns;
    if (!crowded || naps_due || ++turns % TURNS_PER_ROUND == 0)
        return false;
    sched_yield();
    return true;
}

void mep_wait_test(struct mep_job *job, uint64_t endpoints)
{
    static _Thread_local struct mep_wait loop;
    int events = poll_set(job, endpoints, true);
    loop.polls = events ? 0 : loop.polls + 1;
    /* With nobody to help, the clock only tells when to yield, and costs as much as the poll. */
    if (job->endpoint_count == 1 && !crowded && !observer_of(job) &&
        loop.polls % TESTS_PER_LOOK != TESTS_PER_LOOK - 1)
        return;
    uint64_t now = mep_now_ns();
    bool due = now >= loop.next_help_ns;
    if (help_if_due(job, &loop, endpoints, now))
        loop.polls = 0;
    if (MEP_UNLIKELY(observer_of(job)))
        observer_of(job)->test(job, endpoints, now, !events);

    /* Only a tight loop yields: a program that tests between pieces of work keeps its CPU. */
    if (loop.polls >= POLLS_PER_LOOK && (due || (crowded && !naps_left)) &&
        mep_settings.wait != MEP_WAIT_SPIN) {
        yield(&loop, now);
        mep_stall_end(now);
    }
    if (due)
        loop.polls = 0;
}

bool mep_wait_drain(struct mep_job *job, struct mep_wait *wait)
{
    look(job, wait, UINT64_MAX >> (MEP_MAX_ENDPOINTS - job->endpoint_count), 0);
    bool busy = false;
    for (unsigned i = 0; i < job->endpoint_count; i++) {
        struct mep_endpoint *endpoint = job->endpoints[i];
        mep_endpoint_enter(endpoint);
        busy |= endpoint->fetches || endpoint->dynamic_dues || endpoint->handshakes ||
                mep_count_of(&endpoint->task_count);
        mep_endpoint_leave(endpoint);
        busy |= mep_completions_run(endpoint) != 0;
    }
    return busy;
}
