/* Puts the findings together, under a table of the figures. */
#include "figures.h"

#include "util/system.h"
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_HOSTS = 6 };

static const char *const labels[FINDINGS] = {"broken", "slow", "bad pinning", "note"};

void add_finding(struct verdict *verdict, enum finding kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(verdict->lines[kind], "%s: ", labels[kind]);
    vfprintf(verdict->lines[kind], format, arguments);
    fputc('\n', verdict->lines[kind]);
    va_end(arguments);
}

const char *list_hosts(const struct figures *figures, const bool set[],
                       char text[MEP_MESSAGE_BYTES])
{
    size_t count = 0, used = 0;
    text[0] = '\0';
    for (size_t host = 0; host < figures->host_count; host++) {
        if (set[host] && count++ < LISTED_HOSTS)
            used += snprintf(text + used, MEP_MESSAGE_BYTES - used, "%s%.70s", used ? "," : "",
                             figures->hosts[host].name);
    }
    if (count > LISTED_HOSTS)
        snprintf(text + used, MEP_MESSAGE_BYTES - used, " and %zu more", count - LISTED_HOSTS);
    return text;
}

static void print_row(const struct trial trials[], size_t count, FILE *out)
{
    static const int decimals[MEASURES] = {2, 0, 1};
    size_t passed = 0;
    for (size_t i = 0; i < count; i++)
        passed += trials[i].result == RESULT_OK;
    fprintf(out, "%-20s %6zu %6zu", trials->path, count, passed);
    for (int measure = 0; measure < MEASURES; measure++) {
        char cell[64] = "-";
        double median = quantile(trials, count, measure, 0.5);
        if (median > 0)
            snprintf(cell, sizeof cell, "%.*f (%.*f)", decimals[measure], median, decimals[measure],
                     quantile(trials, count, measure, 0));
        fprintf(out, " %17s", cell);
    }
    fputc('\n', out);
}

static void judge_paths(struct verdict *verdict, FILE *out)
{
    const struct figures *figures = verdict->figures;
    const struct trial *last = figures->trials + figures->trial_count;
    fprintf(out, "%zu ranks on %zu host%s. A figure is the median, with the worst in brackets.\n\n",
            figures->rank_count, figures->host_count, figures->host_count > 1 ? "s" : "");
    fprintf(out, "%-20s %6s %6s %17s %17s %17s\n", "path", "trials", "passed", "latency, us",
            "MB/s", "threads' speedup");
    for (const struct trial *first = figures->trials, *end = first; first < last; first = end) {
        while (end < last && !strcmp(end->path, first->path))
            end++;
        print_row(first, (size_t)(end - first), out);
        judge_trials(verdict, first, (size_t)(end - first));
    }
    fputc('\n', out);
}

/* In full, for scontrol or pdsh. */
static void print_blamed(const struct verdict *verdict, enum finding kind, FILE *out)
{
    bool any = false;
    for (size_t host = 0; host < verdict->figures->host_count; host++) {
        if (!verdict->blamed[kind][host])
            continue;
        if (!any)
            fprintf(out, "%s hosts: ", labels[kind]);
        fprintf(out, "%s%s", any ? "," : "", verdict->figures->hosts[host].name);
        any = true;
    }
    fputs(any ? "\n" : "", out);
}

enum status judge(const struct figures *figures, FILE *out)
{
    struct verdict verdict = {.figures = figures};
    char *texts[FINDINGS];
    size_t lengths[FINDINGS];
    for (int kind = 0; kind < FINDINGS; kind++) {
        verdict.blamed[kind] = mep_alloc_lines(figures->host_count);
        if (!(verdict.lines[kind] = open_memstream(&texts[kind], &lengths[kind])))
            mep_die("mepcheck: out of memory");
    }
    if (!figures->is_whole)
        add_finding(&verdict, BROKEN, "the report is cut short, so the check has not ended");
    else if (!figures->trial_count)
        add_finding(&verdict, BROKEN, "nothing was found that could be checked");
    judge_devices(&verdict);
    judge_paths(&verdict, out);
    judge_pinning(&verdict);

    for (int kind = FINDINGS - 1; kind >= 0; kind--) {
        fclose(verdict.lines[kind]);
        fputs(texts[kind], out);
        free(texts[kind]);
    }
    print_blamed(&verdict, SLOW, out);
    print_blamed(&verdict, BROKEN, out);
    for (int kind = 0; kind < FINDINGS; kind++)
        free(verdict.blamed[kind]);
    enum status status = lengths[BROKEN]                     ? STATUS_BROKEN
                         : lengths[SLOW] || lengths[PINNING] ? STATUS_SLOW
                                                             : STATUS_PASSED;
    fprintf(out, "verdict: %s\n",
            status == STATUS_BROKEN ? "BROKEN"
            : lengths[SLOW]         ? "SLOW, though all data was right"
            : lengths[PINNING]      ? "BADLY PINNED, though all data was right"
                                    : "PASSED");
    return status;
}
