#include "engine/ticks.h"

#include "util/system.h"

enum {
    /* The parts of the futile time that a fast tick lasts, and every second slow one. */
    FAST_DIVISOR = 16,
    SLOW_DIVISOR = 4,
    /* The kernel adds up the time of a running thread only every few milliseconds. */
    SAMPLE_NS = 16000000,
};

static void sample_cpus(struct mep_ticks *ticks, uint64_t now)
{
    uint64_t own_ns = mep_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cpu_ns = mep_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns;
    double busy =
        (double)(int64_t)(cpu_ns - ticks->sampled_cpu_ns) / (double)(now - ticks->sampled_ns);
    ticks->cpus_are_busy = busy > mep_cpu_count() - 0.5;
    ticks->sampled_ns = now;
    ticks->sampled_cpu_ns = cpu_ns;
}

void mep_ticks_advance(struct mep_ticks *ticks, uint64_t now, bool called)
{
    if (now - ticks->sampled_ns > SAMPLE_NS)
        sample_cpus(ticks, now);
    if (now - ticks->looked_ns > MEP_LINGER_NS)
        ticks->futile_since_ns = now;
    ticks->looked_ns = now;

    uint64_t futile_ns = now - ticks->futile_since_ns;
    ticks->fast_ns = mep_min(MEP_FAST_TICK_NS + futile_ns / FAST_DIVISOR, MEP_SLOW_TICK_NS);
    /* Only a short tick can show that a user has stayed away for a short time. */
    if (called)
        ticks->tick_ns = ticks->cpus_are_busy ? MEP_SLOW_TICK_NS : ticks->fast_ns;
    else if (ticks->tick_ns != MEP_SLOW_TICK_NS)
        ticks->tick_ns = mep_min(2 * ticks->tick_ns, MEP_SLOW_TICK_NS);
    else
        ticks->tick_ns = mep_min(MEP_SLOW_TICK_NS + futile_ns / SLOW_DIVISOR, MEP_LONGEST_TICK_NS);
}
