/* Sums up the call sites of all ranks. */
#include "profile/report.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

/* One row of one rank. */
struct use {
    const char *object;
    const struct mep_row *row;
    const struct mep_source_place *place;
    uint32_t rank;
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_address(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    int order = strcmp(a->object, b->object);
    return order ? order : compare(a->row->second, b->row->second);
}

/* A compiler that inlines or unrolls gives one line several addresses. */
static int compare_sites(const struct use *a, const struct use *b)
{
    int order = compare(mep_site_function(a->row), mep_site_function(b->row));
    if (order || (order = compare(a->place->line, b->place->line)))
        return order;
    return a->place->line ? strcmp(a->place->file, b->place->file) : by_address(a, b);
}

static int by_site_and_rank(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    int order = compare_sites(a, b);
    return order ? order : compare(a->rank, b->rank);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct mep_call_site *a = left, *b = right;
    return compare(b->amount.ns, a->amount.ns);
}

static struct use *list_uses(const struct mep_report *report, size_t *count)
{
    *count = 0;
    for (uint32_t rank = 0; rank < report->rank_count; rank++) {
        struct mep_rows r = mep_record_rows(report->ranks[rank], MEP_BY_SITE);
        *count += (size_t)(r.end - r.row);
    }
    struct use *uses = mep_alloc((*count + 1) * sizeof *uses), *use = uses;
    for (uint32_t rank = 0; rank < report->rank_count; rank++) {
        const struct mep_record *record = report->ranks[rank];
        for (struct mep_rows r = mep_record_rows(record, MEP_BY_SITE); r.row < r.end; r.row++)
            *use++ = (struct use){mep_site_object(record, r.row), r.row, NULL, rank};
    }
    return uses;
}

static void find_places(struct mep_report *report, struct use uses[], size_t count)
{
    qsort(uses, count, sizeof *uses, by_address);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += by_address(&uses[i - 1], &uses[i]) != 0;
    struct mep_source_place *places = report->places = mep_alloc(distinct * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        if (!i || by_address(&uses[i - 1], &uses[i]))
            places[report->place_count++] =
                (struct mep_source_place){.object = uses[i].object, .address = uses[i].row->second};
        uses[i].place = &places[report->place_count - 1];
    }
    for (size_t first = 0, end = 0; first < report->place_count; first = end) {
        while (end < report->place_count && !strcmp(places[end].object, places[first].object))
            end++;
        if (*places[first].object)
            mep_places_name(&places[first], end - first);
    }
}

void mep_report_sum_up_sites(struct mep_report *report)
{
    size_t count;
    struct use *uses = list_uses(report, &count);
    find_places(report, uses, count);
    qsort(uses, count, sizeof *uses, by_site_and_rank);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += compare_sites(&uses[i - 1], &uses[i]) != 0;
    report->sites = mep_alloc(distinct * sizeof *report->sites);
    uint64_t rank_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct use *use = &uses[i];
        bool is_new = !i || compare_sites(use - 1, use);
        if (is_new)
            report->sites[report->site_count++] =
                (struct mep_call_site){.name = report->function_names[mep_site_function(use->row)],
                                       .place = use->place,
                                       .slowest_rank = use->rank};
        struct mep_call_site *site = &report->sites[report->site_count - 1];
        if (is_new || use[-1].rank != use->rank) {
            site->rank_count++;
            rank_ns = 0;
        }
        mep_amount_add(&site->amount, use->row->amount);
        if ((rank_ns += use->row->amount.ns) > site->most_ns) {
            site->most_ns = rank_ns;
            site->slowest_rank = use->rank;
        }
    }
    qsort(report->sites, report->site_count, sizeof *report->sites, by_falling_time);
    free(uses);
}
