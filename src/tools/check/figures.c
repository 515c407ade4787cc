/* Reads a report. It may have come by mail, so nothing in it is trusted. */
#include "figures.h"

#include "util/parse.h"
#include "util/system.h"
#include <errno.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

const char *const result_names[RESULTS] = {"ok", "hung", "failed", "wrong"};

struct reader {
    struct figures *figures;
    void *hosts;                  /* a tree, by name */
    char *rest;                   /* of the line */
    const char *expected, *found; /* at the first mistake */
};

static char *take_word(struct reader *reader)
{
    char *word = reader->rest + strspn(reader->rest, BLANKS), *end = word + strcspn(word, BLANKS);
    reader->rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static bool expect(struct reader *reader, bool holds, const char *expected, const char *found)
{
    if (!holds && !reader->expected) {
        reader->expected = expected;
        reader->found = found;
    }
    return holds;
}

static const char *take_name(struct reader *reader)
{
    const char *word = take_word(reader);
    expect(reader, *word, "a name", word);
    return word;
}

static const char *take_text(struct reader *reader)
{
    char *text = reader->rest + strspn(reader->rest, BLANKS);
    reader->rest = strchr(text, '\0');
    for (char *end = reader->rest; end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

static unsigned take_count(struct reader *reader)
{
    const char *word = take_word(reader);
    int64_t count = mep_parse_count(word);
    return expect(reader, count >= 0 && count <= INT32_MAX, "a count", word) ? (unsigned)count : 0;
}

static double take_figure(struct reader *reader)
{
    char *word = take_word(reader), *end;
    double figure = strtod(word, &end);
    expect(reader, *word && !*end && isfinite(figure) && figure >= 0, "a number", word);
    return figure;
}

static int take_choice(struct reader *reader, const char *choices, const char *expected)
{
    const char *word = take_word(reader);
    int choice = mep_parse_choice(word, choices);
    return expect(reader, choice >= 0, expected, word) ? choice : 0;
}

static hwloc_bitmap_t take_set(struct reader *reader)
{
    char *word = take_word(reader), *end = word;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (!strcmp(word, "-"))
        return set;
    /* hwloc would take memory for any number. */
    bool valid = *word;
    for (char *next = word; valid && *end; next = end + 1)
        valid = strtoul(next, &end, 10) < MEP_MAX_CPUS && end > next && strchr(",-", *end);
    expect(reader, valid && !hwloc_bitmap_list_sscanf(set, word), "a list such as 0,2-5", word);
    return set;
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const struct host *)a)->name, ((const struct host *)b)->name);
}

static unsigned take_host(struct reader *reader)
{
    struct host key = {.name = take_word(reader)};
    struct host **host = tfind(&key, &reader->hosts, compare_hosts);
    expect(reader, host, "a host of an earlier line", key.name);
    return host ? (unsigned)(*host - reader->figures->hosts) : 0;
}

static void read_host(struct reader *reader)
{
    struct host *host = &reader->figures->hosts[reader->figures->host_count++];
    host->name = take_name(reader);
    host->cores = take_count(reader);
    host->numa_nodes = take_count(reader);
    struct host **known = tsearch(host, &reader->hosts, compare_hosts);
    expect(reader, known && *known == host, "a new host", host->name);
}

static void read_rank(struct reader *reader)
{
    struct rank *rank = &reader->figures->ranks[reader->figures->rank_count++];
    rank->host = take_host(reader);
    rank->number = take_count(reader);
    rank->threads = take_count(reader);
    rank->cpus = take_set(reader);
    rank->cores = take_set(reader);
    rank->numa_nodes = take_set(reader);
}

static void read_device(struct reader *reader)
{
    struct device *device = &reader->figures->devices[reader->figures->device_count++];
    device->host = take_host(reader);
    device->path = take_name(reader);
    device->is_up = take_choice(reader, "down,up", "up or down");
    device->mbps = take_count(reader);
    device->text = take_text(reader);
}

