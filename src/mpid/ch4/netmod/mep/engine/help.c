#include "engine/help.h"

#include "engine/completion.h"

enum {
    /* How long an endpoint must go unvisited before a thread other than its user takes its lock:
     * if it is known to have work, and if only a poll can tell. */
    NEGLECT_NS = 100000,
    LONG_NEGLECT_NS = 500000,
};

/* How long the endpoint has gone without a visit, roughly. All helpers together read its user's
 * counter only once per NEGLECT_NS, since each read costs the user a cache miss. */
static uint64_t neglected_ns(struct mep_endpoint *endpoint, uint64_t now)
{
    uint64_t seen = atomic_load_explicit(&endpoint->seen_ns, memory_order_relaxed);
    if (now < seen + NEGLECT_NS)
        return 0;
    unsigned visits = atomic_load_explicit(&endpoint->visits, memory_order_relaxed);
    if (visits == atomic_load_explicit(&endpoint->seen_visits, memory_order_relaxed))
        return now - seen;
    atomic_store_explicit(&endpoint->seen_visits, visits, memory_order_relaxed);
    atomic_store_explicit(&endpoint->seen_ns, now, memory_order_relaxed);
    return 0;
}

static bool help(struct mep_endpoint *endpoint, uint64_t now)
{
    uint64_t neglect =
        mep_lock_is_mine(&endpoint->lock) ? LONG_NEGLECT_NS : neglected_ns(endpoint, now);
    if (!neglect)
        return false;
    enum mep_work enough = neglect < LONG_NEGLECT_NS ? MEP_WORK_WAITING : MEP_WORK_UNKNOWN;
    int events = 0;
    if (mep_endpoint_peek(endpoint) >= enough &&
        (mep_lock_enter_owned(&endpoint->lock) || mep_lock_try(&endpoint->lock))) {
        events = mep_endpoint_poll(endpoint, true);
        mep_endpoint_leave(endpoint);
    }
    return events + mep_completions_run(endpoint) != 0;
}

uint64_t mep_help_endpoints(struct mep_job *job, uint64_t candidates, uint64_t now)
{
    uint64_t helped = 0;
    for (unsigned i = 0; i < job->endpoint_count; i++) {
        struct mep_endpoint *endpoint = job->endpoints[i];
        if (candidates & mep_endpoint_bit(i) && help(endpoint, now))
            helped |= mep_endpoint_bit(i);
    }
    return helped;
}
