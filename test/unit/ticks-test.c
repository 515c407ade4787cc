/* The background thread's ticks, on a clock that the test sets. */
#include "engine/ticks.h"
#include "harness.h"
#include "util/system.h"

#define START_NS (1000 * (uint64_t)MEP_SECOND_NS)

static struct mep_ticks ticks;
static uint64_t now = START_NS;

static uint64_t look_when_due(void)
{
    mep_ticks_advance(&ticks, now += ticks.tick_ns, false);
    return ticks.tick_ns;
}

static void futile_looks_grow_rare(void)
{
    mep_ticks_advance(&ticks, now, true);
    CHECK_EQ(ticks.tick_ns, MEP_FAST_TICK_NS);
    unsigned looks = 0;
    for (uint64_t last_ns = 0; now < START_NS + MEP_SECOND_NS; looks++) {
        uint64_t tick_ns = look_when_due();
        CHECK(tick_ns <= MEP_LONGEST_TICK_NS && ticks.fast_ns <= MEP_SLOW_TICK_NS);
        CHECK(tick_ns <= MEP_SLOW_TICK_NS || last_ns <= MEP_SLOW_TICK_NS);
        last_ns = tick_ns;
    }
    CHECK(looks < 150);
}

static void service_or_a_long_sleep_makes_them_frequent(void)
{
    futile_looks_grow_rare();
    mep_ticks_note_service(&ticks, now);
    mep_ticks_advance(&ticks, now, true);
    CHECK_EQ(ticks.tick_ns, MEP_FAST_TICK_NS);

    while (look_when_due() < MEP_LONGEST_TICK_NS)
        continue;
    mep_ticks_advance(&ticks, now += MEP_LINGER_NS + 1, true);
    CHECK_EQ(ticks.tick_ns, MEP_FAST_TICK_NS);
}

static void compute(unsigned thread)
{
    (void)thread;
    while (mep_clock_ns(CLOCK_THREAD_CPUTIME_ID) < MEP_LINGER_NS)
        continue;
}

static void only_other_threads_make_cpus_busy(void)
{
    mep_ticks_advance(&ticks, now, true);
    run_in_threads((unsigned)mep_cpu_count(), compute);
    mep_ticks_advance(&ticks, now += MEP_LINGER_NS, true);
    CHECK(ticks.cpus_are_busy);
    CHECK_EQ(ticks.tick_ns, MEP_SLOW_TICK_NS);

    compute(0);
    mep_ticks_advance(&ticks, now += MEP_LINGER_NS / 2, true);
    CHECK(!ticks.cpus_are_busy);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(futile_looks_grow_rare),
                                      CASE(service_or_a_long_sleep_makes_them_frequent),
                                      CASE(only_other_threads_make_cpus_busy)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
