#include "engine/wait.h"

#include "diag/watch.h"
#include "engine/batch.h"
#include "engine/help.h"
#include "util/stall.h"
#include <sched.h>

enum {
    /* A round of this many polls ends with a look at the clock and at the costly links. */
    POLLS_PER_LOOK = 16,
    FIRST_HELP_NS = 4000,
    HELP_INTERVAL_NS = 20000,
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
    YIELD_NS = 5000000,
    /* A sleep is this fraction of the time waited so far, which bounds the delay that it adds. */
    SLEEP_DIVISOR = 16,
    MAX_SLEEP_NS = 500000,
};

static _Thread_local unsigned crowded; /* for this many more yields */
static _Thread_local bool pumping;     /* an endpoint that was polled last must not be slept on */
static _Thread_local unsigned naps_left, naps_due;

static int poll_set(uint64_t endpoints, bool thorough)
{
    int events = 0;
    mep_batch_end();
    pumping = false;
    for (; endpoints; endpoints &= endpoints - 1) {
        struct mep_endpoint *endpoint = mep_job.endpoints[__builtin_ctzll(endpoints)];
        if (mep_endpoint_try(endpoint)) {
            unsigned visits = atomic_load_explicit(&endpoint->visits, memory_order_relaxed);
            atomic_store_explicit(&endpoint->visits, visits + 1, memory_order_relaxed);
            events += mep_endpoint_poll(endpoint, thorough);
            pumping |= endpoint->pumping != 0;
            mep_endpoint_leave(endpoint);
        }
    }
    return events;
}

static void nap(uint64_t ns)
{
    nanosleep(&(struct timespec){0, (long)ns}, NULL);
}

static void yield(uint64_t now)
{
    if (naps_left) {
        naps_left--;
        nap(1);
        return;
    }
    sched_yield();
    uint64_t away_ns = mep_now_ns() - now;
    crowded = away_ns > CROWDED_YIELD_NS ? CROWDED_TURNS : crowded - (crowded > 0);
    /* With no such thread a slice is lost now and then too, but not twice in a few yields. */
    if (away_ns <= LOST_SLICE_NS)
        naps_due /= 2;
    else if (naps_due)
        naps_left = naps_due = mep_min(8 * naps_due, MAX_NAPS);
    else
        naps_due = MIN_NAPS;
}

static void rest(uint64_t idle_ns, uint64_t now)
{
    if (mep_settings.wait == MEP_WAIT_SPIN)
        return;
    if (!pumping && idle_ns > (mep_settings.wait == MEP_WAIT_SLEEP ? SPIN_NS : YIELD_NS))
        nap(mep_min(idle_ns / SLEEP_DIVISOR, MAX_SLEEP_NS));
    else if ((crowded && !naps_left) || idle_ns > SPIN_NS)
        yield(now);
}

/* Returns whether help was of use. */
static bool help_if_due(struct mep_wait *wait, uint64_t endpoints, uint64_t now)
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
    uint64_t helped = candidates ? mep_help_endpoints(candidates, now) : 0;
    wait->helping |= helped;
    return helped != 0;
}

void mep_wait_round(struct mep_wait *wait, uint64_t endpoints, int events)
{
    bool look = ++wait->polls % POLLS_PER_LOOK == 0 || crowded;
    events += poll_set(endpoints, look);
    if (events)
        wait->idle_since_ns = 0;
    if (MEP_LIKELY(!look))
        return;

    uint64_t now = mep_now_ns();
    mep_stall_report(wait->looked_ns, now);
    wait->looked_ns = now;
    bool helped = help_if_due(wait, endpoints, now);
    if (mep_watch_is_on())
        mep_watch_look(wait, endpoints, now);
    if (helped || events) {
        wait->idle_since_ns = 0;
        return;
    }
    if (!wait->idle_since_ns)
        wait->idle_since_ns = now;
    rest(now - wait->idle_since_ns, now);
    /* What arrived during a sleep must not wait for a whole round of polls. */
    if (now - wait->idle_since_ns > SPIN_NS)
        wait->polls = POLLS_PER_LOOK - 1;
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

void mep_wait_test(uint64_t endpoints)
{
    static _Thread_local struct mep_wait loop;
    int events = poll_set(endpoints, true);
    loop.polls = events ? 0 : loop.polls + 1;
    uint64_t now = mep_now_ns();
    bool due = now >= loop.next_help_ns;
    if (help_if_due(&loop, endpoints, now))
        loop.polls = 0;
    if (mep_watch_is_on())
        mep_watch_test(endpoints, now, !events);

    /* Only a tight loop yields: a program that tests between pieces of work keeps its CPU. */
    if (loop.polls >= POLLS_PER_LOOK && (due || (crowded && !naps_left)) &&
        mep_settings.wait != MEP_WAIT_SPIN) {
        yield(now);
        mep_stall_end(now);
    }
    if (due)
        loop.polls = 0;
}

bool mep_wait_drain(struct mep_wait *wait)
{
    bool busy = false;
    int events = 0;
    for (unsigned i = 0; i < mep_job.endpoint_count; i++) {
        struct mep_endpoint *endpoint = mep_job.endpoints[i];
        mep_endpoint_enter(endpoint);
        events += mep_endpoint_poll(endpoint, true);
        busy |= endpoint->fetches || endpoint->inquiries_to_guests || mep_batch_is_held(endpoint) ||
                !mep_list_empty(&endpoint->backlog);
        mep_endpoint_leave(endpoint);
    }
    wait->polls = POLLS_PER_LOOK - 1;
    mep_wait_round(wait, 0, events);
    return busy;
}
