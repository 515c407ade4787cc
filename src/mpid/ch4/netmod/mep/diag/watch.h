/* The watch over long waits, for MEP_TIMEOUT and MEP_REPORT. Any thread may call these.
 *
 * A thread whose wait passes the limit raises an alarm, which spreads to the other ranks. Every
 * thread that waits then says for what, and a moment later the job ends. */
#ifndef MEP_DIAG_WATCH_H
#define MEP_DIAG_WATCH_H

#include "engine/wait.h"

/* Says what the calling thread waits for, and holds no lock. `wait` is NULL if it only tests, and
 * `waited_ns` is then 0 if an alarm is the occasion. Returns false if it had nothing to say. */
typedef bool mep_describe_fn(const struct mep_wait *wait, uint64_t endpoints, uint64_t waited_ns);

struct mep_watch {
    mep_describe_fn *describe;
    /* The lowest rank known to have raised the alarm. The lock of endpoint 0 guards changes. */
    _Atomic uint32_t first_origin;
};

/* The watch is on from the start if `on`, else after an alarm. `watch`
 * lasts as long as the job. */
void mep_watch_start(struct mep_job *job, struct mep_watch *watch, mep_describe_fn *describe,
                     bool on);

static inline bool mep_watch_is_on(const struct mep_job *job)
{
    return MEP_UNLIKELY(atomic_load_explicit(&job->observer, memory_order_relaxed));
}

/* A wait of rank `origin` has passed its limit. The caller holds the lock of endpoint 0. */
void mep_watch_alarm(struct mep_job *job, uint32_t origin);

#endif
