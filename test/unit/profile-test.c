/* The profile's tallies against a model, on a clock that the test sets, and its stored format. */
#include "harness.h"
#include "profile/report.h"
#include "profile/tallies.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SEND, WAIT, RECEIVE, FUNCTIONS, OPEN = MEP_SAMPLED_FUNCTIONS };
enum { RANKS = 1000, COMM = 7, CLOCK_NS = 20, LEAD_NS = 30 };

static uint64_t now_ns = 1, clock_reads;

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT: glibc's names are reserved */
{
    (void)clock;
    clock_reads++;
    now_ns += CLOCK_NS;
    *time = (struct timespec){(time_t)(now_ns / 1000000000), (long)(now_ns % 1000000000)};
    return 0;
}

static unsigned polls;

static unsigned polls_of(unsigned endpoint)
{
    (void)endpoint;
    return polls;
}

struct step {
    unsigned function;
    int count, rank, first_peer; /* the last is what the communicator's rank 0 stands for */
    int received;
    uint64_t work_ns, stall_ns;
    int site;
    uint64_t answer_ns; /* if not 0, it polls until that long after it was made */
};

static const char code[64];

/* As the entry points do. */
static void make_call(struct step step)
{
    uint64_t answered_ns = now_ns + step.answer_ns;
    struct mep_arguments arguments = {COMM, step.count, 0, step.rank, &code[step.site + 1]};
    struct mep_memo *memo = step.function < FUNCTIONS
                                ? mep_tally_quickly(step.function, step.function != SEND, arguments)
                                : NULL;
    struct mep_tally *tally = mep_tallies_own();
    struct mep_call call;
    uint64_t total_ns = tally->total_ns;
    int peer = step.function == SEND ? step.first_peer + step.rank : MEP_NO_PEER;
    call.entered_ns =
        !memo && step.function < FUNCTIONS ? mep_tally_entered_ns(step.function, arguments) : 0;
    now_ns += memo ? 0 : LEAD_NS;
    if (!memo)
        mep_tally_begin(tally, &call, step.function, (struct mep_charge){step.count, peer, 1, NULL},
                        arguments);
    for (; now_ns < answered_ns; now_ns++)
        polls++;
    now_ns += step.work_ns + step.stall_ns;
    if (step.stall_ns)
        mep_tallies_stall(now_ns - step.stall_ns, now_ns);
    if (step.function == RECEIVE && !memo)
        mep_tally_resize(tally, &call, step.received);
    else if (step.function == RECEIVE && memo->charge.bytes != (uint64_t)step.received)
        mep_tally_resize_covered(tally, memo, step.received, total_ns);
    if (!memo)
        mep_tally_end(tally, &call);
}

static struct mep_amount find(const struct mep_record *record, enum mep_record_table table,
                              unsigned key, unsigned second)
{
    for (struct mep_rows r = mep_record_rows(record, table); r.row < r.end; r.row++) {
        if (r.row->key == key && r.row->second == second)
            return r.row->amount;
    }
    return (struct mep_amount){0};
}

static bool is_near(uint64_t found, uint64_t expected)
{
    return found > expected - expected / 10 && found < expected + expected / 10;
}

