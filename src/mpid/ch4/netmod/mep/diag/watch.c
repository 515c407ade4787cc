#include "diag/watch.h"

#include "p2p/send.h"
#include <inttypes.h>

enum {
    /* For the alarm to travel, new connections included, and for the launcher to pass on lines. */
    GRACE_S = 2,
    /* A rank tells this many of those after it, and then ever farther ones. The alarm so gets past
     * ranks that are outside MPI, and no rank needs a connection to all. */
    NEAR_RANKS = 16,
    /* Tests that are further apart are no loop. */
    MAX_TEST_GAP_S = 2,
};

static const struct mep_wait_observer observer;
static _Thread_local bool described; /* for the alarm */
/* The thread's present run of tests in vain. */
static _Thread_local struct {
    uint64_t first_ns, last_ns;
    bool described;
} tests;

void mep_watch_start(struct mep_job *job, struct mep_watch *watch, mep_describe_fn *describe,
                     bool on)
{
    *watch = (struct mep_watch){describe, UINT32_MAX};
    job->watch = watch;
    job->alarm = mep_watch_alarm;
    if (on)
        atomic_store(&job->observer, &observer);
}

void mep_watch_alarm(struct mep_job *job, uint32_t origin)
{
    MEP_ASSERT(mep_lock_is_held(&job->endpoints[0]->lock));
    if (!job->watch || origin >= atomic_load(&job->watch->first_origin))
        return;
    atomic_store(&job->watch->first_origin, origin);
    atomic_store(&job->observer, &observer);
    for (uint64_t step = 1; step < job->size; step += step < NEAR_RANKS ? 1 : step) {
        uint32_t peer = (job->rank + step) % job->size;
        mep_send_control(mep_endpoint_conn(job->endpoints[0], peer), MEP_PACKET_ALARM,
                         (struct mep_control){.header.source = (int32_t)origin});
    }
}

/* Returns whether the caller was the first, and so is to end the job. */
static bool raise_alarm(struct mep_job *job)
{
    struct mep_endpoint *endpoint = job->endpoints[0];
    mep_lock_acquire(&endpoint->lock);
    bool first = atomic_load(&job->watch->first_origin) == UINT32_MAX;
    if (first)
        mep_watch_alarm(job, job->rank);
    mep_lock_release(&endpoint->lock);
    return first;
}

/* Ranks that ran out of time together leave the last word to the lowest, unless it fails to. */
static _Noreturn void end_job(struct mep_job *job, uint64_t since)
{
    struct mep_wait wait = {0};
    for (;;) {
        uint64_t grace_s =
            atomic_load(&job->watch->first_origin) == job->rank ? GRACE_S : 2 * GRACE_S;
        if (mep_now_ns() - since > grace_s * MEP_SECOND_NS)
            mep_die("a call has waited longer than %s=%" PRId64 " allows, so the job ends; "
                    "a rank with no line above is outside MPI or cannot be reached",
                    mep_setting_origin(&mep_settings, "MEP_TIMEOUT"), mep_settings.timeout_s);
        mep_wait_round(job, &wait, mep_endpoint_bit(0), 0);
    }
}

/* If the endpoint went to another thread and came back during one wait, two calls overlapped. */
static void count_overlap(const struct mep_wait *wait, struct mep_endpoint *endpoint)
{
    static _Thread_local uint64_t began_ns;
    static _Thread_local unsigned seen;
    unsigned handovers = atomic_load_explicit(&endpoint->handovers, memory_order_relaxed);
    if (began_ns != wait->began_ns) {
        began_ns = wait->began_ns;
        seen = handovers;
    } else if (handovers - seen >= 2) {
        atomic_store_explicit(&endpoint->overlapped, true, memory_order_relaxed);
    }
}

static bool is_late(uint64_t waited_ns)
{
    return mep_settings.timeout_s > 0 &&
           waited_ns / MEP_SECOND_NS >= (uint64_t)mep_settings.timeout_s;
}

static bool is_alarmed(const struct mep_job *job)
{
    return atomic_load(&job->watch->first_origin) != UINT32_MAX;
}

static void look(struct mep_job *job, const struct mep_wait *wait, uint64_t endpoints, uint64_t now)
{
    if (endpoints && !(endpoints & (endpoints - 1)))
        count_overlap(wait, job->endpoints[__builtin_ctzll(endpoints)]);

    tests.last_ns = 0;
    bool late = is_late(now - wait->began_ns);
    if (described || (!late && !is_alarmed(job)))
        return;
    described = true;
    job->watch->describe(wait, endpoints, now - wait->began_ns);
    if (late && raise_alarm(job))
        end_job(job, now);
}

/* A thread that tests in vain for the whole limit says so, but raises no alarm: it may work between
 * its tests, or test only to keep messages moving for other threads. */
static void test(struct mep_job *job, uint64_t endpoints, uint64_t now, bool in_vain)
{
    if (!is_alarmed(job) && (!in_vain || now - tests.last_ns > MAX_TEST_GAP_S * MEP_SECOND_NS)) {
        tests.first_ns = now;
        tests.described = false;
    }
    tests.last_ns = now;
    if (described || tests.described)
        return;
    if (is_alarmed(job))
        described = job->watch->describe(NULL, endpoints, 0);
    else if (is_late(now - tests.first_ns))
        tests.described = job->watch->describe(NULL, endpoints, now - tests.first_ns);
}

static const struct mep_wait_observer observer = {look, test};
