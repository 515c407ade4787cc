#include "engine/help.h"

#include "engine/wait.h"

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

static bool needs_help(struct mep_endpoint *endpoint, uint64_t now)
{
    if (mep_lock_is_mine(&endpoint->lock))
        return mep_endpoint_peek(endpoint) != MEP_WORK_NONE;
    uint64_t neglect = neglected_ns(endpoint, now);
    return neglect && mep_endpoint_peek(endpoint) >=
                          (neglect < LONG_NEGLECT_NS ? MEP_WORK_WAITING : MEP_WORK_UNKNOWN);
}

uint64_t mep_help_endpoints(uint64_t candidates, uint64_t now)
{
    uint64_t helped = 0;
    for (unsigned i = 0; i < mep_job.endpoint_count; i++) {
        struct mep_endpoint *endpoint = mep_job.endpoints[i];
        if (!(candidates & mep_endpoint_bit(i)) || !needs_help(endpoint, now))
            continue;
        if (!mep_lock_enter_owned(&endpoint->lock) && !mep_lock_try(&endpoint->lock))
            continue;
        if (mep_endpoint_poll(endpoint, true))
            helped |= mep_endpoint_bit(i);
        mep_endpoint_leave(endpoint);
    }
    return helped;
}