static void counts_are_exact_and_times_are_near(void)
{
    static struct mep_amount sizes[FUNCTIONS][MEP_SIZE_CLASSES], peers[RANKS];
    uint64_t times[FUNCTIONS] = {0};
    struct random random = random_stream(0);
    mep_tallies_start(RANKS, now_ns, polls_of);
    for (int i = 0, first_peer = 0; i < 1000000; i++) {
        if (i % 50000 == 0) {
            mep_tallies_forget(COMM);
            first_peer = (int)random_below(&random, RANKS / 2);
        }
        /* By turns, few arguments and more than the memos hold. */
        unsigned variety = i / 30000 % 2 ? 200 : 2;
        struct step step = {.function = random_below(&random, FUNCTIONS),
                            .count = (int)random_below(&random, variety),
                            .rank = (int)random_below(&random, variety),
                            .first_peer = first_peer,
                            .work_ns = 50 + random_below(&random, 100)};
        step.received = step.function == RECEIVE ? (int)random_below(&random, 3) : step.count;
        step.stall_ns = step.function != SEND && !random_below(&random, 20000) ? 5000000 : 0;
        make_call(step);
        now_ns += 100;
        struct mep_amount amount = {1, step.received, step.stall_ns};
        mep_amount_add(&sizes[step.function][mep_size_class(step.received)], amount);
        if (step.function == SEND)
            mep_amount_add(&peers[first_peer + step.rank], amount);
        times[step.function] += step.work_ns + step.stall_ns;
    }

    struct mep_record *record = mep_tallies_finish(RANKS);
    for (unsigned function = 0; function < FUNCTIONS; function++) {
        CHECK(is_near(find(record, MEP_BY_FUNCTION, function, 0).ns, times[function]));
        for (unsigned size = 0; size < MEP_SIZE_CLASSES; size++) {
            struct mep_amount found = find(record, MEP_BY_SIZE, function, size);
            CHECK_EQ(found.calls, sizes[function][size].calls);
            CHECK_EQ(found.bytes, sizes[function][size].bytes);
            CHECK(found.ns >= sizes[function][size].ns);
        }
    }
    for (unsigned peer = 0; peer < RANKS; peer++) {
        CHECK_EQ(find(record, MEP_BY_PEER, peer, peer).calls, peers[peer].calls);
        CHECK_EQ(find(record, MEP_BY_PEER, peer, peer).bytes, peers[peer].bytes);
    }
    CHECK_EQ(find(record, MEP_BY_ENDPOINT, 1, 1).calls, 1000000);
    free(record);
}

/* Their arguments are the same. */
static void sites_are_told_apart(void)
{
    mep_tallies_start(RANKS, now_ns, polls_of);
    for (int i = 0; i < 100000; i++, now_ns += 100) {
        make_call((struct step){SEND, .count = 8, .work_ns = 50, .site = 0});
        if (i % 400 == 0)
            make_call((struct step){SEND, .count = 8, .work_ns = 5000, .site = 5});
    }
    struct mep_record *record = mep_tallies_finish(RANKS);
    struct mep_rows r = mep_record_rows(record, MEP_BY_SITE);
    CHECK_EQ(r.end - r.row, 2);
    CHECK_EQ(r.row[0].second - r.row[1].second, 5);
    CHECK_EQ(r.row[0].amount.calls, 250);
    CHECK_EQ(r.row[1].amount.bytes, 800000);
    CHECK(is_near(r.row[0].amount.ns, 250 * 5000) && is_near(r.row[1].amount.ns, 100000 * 50));
    free(record);
}

static void short_calls_seldom_read_the_clock(void)
{
    mep_tallies_start(RANKS, now_ns, polls_of);
    for (int i = 0; i < 100000; i++)
        make_call((struct step){SEND, .count = 8, .work_ns = 20});
    CHECK(clock_reads < 1200);
    free(mep_tallies_finish(RANKS));
}

static void timing_a_wait_does_not_shorten_it(void)
{
    mep_tallies_start(RANKS, now_ns, polls_of);
    for (int i = 0; i < 100000; i++, now_ns += 50)
        make_call((struct step){WAIT, .answer_ns = 150});
    struct mep_record *record = mep_tallies_finish(RANKS);
    CHECK(is_near(find(record, MEP_BY_FUNCTION, WAIT, 0).ns, 100000 * 150));
    free(record);
}

static void long_calls_are_all_timed(void)
{
    mep_tallies_start(RANKS, now_ns, polls_of);
    uint64_t total_ns = 0;
    for (int i = 0; i < 10000; i++) {
        uint64_t ns = i % 40 ? 20 : 100000 + i;
        make_call((struct step){WAIT, .work_ns = ns});
        make_call((struct step){SEND, .count = 1 << 20, .work_ns = ns / 100});
        make_call((struct step){OPEN, .work_ns = ns});
        total_ns += ns + CLOCK_NS;
    }
    struct mep_record *record = mep_tallies_finish(RANKS);
    CHECK_EQ(find(record, MEP_BY_FUNCTION, WAIT, 0).ns, total_ns);
    CHECK_EQ(find(record, MEP_BY_FUNCTION, OPEN, 0).ns, total_ns);
    CHECK_EQ(find(record, MEP_BY_FUNCTION, SEND, 0).bytes, 10000ULL << 20);
    free(record);
}

