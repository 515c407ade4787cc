/* The chooser finds the faster method on simulated machines, and the gauge their distance. */
#include "harness.h"
#include "transport/shm/chooser.h"
#include "transport/shm/gauge.h"

enum { MIB = 1 << 20 };

static struct mep_chooser chooser;
static bool is_far;

/* Returns how many of the messages went by CMA. */
static unsigned transfer(unsigned messages, size_t bytes, uint64_t pipeline_ns, uint64_t direct_ns)
{
    unsigned direct = 0;
    while (messages--) {
        enum mep_method method = mep_chooser_pick(&chooser, bytes, is_far);
        direct += method == MEP_METHOD_DIRECT;
        uint64_t costs[] = {pipeline_ns, direct_ns};
        mep_chooser_learn(&chooser, bytes, is_far, method, costs[method]);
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

static void each_distance_keeps_its_own_winner(void)
{
    for (int move = 0; move < 6; move++) {
        is_far = move % 2;
        unsigned direct = transfer(100, MIB, is_far ? 200000 : 30000, 90000);
        CHECK(is_far ? direct >= 90 : direct <= 10);
    }
}

/* A pipeline is the faster only if the other rank does not keep its sender busy with CMA. */
static void ranks_of_an_exchange_leave_a_bad_choice_together(void)
{
    static struct mep_chooser choosers[2];
    unsigned direct = 0;
    for (int round = 0; round < 4000; round++) {
        enum mep_method methods[2];
        for (int rank = 0; rank < 2; rank++)
            methods[rank] = mep_chooser_pick(&choosers[rank], MIB, false);
        for (int rank = 0; rank < 2; rank++) {
            bool is_slow = round < 500 || methods[!rank] == MEP_METHOD_DIRECT;
            uint64_t costs[] = {is_slow ? 130000 + 30000 * rank : 60000, 100000};
            mep_chooser_learn(&choosers[rank], MIB, false, methods[rank], costs[methods[rank]]);
            direct += round >= 2000 && methods[rank] == MEP_METHOD_DIRECT;
        }
    }
    CHECK(direct < 100);
}

static void trials_of_a_slow_loser_cost_little(void)
{
    transfer(2000, MIB, 30000, 120000);
    unsigned trials = transfer(20000, MIB, 30000, 120000);
    CHECK(trials > 0 && trials * (120000 - 30000) < 20000 * 30000 / 200);
}

static void sizes_past_the_last_class_share_it(void)
{
    transfer(20, (size_t)512 * MIB, 200000000, 100000000);
    CHECK_EQ(mep_chooser_pick(&chooser, SIZE_MAX, is_far), MEP_METHOD_DIRECT);
}

static void a_cold_first_message_does_not_decide(void)
{
    CHECK_EQ(transfer(1, (size_t)64 * MIB, 12000000, 6000000), 0);
    CHECK_EQ(transfer(7, (size_t)64 * MIB, 3000000, 6000000), 1);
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

static bool is_far_after(struct mep_distance *distance, uint64_t cache_ns, uint64_t memory_ns)
{
    mep_distance_learn(distance, cache_ns, memory_ns);
    return distance->is_far;
}

static void distance_follows_within_two_readings(void)
{
    struct mep_distance distance = {0};
    for (int move = 0; move < 3; move++) {
        CHECK(!is_far_after(&distance, 400, 430));
        CHECK(is_far_after(&distance, 410, 450));
        CHECK(!is_far_after(&distance, 80, 440));
    }
}

static void one_slow_reading_leaves_the_distance(void)
{
    struct mep_distance near = {0}, far = {0};
    is_far_after(&far, 400, 430);
    for (int i = 0; i < 12; i++) {
        uint64_t cache_delay_ns = i % 4 == 1 ? 50000 : 0, memory_delay_ns = i % 4 == 3 ? 50000 : 0;
        CHECK(!is_far_after(&near, 80 + cache_delay_ns, 430 + memory_delay_ns));
        CHECK(is_far_after(&far, 400 + cache_delay_ns, 430 + memory_delay_ns));
    }
}

static void a_clock_too_coarse_says_near(void)
{
    struct mep_distance distance = {0};
    for (int i = 0; i < 12; i++)
        CHECK(!is_far_after(&distance, i == 4 ? 1000000 : 0, i == 3 ? 1000000 : 0));
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(short_messages_take_the_pipeline),
        CASE(each_size_finds_its_own_winner),
        CASE(sizes_past_the_last_class_share_it),
        CASE(a_cold_first_message_does_not_decide),
        CASE(one_preemption_changes_nothing),
        CASE(winner_that_turns_slow_is_dropped),
        CASE(loser_that_turns_fast_is_found),
        CASE(noise_does_not_hide_the_winner),
        CASE(trials_of_a_slow_loser_cost_little),
        CASE(distance_follows_within_two_readings),
        CASE(one_slow_reading_leaves_the_distance),
        CASE(a_clock_too_coarse_says_near),
        CASE(each_distance_keeps_its_own_winner),
        CASE(ranks_of_an_exchange_leave_a_bad_choice_together),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
