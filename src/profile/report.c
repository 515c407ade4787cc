#include "profile/report.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

struct mep_amount mep_record_sum(const struct mep_record *record, enum mep_record_table table)
{
    struct mep_amount sum = {0};
    for (struct mep_rows r = mep_record_rows(record, table); r.row < r.end; r.row++)
        mep_amount_add(&sum, r.row->amount);
    return sum;
}

uint64_t mep_record_busiest_ns(const struct mep_record *record)
{
    uint64_t most = 0;
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_THREAD); r.row < r.end; r.row++)
        most = r.row->amount.ns > most ? r.row->amount.ns : most;
    return most;
}

static void add_rank(struct mep_report *report, uint32_t rank)
{
    const struct mep_record *record = report->ranks[rank];
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_FUNCTION); r.row < r.end; r.row++) {
        struct mep_function *function = &report->functions[r.row->key];
        uint64_t ns = r.row->amount.ns;
        function->name = report->function_names[r.row->key];
        mep_amount_add(&function->amount, r.row->amount);
        mep_amount_add(&report->amount, r.row->amount);
        if (!function->rank_count || ns < function->least_ns)
            function->least_ns = ns;
        if (!function->rank_count || ns > function->most_ns) {
            function->most_ns = ns;
            function->slowest_rank = rank;
        }
        report->function_count += !function->rank_count++;
    }
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_SIZE); r.row < r.end; r.row++)
        mep_amount_add(&report->functions[r.row->key].sizes[r.row->second], r.row->amount);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct mep_function *a = left, *b = right;
    if (!a->name || !b->name)
        return !a->name - !b->name;
    if (a->amount.ns != b->amount.ns)
        return a->amount.ns > b->amount.ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static uint32_t count_hosts(const struct mep_report *report)
{
    const char **hosts = mep_alloc(report->rank_count * sizeof *hosts);
    uint32_t count = 1;
    for (uint32_t rank = 0; rank < report->rank_count; rank++)
        hosts[rank] = report->ranks[rank]->host;
    qsort(hosts, report->rank_count, sizeof *hosts, by_name);
    for (uint32_t i = 1; i < report->rank_count; i++)
        count += strcmp(hosts[i - 1], hosts[i]) != 0;
    free(hosts);
    return count;
}

void mep_report_sum_up(struct mep_report *report)
{
    uint64_t busy_ns = 0, wall_ns = 0;
    report->functions = mep_alloc_lines(MEP_MAX_FUNCTIONS * sizeof *report->functions);
    for (uint32_t rank = 0; rank < report->rank_count; rank++) {
        const struct mep_record *record = report->ranks[rank];
        add_rank(report, rank);
        busy_ns += mep_record_busiest_ns(record);
        wall_ns += record->wall_ns;
        report->wall_ns = record->wall_ns > report->wall_ns ? record->wall_ns : report->wall_ns;
    }
    qsort(report->functions, MEP_MAX_FUNCTIONS, sizeof *report->functions, by_falling_time);
    mep_report_sum_up_sites(report);
    report->mpi_share = mep_share(busy_ns, wall_ns);
    report->host_count = count_hosts(report);
    struct tm utc;
    strftime(report->started_text, sizeof report->started_text, "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&report->started, &utc));
}

void mep_report_clear(struct mep_report *report)
{
    for (size_t i = 0; i < report->place_count; i++) {
        free(report->places[i].function);
        free(report->places[i].file);
    }
    free(report->places);
    free(report->sites);
    free(report->functions);
}
