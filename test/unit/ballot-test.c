/* Ballots combined by AND choose the endpoint that all ranks wished for, or the least used, and
 * a generation that the context id has had on no rank. */
#include "boot/ballot.h"
#include "boot/generations.h"
#include "harness.h"
#include <limits.h>
#include <string.h>

enum { NO_WISH = -1 };

static struct mep_ballot ballot_of(const unsigned users[], unsigned count, int wish)
{
    struct mep_ballot ballot;
    mep_ballot_fill(&ballot, users, count, wish);
    return ballot;
}

static struct mep_ballot combine(struct mep_ballot a, struct mep_ballot b)
{
    for (size_t i = 0; i < sizeof a; i++)
        ((unsigned char *)&a)[i] &= ((unsigned char *)&b)[i];
    return a;
}

static void least_used_candidate_wins(void)
{
    struct mep_ballot ballot = ballot_of((unsigned[]){3, 1, 2, 1}, 4, NO_WISH);
    CHECK_EQ(mep_ballot_wish(&ballot), -1);
    CHECK_EQ(mep_ballot_winner(&ballot, 0xf), 1);
    CHECK_EQ(mep_ballot_winner(&ballot, 0xd), 3);
    CHECK_EQ(mep_ballot_winner(&ballot, 0x5), 2);
    CHECK_EQ(mep_ballot_winner(&ballot, 0), -1);
}

static void only_differences_count(void)
{
    struct mep_ballot ballot = ballot_of((unsigned[]){5000, 1032, 1031, 1001, 1000}, 5, NO_WISH);
    CHECK_EQ(mep_ballot_winner(&ballot, 0x1f), 4);
    CHECK_EQ(mep_ballot_winner(&ballot, 0x7), 2);
    CHECK_EQ(mep_ballot_winner(&ballot, 0x1), 0);
}

static void wish_holds_only_if_all_share_it(void)
{
    const unsigned users[MEP_MAX_ENDPOINTS] = {1};
    for (int wish = 0; wish < MEP_MAX_ENDPOINTS; wish++) {
        struct mep_ballot own = ballot_of(users, MEP_MAX_ENDPOINTS, wish);
        struct mep_ballot all = combine(own, own);
        CHECK_EQ(mep_ballot_wish(&all), wish);
        CHECK_EQ(mep_ballot_winner(&all, UINT64_MAX), wish);
        CHECK_EQ(mep_ballot_winner(&all, ~((uint64_t)1 << wish)), wish == 1 ? 2 : 1);

        const int dissent[] = {NO_WISH, wish ^ 1, wish ^ 32};
        for (size_t i = 0; i < COUNT_OF(dissent); i++) {
            all = combine(own, ballot_of(users, MEP_MAX_ENDPOINTS, dissent[i]));
            CHECK_EQ(mep_ballot_wish(&all), -1);
            CHECK_EQ(mep_ballot_winner(&all, UINT64_MAX), 1);
        }
    }
}

static void busiest_rank_decides(void)
{
    struct random random = random_stream(0);
    for (int trial = 0; trial < 2000; trial++) {
        unsigned count = 1 + random_below(&random, MEP_MAX_ENDPOINTS);
        unsigned users[MEP_MAX_ENDPOINTS], worst[MEP_MAX_ENDPOINTS] = {0};
        struct mep_ballot all = {0};
        for (int rank = 0; rank < 3; rank++) {
            unsigned base = random_below(&random, 1000), idle = random_below(&random, count);
            for (unsigned i = 0; i < count; i++) {
                unsigned extra = i == idle ? 0 : random_below(&random, 33);
                users[i] = base + extra;
                worst[i] = extra > worst[i] ? extra : worst[i];
            }
            struct mep_ballot own = ballot_of(users, count, NO_WISH);
            all = rank ? combine(all, own) : own;
        }

        uint64_t candidates = 0;
        unsigned fewest = UINT_MAX;
        int expected = -1;
        for (unsigned i = 0; i < count; i++) {
            if (random_below(&random, 2))
                continue;
            candidates |= (uint64_t)1 << i;
            if (worst[i] < fewest) {
                fewest = worst[i];
                expected = (int)i;
            }
        }
        CHECK_EQ(mep_ballot_winner(&all, candidates), expected);
    }
}