static void read_trial(struct reader *reader)
{
    struct trial *trial = &reader->figures->trials[reader->figures->trial_count++];
    trial->path = take_name(reader);
    trial->round = take_count(reader);
    trial->host = take_host(reader);
    trial->peer = take_host(reader);
    trial->result = take_choice(reader, "ok,hung,failed,wrong", "ok, hung, failed or wrong");
    trial->width = take_count(reader);
    for (int measure = 0; measure < MEASURES; measure++)
        trial->figures[measure] = take_figure(reader);
    trial->text = take_text(reader);
}

static void read_end(struct reader *reader)
{
    reader->figures->is_whole = true;
}

static void read_line(struct reader *reader, bool *has_begun)
{
    static void (*const readers[])(struct reader *) = {read_host, read_rank, read_device,
                                                       read_trial, read_end};
    if (*has_begun) {
        readers[take_choice(reader, "host,rank,device,trial,end",
                            "host, rank, device, trial or end")](reader);
    } else {
        take_choice(reader, "mepcheck-report", "'" REPORT_HEAD "'");
        take_choice(reader, "1", "version 1");
    }
    *has_begun = true;
    const char *rest = take_word(reader);
    expect(reader, !*rest, "the end of the line", rest);
}

static int order(unsigned a, unsigned b)
{
    return (a > b) - (a < b);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    return order(a->host, b->host) ?: order(a->number, b->number);
}

static int compare_devices(const void *left, const void *right)
{
    const struct device *a = left, *b = right;
    return strverscmp(a->path, b->path) ?: order(a->host, b->host);
}

static int compare_trials(const void *left, const void *right)
{
    const struct trial *a = left, *b = right;
    return strverscmp(a->path, b->path) ?: order(a->width, b->width) ?: order(a->round, b->round) ?: order(a->host, b->host);
}

static void keep_node(void *host)
{
    (void)host;
}

int figures_read(struct figures *figures, char *text, struct mep_problem *problem)
{
    size_t lines = 1;
    for (char *c = text; *c; c++) {
        lines += *c == '\n' || *c == '\r';
        /* It would reach the terminal. */
        if (((unsigned char)*c < ' ' && !strchr("\t\r\n", *c)) || *c == 0x7f)
            *c = '?';
    }
    *figures = (struct figures){.hosts = mep_alloc(lines * sizeof(struct host)),
                                .ranks = mep_alloc(lines * sizeof(struct rank)),
                                .devices = mep_alloc(lines * sizeof(struct device)),
                                .trials = mep_alloc(lines * sizeof(struct trial))};
    struct reader reader = {.figures = figures};
    bool has_begun = false;
    unsigned number = 0;
    text += strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    for (; *text && !reader.expected; number++) {
        char *end = text + strcspn(text, "\r\n");
        reader.rest = text + strspn(text, BLANKS);
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (*reader.rest && *reader.rest != '#')
            read_line(&reader, &has_begun);
    }
    tdestroy(reader.hosts, keep_node);
    if (reader.expected)
        return mep_problem_set(problem, -EINVAL, "line %u: expected %s, not '%.80s'", number,
                               reader.expected, reader.found);
    if (!figures->host_count)
        return mep_problem_set(problem, -EINVAL, "it names no host");
    qsort(figures->ranks, figures->rank_count, sizeof(struct rank), compare_ranks);
    qsort(figures->devices, figures->device_count, sizeof(struct device), compare_devices);
    qsort(figures->trials, figures->trial_count, sizeof(struct trial), compare_trials);
    return 0;
}

void figures_free(struct figures *figures)
{
    for (size_t i = 0; i < figures->rank_count; i++) {
        hwloc_bitmap_free(figures->ranks[i].cpus);
        hwloc_bitmap_free(figures->ranks[i].cores);
        hwloc_bitmap_free(figures->ranks[i].numa_nodes);
    }
    free(figures->hosts);
    free(figures->ranks);
    free(figures->devices);
    free(figures->trials);
}

size_t figures_count_alike(const struct figures *figures, const struct device *first)
{
    const struct device *end = first;
    while (end < figures->devices + figures->device_count && !strcmp(end->path, first->path))
        end++;
    return (size_t)(end - first);
}
