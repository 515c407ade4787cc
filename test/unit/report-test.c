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

static void mpirun_gave_way_to_another_job(void)
{
    struct mep_start_facts ranks[] = {on("a", 0, 7, 1), on("a", 4, 7, 1), on("b", 0, 7, 1)};
    ranks[0].gave_way = true;
    check_advice(report(ranks, 3), "advice for rank 0: mpirun did not pin, since another job");
}

/* On a host of four cores, where CPUs 2n and 2n + 1 are one core's. */
static struct mep_start_facts on_siblings(int first_cpu, int last_cpu, uint32_t threads)
{
    struct mep_start_facts rank = on("a", first_cpu, last_cpu, threads);
    rank.host_cores = 4;
    for (int cpu = first_cpu; cpu <= last_cpu; cpu++)
        CPU_SET(cpu - cpu % 2, &rank.cores);
    return rank;
}

static void hardware_threads_are_not_cores(void)
{
    struct mep_start_facts packed[] = {on_siblings(0, 0, 1), on_siblings(1, 1, 1),
                                       on_siblings(2, 2, 1)};
    check_advice(report(packed, 3), "advice for ranks 0-1: threads run on hardware threads of the "
                                    "same core, though a has 4 cores for 3 threads;");
    struct mep_start_facts narrow[] = {on_siblings(0, 1, 2), on_siblings(2, 5, 2)};
    check_advice(report(narrow, 2), "advice for rank 0: threads run on hardware threads");
    struct mep_start_facts paired[] = {on_siblings(0, 1, 1), on_siblings(0, 1, 1)};
    check_advice(report(paired, 2), "advice for ranks 0-1: threads run on hardware threads");

    /* With more threads than cores there is nothing better, whether ranks get a core or a CPU. */
    struct mep_start_facts by_core[8], by_cpu[8],
        whole[] = {on_siblings(0, 3, 4), on_siblings(4, 7, 4)};
    for (int i = 0; i < 8; i++) {
        by_core[i] = on_siblings(i / 2 * 2, i / 2 * 2 + 1, 1);
        by_cpu[i] = on_siblings(i, i, 1);
    }
    CHECK(!strstr(report(by_core, 8), "advice"));
    CHECK(!strstr(report(by_cpu, 8), "advice"));
    CHECK(!strstr(report(whole, 2), "advice"));
}

static void cores_are_read_from_sysfs(void)
{
    cpu_set_t cpus = on("a", 1, 3, 1).cpus, cores;
    char text[32];
    CHECK_EQ(mep_cpus_cores(TEST_DIRECTORY "/unit/siblings", &cpus, &cores), 3);
    mep_cpus_list(&cores, text, sizeof text);
    CHECK_TEXT(text, "0-2");
    CHECK_EQ(mep_cpus_cores(TEST_DIRECTORY "/absent", &cpus, &cores), 0);
    CHECK(CPU_EQUAL(&cpus, &cores));
}

static void namespaces_explain_a_denial(void)
{
    struct mep_start_facts ranks[] = {on("a", 0, 0, 1), on("b", 0, 0, 1), on("a", 1, 1, 1),
                                      on("b", 1, 1, 1)};
    for (int i = 0; i < 4; i++)
        ranks[i].user_namespace = ranks[i].pid_namespace = ranks[i].node;
    ranks[0].cma_denied = ranks[2].cma_denied = true;
    check_advice(report(ranks, 4), "advice for ranks 0,2: CMA is denied, so");
    ranks[2].user_namespace = 7;
    check_advice(report(ranks, 4),
                 "advice for ranks 0,2: CMA is denied between different user namespaces,");
    ranks[2].pid_namespace = 8;
    CHECK(strstr(report(ranks, 4), "different user and PID namespaces"));
    ranks[2].user_namespace = 0;
    CHECK(strstr(report(ranks, 4), "different PID namespaces"));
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

static void a_progress_thread_needs_no_communicator(void)
{
    struct mep_end_facts rank = {.polled = 1, .endpoints = 8, .most_comms = 1};
    mep_settings.progress = true;
    check_advice(outcome(rank),
                 "advice for rank 1: a thread that only waits or tests kept taking endpoint 0 ");
    CHECK(strstr(outcome(rank), "remove it, since MEP has"));
    mep_settings.progress = false;
    CHECK(strstr(outcome(rank), "remove it and set MEP_PROGRESS=on"));
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(well_placed_job_gets_only_the_table),
        CASE(threads_on_too_few_cpus),
        CASE(ranks_that_are_not_pinned_apart),
        CASE(rank_across_numa_nodes),
        CASE(mpirun_gave_way_to_another_job),
        CASE(hardware_threads_are_not_cores),
        CASE(cores_are_read_from_sysfs),
        CASE(namespaces_explain_a_denial),
        CASE(a_progress_thread_needs_no_communicator),
        CASE(long_lists_are_cut),
        CASE(remedy_for_shared_endpoints_fits_the_cause),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