static void different_counts_leave_one_endpoint(void)
{
    const unsigned users[MEP_MAX_ENDPOINTS] = {0};
    for (unsigned a = 1; a <= MEP_MAX_ENDPOINTS; a++) {
        for (unsigned b = 1; b <= MEP_MAX_ENDPOINTS; b++) {
            struct mep_ballot all =
                combine(ballot_of(users, a, NO_WISH), ballot_of(users, b, NO_WISH));
            CHECK_EQ(mep_ballot_count(&all), a == b ? a : 1);
        }
    }
}

static struct mep_ballot proposing(unsigned generation)
{
    struct mep_ballot ballot = ballot_of((unsigned[]){0}, 1, NO_WISH);
    mep_ballot_propose(&ballot, generation);
    return ballot;
}

static void generation_is_no_earlier_than_any_proposal(void)
{
    struct random random = random_stream(0);
    for (unsigned a = 0; a < MEP_GENERATIONS; a++) {
        unsigned b = random_below(&random, MEP_GENERATIONS);
        struct mep_ballot same = proposing(a), all = combine(same, proposing(b));
        CHECK_EQ(mep_ballot_generation(&same), a);
        CHECK(mep_ballot_generation(&all) >= a && mep_ballot_generation(&all) >= b);
        CHECK(mep_ballot_generation(&all) < MEP_GENERATIONS);
    }
}

enum { RANKS = 3, ID_WORDS = 64, IDS = 32 * ID_WORDS };
static struct mep_generations generations[RANKS];

/* The ranks in the set `members` make a communicator and free it, with only the first `words` of
 * ids free. Returns its id and generation as one number. */
static unsigned make_and_free(unsigned members, unsigned words)
{
    for (int last_try = 0; last_try < 2; last_try++) {
        uint32_t mask[ID_WORDS] = {0};
        memset(mask, 0xff, words * sizeof *mask);
        struct mep_ballot all = proposing(0);
        for (unsigned rank = 0; rank < RANKS; rank++) {
            uint32_t own[ID_WORDS] = {0};
            if (!(members >> rank & 1))
                continue;
            memset(own, 0xff, words * sizeof *own);
            all = combine(all,
                          proposing(mep_generations_propose(&generations[rank], own, 1, last_try)));
            for (unsigned word = 0; word < words; word++)
                mask[word] &= own[word];
        }
        unsigned id = 0, generation = mep_ballot_generation(&all);
        while (id < IDS && !(mask[id / 32] >> id % 32 & 1))
            id++;
        for (unsigned rank = 0; rank < RANKS && id < IDS; rank++) {
            if (!(members >> rank & 1))
                continue;
            CHECK(!mep_generations_is_past(&generations[rank], id, generation));
            mep_generations_free(&generations[rank], id, generation);
            CHECK(mep_generations_is_past(&generations[rank], id, generation));
        }
        if (id < IDS)
            return id * MEP_GENERATIONS + generation;
    }
    fail(__FILE__, __LINE__, "no id");
}

static void no_rank_sees_a_context_twice(void)
{
    static uint8_t seen_by[IDS * MEP_GENERATIONS];
    struct random random = random_stream(0);
    for (int i = 0; i < 50000; i++) {
        unsigned members = 1 + random_below(&random, (1 << RANKS) - 1);
        unsigned context = make_and_free(members, ID_WORDS);
        CHECK_EQ(seen_by[context] & members, 0);
        seen_by[context] |= members;
    }
}

static void last_ids_begin_again(void)
{
    for (unsigned i = 0; i < 33 * MEP_GENERATIONS; i++)
        CHECK_EQ(make_and_free(3, 1), i % (32 * MEP_GENERATIONS));
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(least_used_candidate_wins),           CASE(only_differences_count),
        CASE(wish_holds_only_if_all_share_it),     CASE(busiest_rank_decides),
        CASE(different_counts_leave_one_endpoint), CASE(generation_is_no_earlier_than_any_proposal),
        CASE(no_rank_sees_a_context_twice),        CASE(last_ids_begin_again),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
