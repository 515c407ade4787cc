/* What the ranks conclude from each other's cards at start. */
#include "boot/agree.h"
#include "harness.h"
#include <stdio.h>

static struct mep_problem problem;
static uint32_t reporter;

static struct mep_card card(int64_t endpoints, bool threaded, int threads)
{
    return mep_card_for(&(struct mep_settings){.endpoints = endpoints}, threaded, threads);
}

static int agree(struct mep_card a, struct mep_card b, struct mep_card c)
{
    reporter = UINT32_MAX;
    problem.text[0] = '\0';
    struct mep_summary all = mep_summary_of(&c, 2), first = mep_summary_of(&a, 0),
                       second = mep_summary_of(&b, 1);
    mep_summary_merge(&all, &second);
    mep_summary_merge(&all, &first);
    return mep_summary_agree(&all, &reporter, &problem);
}

static int alone(struct mep_card own)
{
    struct mep_summary all = mep_summary_of(&own, 0);
    return mep_summary_agree(&all, &reporter, &problem);
}

static void pool_follows_the_threads(void)
{
    CHECK_EQ(alone(card(MEP_AUTO, true, 0)), 8);
    CHECK_EQ(alone(card(MEP_AUTO, true, 7)), 8);
    CHECK_EQ(alone(card(MEP_AUTO, true, 8)), 9);
    CHECK_EQ(alone(card(MEP_AUTO, true, 63)), 64);
    CHECK_EQ(alone(card(MEP_AUTO, true, 255)), 64);
    CHECK_EQ(alone(card(3, true, 40)), 3);
    CHECK_EQ(alone(card(20, true, 1)), 20);
}

static void one_endpoint_without_threads(void)
{
    CHECK_EQ(alone(card(MEP_AUTO, false, 40)), 1);
    CHECK_EQ(alone(card(4, false, 40)), 1);
}

static void largest_need_within_the_smallest_limit(void)
{
    struct mep_card single = card(MEP_AUTO, false, 1), wide = card(MEP_AUTO, true, 20);
    CHECK_EQ(agree(single, wide, card(MEP_AUTO, true, 2)), 21);
    CHECK_EQ(agree(wide, card(12, true, 1), card(5, true, 1)), 5);
    CHECK_EQ(agree(wide, card(2, false, 1), single), 2);
    CHECK_TEXT(problem.text, "");
}

static void first_failed_rank_reports(void)
{
    struct mep_card good = card(MEP_AUTO, true, 1), failed = good;
    failed.failed = true;
    failed.settings++;
    CHECK_EQ(agree(good, failed, failed), -1);
    CHECK_EQ(reporter, 1);
    CHECK_TEXT(problem.text, "");
}

static void differences_are_named(void)
{
    struct mep_card usual = card(MEP_AUTO, true, 1), other = usual;
    other.protocol++;
    CHECK_EQ(agree(usual, usual, other), -1);
    CHECK_EQ(reporter, 0);
    CHECK_TEXT(problem.text, "ranks 0 and 2 run different releases of MEP");

    struct mep_settings network = {.endpoints = MEP_AUTO, .fabrics = MEP_FABRICS_OFI};
    struct mep_terms first;
    CHECK_EQ(agree(usual, mep_card_for(&network, true, 1), usual), MEP_SETTINGS_DIFFER);
    CHECK_EQ(reporter, 1);
    mep_terms_for(&(struct mep_settings){0}, &first);
    mep_terms_explain(&first, &network, reporter, &problem);
    CHECK_TEXT(problem.text, "MEP_FABRICS must be the same on all ranks, "
                             "but is auto on rank 0 and ofi on rank 1");

    other = usual;
    snprintf(usual.provider, sizeof usual.provider, "psm2");
    snprintf(other.provider, sizeof other.provider, "tcp");
    CHECK_EQ(agree(usual, usual, other), -1);
    CHECK_TEXT(problem.text, "rank 0 uses the provider psm2 and rank 2 uses tcp; "
                             "set FI_PROVIDER or MEP_FABRICS to one that all hosts have");
}

static void exactly_the_marked_settings_must_agree(void)
{
    struct mep_card usual = card(0, true, 1);
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        struct mep_settings other = {0};
        void *field = (char *)&other + setting->field;
        if (setting->type == MEP_TYPE_TEXT)
            *(const char **)field = "other";
        else
            *(int64_t *)field = 1;
        check_numbers(__FILE__, __LINE__, setting->name,
                      mep_card_for(&other, true, 1).settings != usual.settings, setting->agreed);
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(pool_follows_the_threads),
        CASE(one_endpoint_without_threads),
        CASE(largest_need_within_the_smallest_limit),
        CASE(first_failed_rank_reports),
        CASE(differences_are_named),
        CASE(exactly_the_marked_settings_must_agree),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
