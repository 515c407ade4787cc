/* MEP_ADJUST_ values and tuning files: what they choose, and what is said when they are wrong. */
#include "harness.h"
#include "util/tuning.h"
#include <stdlib.h>
#include <string.h>

static struct mep_tuning tuning;
static struct mep_problem problem;

static const char *chosen(unsigned set, struct mep_shape shape, size_t bytes)
{
    static char text[MEP_CHOICE_BYTES];
    struct mep_rules rules = {0};
    mep_rules_select(&rules, &tuning.rules[set], shape);
    const struct mep_rule *rule = mep_rules_next(&rules, NULL, bytes);
    const char *name = rule ? mep_choice_text(&rule->choice, text) : "none";
    mep_rules_destroy(&rules);
    return name;
}

static int adjust(enum mep_collective collective, const char *text)
{
    mep_tuning_destroy(&tuning);
    return mep_rules_parse(&tuning.rules[collective], collective, text, &problem);
}

static int read_bytes(const char *text, size_t bytes)
{
    FILE *file = fmemopen((void *)text, bytes, "r");
    mep_tuning_destroy(&tuning);
    int error = mep_tuning_read(&tuning, file, "F", &problem);
    fclose(file);
    return error;
}

static void expect_refused(const char *text, const char *start_of_message)
{
    CHECK(read_bytes(text, strlen(text)) < 0);
    problem.text[strlen(start_of_message)] = '\0';
    CHECK_TEXT(problem.text, start_of_message);
}

static void intels_ranges_choose_by_bytes_and_ranks(void)
{
    const struct mep_shape four = {4, 1, 4}, five = {5, 1, 5};
    CHECK_EQ(adjust(MEP_BCAST, "1:0-100@2-4;3:101-999"), 0);
    CHECK_TEXT(chosen(MEP_BCAST, four, 100), "binomial");
    CHECK_TEXT(chosen(MEP_BCAST, five, 100), "none");
    CHECK_TEXT(chosen(MEP_BCAST, five, 101), "knary");
    CHECK_TEXT(chosen(MEP_BCAST, four, 1000), "none");

    CHECK_EQ(adjust(MEP_REDUCE, " 2 : 0-100, 5001-10000 ; AUTO:8K- ; Shm_Split ;"), 0);
    CHECK_TEXT(chosen(MEP_REDUCE, four, 9000), "binomial");
    CHECK_TEXT(chosen(MEP_REDUCE, four, 10001), "none");
    CHECK_TEXT(chosen(MEP_REDUCE, four, 101), "shm_split");

    CHECK_EQ(adjust(MEP_BCAST, "knomial/K=8/senders=2/segment=64K:@5"), 0);
    CHECK_TEXT(chosen(MEP_BCAST, five, 1), "knomial/k=8/senders=2/segment=65536");
    CHECK_EQ(adjust(MEP_ALLTOALLV, "1:4K-8K"), 0);
    CHECK_TEXT(chosen(MEP_ALLTOALLV, five, 0), "pairwise");
}

static void every_number_is_auto_or_a_listed_algorithm(void)
{
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        const struct mep_collective_row *row = &mep_collective_table[collective];
        CHECK(mep_setting_find(row->setting) != NULL);
        for (int number = 0; number <= row->last_number + 1; number++) {
            char text[MEP_CHOICE_BYTES];
            struct mep_choice choice;
            snprintf(text, sizeof text, "%d", number);
            int error = mep_choice_parse(collective, text, &choice, &problem);
            CHECK_EQ(error != 0, number > row->last_number);
            CHECK(error ||
                  !mep_choice_parse(collective, mep_choice_text(&choice, text), &choice, &problem));
        }
    }
}

