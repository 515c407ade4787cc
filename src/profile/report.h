/* The profile of a whole job, as rank 0 holds it, and its three forms. No MPI is involved. */
#ifndef MEP_PROFILE_REPORT_H
#define MEP_PROFILE_REPORT_H

#include "profile/places.h"
#include "profile/record.h"
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

/* One function over all ranks. */
struct mep_function {
    const char *name;
    struct mep_amount amount, sizes[MEP_SIZE_CLASSES];
    uint32_t rank_count;        /* that call it */
    uint64_t least_ns, most_ns; /* among those */
    uint32_t slowest_rank;
};

/* The calls of one function from one line or, if that is not known, address, over all ranks. */
struct mep_call_site {
    const char *name;
    const struct mep_source_place *place;
    struct mep_amount amount;
    uint32_t rank_count, slowest_rank;
    uint64_t most_ns;
};

struct mep_report {
    const char *library;
    const char *const *command; /* ends with NULL */
    const char *const *function_names;
    time_t started;
    uint32_t rank_count;
    const struct mep_record **ranks;

    /* mep_report_sum_up sets these. */
    struct mep_amount amount;
    uint64_t wall_ns; /* the longest */
    double mpi_share;
    uint32_t host_count, function_count;
    struct mep_function *functions; /* by falling time */
    struct mep_call_site *sites;    /* likewise */
    struct mep_source_place *places;
    size_t site_count, place_count;
    char started_text[24];
};

void mep_report_sum_up(struct mep_report *report);
/* Frees what that has made. */
void mep_report_clear(struct mep_report *report);
/* sites.c: a part of summing up. */
void mep_report_sum_up_sites(struct mep_report *report);

/* The sum of a table, and the time in MPI of the thread that has most. */
struct mep_amount mep_record_sum(const struct mep_record *record, enum mep_record_table table);
uint64_t mep_record_busiest_ns(const struct mep_record *record);

static inline double mep_share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline double mep_seconds(uint64_t ns)
{
    return (double)ns / 1e9;
}

/* The locale must be C's. */
typedef void mep_report_fn(FILE *file, const struct mep_report *report);
mep_report_fn mep_report_text, mep_report_json, mep_report_html;

#endif
