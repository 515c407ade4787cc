/* The chooser finds the faster method on simulated machines. */
#include "harness.h"
#include "transport/shm/chooser.h"

enum { MIB = 1 << 20 };

static struct mep_chooser chooser;
static uint64_t streaming_ns; /* 0 on a machine where that is slow */
static unsigned streamed;

/* Returns how many of the messages went by CMA. */
static unsigned transfer(unsigned messages, size_t bytes, uint64_t pipeline_ns, uint64_t direct_ns)
{
    unsigned direct = 0;
    while (messages--) {
        enum mep_method method = mep_chooser_pick(&chooser, bytes);
        direct += method == MEP_METHOD_DIRECT;
        uint64_t costs[] = {pipeline_ns, direct_ns, streaming_ns ? streaming_ns : 2 * pipeline_ns};
        streamed += method == MEP_METHOD_NON_TEMPORAL;
        mep_chooser_learn(&chooser, bytes, method, costs[method]);
    }
    return direct;
}

static void short_messages_take_the_pipeline(void)
{
    CHECK_EQ(transfer(1000, (1 << MEP_FIRST_CLASS_BITS) - 1, 9000, 1), 0);
}

static void each_size_finds_its_own_winner(void)
{
    transfer(20, MIB / 16, 4000, 5000);
    transfer(20, MIB, 140000, 50000);
    CHECK(transfer(1000, MIB / 16, 4000, 5000) <= 20);
    CHECK(transfer(1000, MIB, 140000, 50000) >= 980);
}

static void streaming_wins_between_distant_cores(void)
{
    transfer(20, MIB, 80000, 130000);
    streaming_ns = 140000;
    transfer(600, MIB, 250000, 270000);
    streamed = 0;
    transfer(1000, MIB, 250000, 270000);
    CHECK(streamed >= 980);
}

static void sizes_past_the_last_class_share_it(void)
{
    transfer(20, (size_t)512 * MIB, 200000000, 100000000);
    CHECK_EQ(mep_chooser_pick(&chooser, SIZE_MAX), MEP_METHOD_DIRECT);
}

static void one_preemption_changes_nothing(void)
{
    transfer(30, MIB, 70000, 50000);
    CHECK_EQ(transfer(1, MIB, 70000, 50000000), 1);
    CHECK_EQ(transfer(10, MIB, 70000, 50000), 10);
}

static void winner_that_turns_slow_is_dropped(void)
{
    transfer(30, MIB, 50000, 100000);
    CHECK(transfer(30, MIB, 400000, 100000) >= 20);
}

static void loser_that_turns_fast_is_found(void)
{
    transfer(30, MIB, 140000, 90000);
    transfer(300, MIB, 45000, 90000);
    CHECK(transfer(1000, MIB, 45000, 90000) <= 20);
}

static void noise_does_not_hide_the_winner(void)
{
    struct random random = random_stream(0);
    unsigned direct = 0;
    for (int i = 0; i < 10000; i++) {
        uint64_t noise = random_below(&random, random_below(&random, 50) ? 10000 : 1000000);
        direct += transfer(1, MIB, 100000 + noise, 50000 + noise);
    }
    CHECK(direct >= 9500);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(short_messages_take_the_pipeline),   CASE(each_size_finds_its_own_winner),
        CASE(sizes_past_the_last_class_share_it), CASE(one_preemption_changes_nothing),
        CASE(winner_that_turns_slow_is_dropped),  CASE(loser_that_turns_fast_is_found),
        CASE(noise_does_not_hide_the_winner),     CASE(streaming_wins_between_distant_cores),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