/* What mepinfo listed with tuning files of version 1, so this must never change. */
static void every_name_of_version_1_opens(void)
{
    static const char *const names[MEP_COLLECTIVES] = {
        [MEP_BARRIER] = "shm;shm_tree;leader;smp;dissemination",
        [MEP_BCAST] = "shm;cma;adaptive;shm_tree;leader;flat;knomial;knary;thyme;smp;binomial;"
                      "scatter_recursive_doubling_allgather;scatter_ring_allgather",
        [MEP_GATHER] = "shm;cma;adaptive;binomial",
        [MEP_GATHERV] = "shm;cma;adaptive;linear",
        [MEP_SCATTER] = "shm;cma;adaptive;binomial",
        [MEP_SCATTERV] = "shm;cma;adaptive;linear",
        [MEP_ALLGATHER] = "shm;cma;adaptive;leader;recursive_doubling;brucks;ring",
        [MEP_ALLGATHERV] = "shm;cma;adaptive;recursive_doubling;brucks;ring",
        [MEP_ALLTOALL] = "shm;cma;adaptive;brucks;scattered;pairwise;pairwise_sendrecv_replace",
        [MEP_ALLTOALLV] = "shm;cma;adaptive;scattered;pairwise_sendrecv_replace",
        [MEP_ALLTOALLW] = "scattered;pairwise_sendrecv_replace",
        [MEP_REDUCE] = "shm;cma;adaptive;shm_tree;shm_split;leader;smp;binomial;"
                       "reduce_scatter_gather",
        [MEP_ALLREDUCE] = "shm;cma;adaptive;shm_tree;shm_split;leader;pipeline;smp;"
                          "recursive_doubling;reduce_scatter_allgather",
        [MEP_REDUCE_SCATTER] = "shm;cma;adaptive;recursive_halving;pairwise;recursive_doubling;"
                               "noncommutative",
        [MEP_REDUCE_SCATTER_BLOCK] = "shm;cma;adaptive;recursive_halving;pairwise;"
                                     "recursive_doubling;noncommutative",
        [MEP_SCAN] = "recursive_doubling;smp",
        [MEP_EXSCAN] = "recursive_doubling",
    };
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        CHECK_EQ(adjust(collective, names[collective]), 0);
        CHECK_EQ(adjust(collective, "mpich;nb"), 0);
    }
}

static void mpich_variables_come_after_the_settings(void)
{
    const struct mep_shape shape = {4, 2, 2};
    struct mep_settings settings = {.adjust[MEP_BCAST] = "flat:0-100"};
    setenv("MPIR_CVAR_BCAST_INTRA_ALGORITHM", "scatter_ring_allgather", true);
    setenv("MPIR_CVAR_SCAN_INTRA_ALGORITHM", "auto", true);
    CHECK_EQ(mep_tuning_load(&tuning, &settings, &problem), 0);
    CHECK_TEXT(chosen(MEP_BCAST, shape, 100), "flat");
    CHECK_TEXT(chosen(MEP_BCAST, shape, 101), "knary");
    CHECK_TEXT(chosen(MEP_SCAN, shape, 8), "leader");
}

