/* The report and its advice, for jobs that this machine cannot run. */
#include "diag/report.h"
#include "harness.h"
#include "util/settings.h"
#include <stdio.h>
#include <string.h>

static struct mep_start_facts on(const char *host, int first_cpu, int last_cpu, uint32_t threads)
{
    struct mep_start_facts rank = {.node = host[0], .threads = threads, .endpoints = 8};
    snprintf(rank.host, sizeof rank.host, "%s", host);
    snprintf(rank.transport, sizeof rank.transport, "shm");
    for (int cpu = first_cpu; cpu <= last_cpu; cpu++)
        CPU_SET(cpu, &rank.cpus);
    return rank;
}

static const char *report(const struct mep_start_facts ranks[], uint32_t count)
{
    capture_errors();
    mep_report_start(ranks, count);
    return captured_errors();
}

/* The job gets one piece of advice, which starts so. */
static void check_advice(const char *text, const char *start)
{
    const char *advice = strstr(text, "advice");
    char found[MEP_MESSAGE_BYTES];
    CHECK(advice && !strstr(advice + 1, "advice"));
    snprintf(found, sizeof found, "%.*s", (int)strlen(start), advice);
    CHECK_TEXT(found, start);
}

static void well_placed_job_gets_only_the_table(void)
{
    struct mep_start_facts ranks[] = {on("a", 0, 3, 4), on("a", 4, 7, 4), on("bigger", 0, 15, 16)};
    CPU_SET(128, &ranks[1].cpus);
    snprintf(ranks[2].nic, sizeof ranks[2].nic, "hfi1_0");
    CHECK_TEXT(report(ranks, 3),
               "MEP: rank  host    CPUs     threads  endpoints  NIC     transport\n"
               "MEP:    0  a       0-3            4          8  -       shm\n"
               "MEP:    1  a       4-7,128        4          8  -       shm\n"
               "MEP:    2  bigger  0-15          16          8  hfi1_0  shm\n");
}

static void threads_on_too_few_cpus(void)
{
    struct mep_start_facts bound[] = {on("a", 0, 0, 4), on("b", 0, 3, 4), on("a", 1, 1, 4)};
    check_advice(report(bound, 3), "advice for ranks 0,2: more threads than CPUs (4 on 1);");
    struct mep_start_facts unbound[] = {on("a", 0, 7, 8), on("b", 0, 7, 8), on("b", 0, 7, 8)};
    check_advice(report(unbound, 3),
                 "advice for ranks 1-2: more threads than CPUs (16 on 8 of b);");
}

static void ranks_that_are_not_pinned_apart(void)
{
    struct mep_start_facts ranks[] = {on("a", 0, 3, 1), on("a", 3, 5, 1), on("a", 6, 7, 1)};
    check_advice(report(ranks, 3), "advice for ranks 0-1: ranks may run on each other's CPUs;");
}

static void rank_across_numa_nodes(void)
{
    struct mep_start_facts ranks[] = {on("a", 0, 2, 1), on("a", 3, 5, 1), on("a", 6, 7, 1),
                                      on("b", 0, 7, 1)};
    ranks[0].numa_nodes = 1;
    ranks[1].numa_nodes = ranks[3].numa_nodes = 3;
    ranks[2].numa_nodes = 2;
    check_advice(report(ranks, 4), "advice for rank 1: a rank's CPUs lie on NUMA nodes 0-1,");
}

static void long_lists_are_cut(void)
{
    static struct mep_start_facts ranks[200];
    for (int i = 0; i < 200; i++) {
        ranks[i] = on("a", i, i, 1);
        ranks[i].cma_denied = i % 2;
    }
    const char *text = report(ranks, 200);
    check_advice(text, "advice for ranks 1,3,5,");
    CHECK(strstr(text, ",...: CMA is denied"));
}

static const char *outcome(struct mep_end_facts second)
{
    capture_errors();
    mep_report_end((struct mep_end_facts[]){{.endpoints = second.endpoints}, second}, 2);
    return captured_errors();
}

static void remedy_for_shared_endpoints_fits_the_cause(void)
{
    CHECK_TEXT(outcome((struct mep_end_facts){.endpoints = 8, .most_comms = 20}), "");
    struct mep_end_facts rank = {.shared_by_comms = 0x16, .endpoints = 8, .most_comms = 17};
    CHECK_TEXT(outcome(rank),
               "MEP: advice for rank 1: threads shared endpoints 1-2,4, which served "
               "several communicators (17 on 8 in all); set MEP_ENDPOINTS=17\n");
    rank.most_comms = MEP_MAX_ENDPOINTS + 1;
    CHECK(strstr(outcome(rank), "thread_id"));
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(well_placed_job_gets_only_the_table),
        CASE(threads_on_too_few_cpus),
        CASE(ranks_that_are_not_pinned_apart),
        CASE(rank_across_numa_nodes),
        CASE(long_lists_are_cut),
        CASE(remedy_for_shared_endpoints_fits_the_cause),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
