/* Stalls: waits and long copies, which make a call that is short as a rule take long for once.
 *
 * The profile times only a sample of short calls, and hears of these in addition. Any thread may
 * report one. */
#ifndef MEP_STALL_H
#define MEP_STALL_H

#include "util/system.h"
#include <stdatomic.h>

/* A call with this much data is always timed, and a copy of it is a stall. */
enum { MEP_STALL_BYTES = 64 << 10 };

typedef void mep_stall_fn(uint64_t from_ns, uint64_t to_ns);

/* NULL unless the job is profiled. */
extern mep_stall_fn *_Atomic mep_stall_observer;

/* The time, or 0 if nobody would hear of it. */
static inline uint64_t mep_stall_now(void)
{
    return atomic_load_explicit(&mep_stall_observer, memory_order_relaxed) ? mep_now_ns() : 0;
}

/* A time of 0 means that there is nothing to report. */
static inline void mep_stall_report(uint64_t from_ns, uint64_t to_ns)
{
    mep_stall_fn *observer = atomic_load_explicit(&mep_stall_observer, memory_order_relaxed);
    if (observer && from_ns && to_ns)
        observer(from_ns, to_ns);
}

static inline uint64_t mep_stall_begin_copy(size_t bytes)
{
    return bytes >= MEP_STALL_BYTES ? mep_stall_now() : 0;
}

static inline void mep_stall_end(uint64_t from_ns)
{
    if (from_ns)
        mep_stall_report(from_ns, mep_stall_now());
}

#endif