static void wrong_rules_say_why(void)
{
    const char *const cases[][2] = {
        {"ring", "barrier has no algorithm \"ring\"; use auto, shm, shm_tree, leader, "
                 "recursive_doubling or a number up to 11"},
        {"shm:9-1", "\"9-1\" is not a range such as 8, 1K-4K, 64K- or *"},
        {"shm:1@x", "\"x\" is not a range such as 8, 1K-4K, 64K- or *"},
        {"shm/k=2", "shm has no parameter \"k\""},
        {"leader/k=1", "k must be a number from 2 to 1024"},
        {"leader/k", "k must be a number from 2 to 1024"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK(adjust(MEP_BARRIER, cases[i][0]) < 0);
        CHECK_TEXT(problem.text, cases[i][1]);
    }
}

/* Users keep files like this one, so it must never change. */
static const char version_1[] = "mep-tuning 1\n"
                                "# Measured by meptune of MEP 0.1.0, on 8 ranks and 2 nodes.\n\n"
                                "set MEP_SHM_EAGER_THRESHOLD 16K\n"
                                "set MEP_EAGER_THRESHOLD 128K\n"
                                "barrier   2   4   *        dissemination\n"
                                "bcast     2   3-4 0-1023   flat/senders=2  # up to 1.31 times\n"
                                "bcast     2   3-4 1024-    knary/k=2/segment=65536\n"
                                "thyme     2-  *   0-16383  knomial/k=4\n"
                                "allreduce 1   4   64-255   shm_split\n"
                                "end\n";

static void version_1_opens_whole(void)
{
    const struct mep_shape job = {8, 2, 4}, node = {4, 1, 4};
    CHECK_EQ(read_bytes(version_1, strlen(version_1)), 0);
    CHECK_EQ(tuning.shm_eager_threshold, 16 << 10);
    CHECK_EQ(tuning.eager_threshold, 128 << 10);
    CHECK_TEXT(chosen(MEP_BARRIER, job, 0), "recursive_doubling");
    CHECK_TEXT(chosen(MEP_BCAST, job, 1023), "flat/senders=2");
    CHECK_TEXT(chosen(MEP_BCAST, job, 1 << 30), "knary/k=2/segment=65536");
    CHECK_TEXT(chosen(MEP_BCAST, node, 8), "none");
    CHECK_TEXT(chosen(MEP_THYME_RULES, job, 8), "knomial/k=4");
    CHECK_TEXT(chosen(MEP_ALLREDUCE, node, 64), "shm_split");
}

static void editors_change_nothing(void)
{
    const char plain[] = "mep-tuning 1\nbcast 1 2 * cma\nend\n";
    const char edited[] =
        "\xef\xbb\xbf# mine\r\n\r\n mep-tuning\t1 \r\nbcast  1\t2 * cma# why\r\nend";
    CHECK_EQ(read_bytes(plain, strlen(plain)), 0);
    uint64_t digest = tuning.digest;
    CHECK_EQ(read_bytes(edited, strlen(edited)), 0);
    CHECK(tuning.digest == digest);
}

static void damage_is_named_with_its_line(void)
{
    expect_refused("\n", "F, line 2: the file is empty");
    expect_refused("bcast 1 2 * cma\n", "F, line 1: a tuning file starts with \"mep-tuning 1\"");
    expect_refused("mep-tuning 2\nend\n", "F, line 1: version 2 needs a later release");
    expect_refused("mep-tuning 1\n\nbcst 1 2 * cma\nend\n",
                   "F, line 3: \"bcst\" is not a collective");
    expect_refused("mep-tuning 1\nbcast 1 2 cma\nend\n", "F, line 2: a rule has five words");
    expect_refused("mep-tuning 1\nbcast 1 2 * cma x y\nend\n", "F, line 2: a rule has five words");
    expect_refused("mep-tuning 1\nbcast 1 2 * ring\nend\n", "F, line 2: bcast has no algorithm");
    expect_refused("mep-tuning 1\nthyme * * * thyme\nend\n", "F, line 2: thyme picks among");
    expect_refused("mep-tuning 1\ngatherv * * 4K- cma\nend\n", "F, line 2: gatherv has no length");
    expect_refused("mep-tuning 1\ngatherv * * 0-9 cma\nend\n", "F, line 2: gatherv has no length");
    expect_refused("mep-tuning 1\nset MEP_WAIT 1\nend\n", "F, line 2: set takes");
    expect_refused("mep-tuning 1\nend\nend\n", "F, line 3: nothing may follow");
    CHECK(read_bytes("mep-tuning 1\n\0\0", 15) < 0);
    CHECK_TEXT(problem.text, "F, line 2: this is not text in ASCII or UTF-8");
}

static void a_file_cut_anywhere_is_refused(void)
{
    for (size_t bytes = 1; bytes < strlen(version_1) - 1; bytes++)
        CHECK(read_bytes(version_1, bytes) < 0 && !strncmp(problem.text, "F, line ", 8));
}

static void random_damage_is_survived(void)
{
    struct random random = random_stream(0);
    for (int round = 0; round < 5000; round++) {
        char text[sizeof version_1];
        memcpy(text, version_1, sizeof text);
        for (int i = 0; i < 3; i++)
            text[random_below(&random, sizeof text - 1)] = (char)random_below(&random, 256);
        CHECK(!read_bytes(text, sizeof text - 1) || !strncmp(problem.text, "F, line ", 8));
    }
}

static void thyme_has_an_answer_for_every_call(void)
{
    struct mep_settings settings = {0};
    CHECK_EQ(mep_tuning_load(&tuning, &settings, &problem), 0);
    for (unsigned nodes = 1; nodes < 100000; nodes += nodes / 3 + 1) {
        for (unsigned members = 1; members < 1000; members += members / 2 + 1) {
            struct mep_shape shape = {nodes * members, nodes, members};
            for (size_t bytes = 0; bytes < (size_t)1 << 40; bytes += bytes / 2 + 1)
                CHECK(strcmp(chosen(MEP_THYME_RULES, shape, bytes), "none") != 0);
        }
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(intels_ranges_choose_by_bytes_and_ranks),
        CASE(every_number_is_auto_or_a_listed_algorithm),
        CASE(every_name_of_version_1_opens),
        CASE(mpich_variables_come_after_the_settings),
        CASE(wrong_rules_say_why),
        CASE(version_1_opens_whole),
        CASE(editors_change_nothing),
        CASE(damage_is_named_with_its_line),
        CASE(a_file_cut_anywhere_is_refused),
        CASE(random_damage_is_survived),
        CASE(thyme_has_an_answer_for_every_call),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