static void a_callback_is_not_counted_twice(void)
{
    struct mep_call call = {0};
    mep_tallies_start(RANKS, now_ns, polls_of);
    mep_tally_begin(mep_tallies_own(), &call, OPEN, (struct mep_charge){0, MEP_NO_PEER, 0, NULL},
                    (struct mep_arguments){.caller = &code[1]});
    make_call((struct step){WAIT, .work_ns = 1000000});
    mep_tally_end(mep_tallies_own(), &call);
    struct mep_record *record = mep_tallies_finish(RANKS);
    CHECK_EQ(find(record, MEP_BY_FUNCTION, OPEN, 0).ns, 2 * CLOCK_NS + LEAD_NS);
    free(record);
}

static void *send_some(void *unused)
{
    for (int i = 0; i < 500; i++)
        make_call((struct step){SEND, .count = i % 50, .rank = i, .work_ns = 20});
    (void)unused;
    return mep_tallies_own();
}

static void threads_that_come_and_go_share_a_tally(void)
{
    mep_tallies_start(RANKS, now_ns, polls_of);
    void *first = NULL, *tally;
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, NULL, send_some, NULL), 0);
        pthread_join(thread, i ? &tally : &first);
        CHECK(!i || tally == first);
    }
    struct mep_record *record = mep_tallies_finish(100);
    CHECK_EQ(find(record, MEP_BY_THREAD, 0, 200).calls, 200 * 500);
    CHECK_EQ(find(record, MEP_BY_PEER, 490, 499).calls, 200 * 10);
    CHECK_EQ(mep_record_sum(record, MEP_BY_PEER).calls, 200 * 500);
    free(record);
}

static void size_classes_have_no_gaps(void)
{
    for (unsigned size = 0; size < MEP_SIZE_CLASSES; size++) {
        CHECK_EQ(mep_size_class(mep_size_least(size)), size);
        CHECK_EQ(mep_size_class(mep_size_most(size)), size);
    }
}

static struct mep_record *sample_rank(uint32_t rank, const char *host)
{
    struct mep_amount sends = {10, 80, 1500 + rank}, waits = {3, 0, 2000000000ULL >> rank};
    struct mep_row rows[] = {{SEND, 0, sends}, {WAIT, 0, waits}, {SEND, 4, sends}, {WAIT, 0, waits},
                             {0, 1, sends},    {1, 4, waits},    {0, SEND, sends}, {1, WAIT, waits},
                             {2, 1, sends},    {0, rank, sends}};
    struct mep_record *record = mep_alloc(sizeof *record + sizeof rows);
    *record = (struct mep_record){4000000000, 3000000000, 1000000, 1 << 20,
                                  .ends = {2, 4, 6, 8, 9, 10, 10}};
    snprintf(record->host, sizeof record->host, "%s", host);
    memcpy(record->rows, rows, sizeof rows);
    return record;
}

/* Users have stored such files. A new field goes into the sample; any other change needs a new
 * version. */
static void json_is_as_released(void)
{
    struct mep_record *ranks[] = {sample_rank(0, "node0"), sample_rank(1, "</script>")};
    struct mep_report report = {
        .library = "MEP 0",
        .command =
            (const char *[]){"./a.out", "\"\\\n&é€😀", "\xff\xc0\x80\xed\xa0\x80\xe2\x82", NULL},
        .function_names = (const char *[]){"MPI_Send", "MPI_Wait"},
        .started = 86400,
        .rank_count = 2,
        .ranks = (const struct mep_record **)ranks};
    static char found[8192], stored[8192];
    mep_report_sum_up(&report);
    FILE *file = fmemopen(found, sizeof found, "w");
    mep_report_json(file, &report);
    fclose(file);
    mep_report_clear(&report);
    free(ranks[0]);
    free(ranks[1]);

    CHECK((file = fopen(TEST_DIRECTORY "/released/profile-1.json", "r")));
    CHECK(fread(stored, 1, sizeof stored - 1, file));
    fclose(file);
    CHECK_TEXT(found, stored);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(counts_are_exact_and_times_are_near),
        CASE(short_calls_seldom_read_the_clock),
        CASE(timing_a_wait_does_not_shorten_it),
        CASE(long_calls_are_all_timed),
        CASE(a_callback_is_not_counted_twice),
        CASE(threads_that_come_and_go_share_a_tally),
        CASE(sites_are_told_apart),
        CASE(size_classes_have_no_gaps),
        CASE(json_is_as_released),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
