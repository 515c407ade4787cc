/* What mepcheck has found and measured, as its report holds it, and the judgement on that. Nothing
 * here calls MPI or reads a clock. doc/acceptance.md gives the format. */
#ifndef MEPCHECK_FIGURES_H
#define MEPCHECK_FIGURES_H

#include "util/message.h"
#include <hwloc.h>
#include <stdbool.h>
#include <stdio.h>

#define REPORT_HEAD "mepcheck-report 1"

enum status { STATUS_PASSED, STATUS_BROKEN, STATUS_REFUSED, STATUS_SLOW };

/* Of a trial. Where its ranks differ, the highest counts. */
enum result { RESULT_OK, RESULT_HUNG, RESULT_FAILED, RESULT_WRONG, RESULTS };
extern const char *const result_names[RESULTS];

struct host {
    const char *name;
    unsigned cores, numa_nodes;
};

struct rank {
    unsigned host, number, threads;
    hwloc_bitmap_t cpus, cores, numa_nodes;
};

/* A driver such as ofi, one of its NICs such as ofi/mlx5_0, or a GPU such as gpu0. */
struct device {
    unsigned host;
    const char *path;
    bool is_up;
    unsigned mbps;    /* 0 if unknown */
    const char *text; /* its address or title, or why it is not up */
};

enum measure { LATENCY_US, MB_PER_S, SPEEDUP, MEASURES };

/* A short job on one host, or between a host and its peer. */
struct trial {
    const char *path;
    unsigned round, host, peer;
    enum result result;
    unsigned width;           /* its ranks, or the threads of each */
    double figures[MEASURES]; /* 0 if not measured */
    const char *text;         /* what it has said */
};

/* Devices are sorted by path and host, and trials by path, width and round. */
struct figures {
    struct host *hosts;
    struct rank *ranks;
    struct device *devices;
    struct trial *trials;
    size_t host_count, rank_count, device_count, trial_count;
    bool is_whole;
};

/* figures.c: cuts up `text`, into which the result points. Returns 0 or -EINVAL. */
int figures_read(struct figures *figures, char *text, struct mep_problem *problem);
void figures_free(struct figures *figures);
/* How many devices from `first` on have its path. */
size_t figures_count_alike(const struct figures *figures, const struct device *first);

enum finding { BROKEN, SLOW, PINNING, NOTE, FINDINGS };

struct verdict {
    const struct figures *figures;
    FILE *lines[FINDINGS];
    bool *blamed[FINDINGS]; /* by host */
};

/* verdict.c: writes a table, the findings and the verdict. */
enum status judge(const struct figures *figures, FILE *out);
void add_finding(struct verdict *verdict, enum finding kind, const char *format, ...)
    MEP_PRINTF(3, 4);
/* Names the first few of a set of hosts, and counts the rest. */
const char *list_hosts(const struct figures *figures, const bool set[],
                       char text[MEP_MESSAGE_BYTES]);

/* judge_*.c */
void judge_devices(struct verdict *verdict);
void judge_pinning(struct verdict *verdict);
/* Those of one path. */
void judge_trials(struct verdict *verdict, const struct trial trials[], size_t count);
/* The figure that `share` of the trials do not beat, or 0 if none has one. */
double quantile(const struct trial trials[], size_t count, enum measure measure, double share);

#endif
