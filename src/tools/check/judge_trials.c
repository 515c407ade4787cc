/* Finds the hosts and links that fail, or that are slower than their like. */
#include "figures.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

/* Trials are held against the upper quartile of their like, which stands for sound hardware even
 * if most links touch a bad host. Latency has more room, since it varies with the switches on the
 * way. A NIC at half its rate must show. */
#define SOUND_QUANTILE 0.75
static const double slow_below[MEASURES] = {[LATENCY_US] = 0.4, [MB_PER_S] = 0.7, [SPEEDUP] = 0.6};
#define POOR_SPEEDUP_PER_THREAD 0.5
enum { FEWEST_IN_ROUND = 4 };

static const char *const units[MEASURES] = {"us", "MB/s", "times one thread's rate"};

static int compare_figures(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(const struct trial trials[], size_t count, enum measure measure, double share)
{
    double *figures = mep_alloc((count + 1) * sizeof *figures), found = 0;
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        if (trials[i].result == RESULT_OK && trials[i].figures[measure] > 0)
            figures[known++] = trials[i].figures[measure];
    }
    qsort(figures, known, sizeof *figures, compare_figures);
    if (known) {
        size_t worse = (size_t)(share * (double)(known - 1) + 0.5);
        found = figures[measure == LATENCY_US ? known - 1 - worse : worse];
    }
    free(figures);
    return found;
}

/* What is amiss with a trial: NOTE stands for nothing. */
struct fault {
    enum finding kind;
    enum measure measure;
    double sound;
};

static size_t count_alike(const struct trial trials[], size_t count, bool same_round)
{
    size_t alike = 0;
    while (alike < count && trials[alike].width == trials->width &&
           (!same_round || trials[alike].round == trials->round))
        alike++;
    return alike;
}

static void mark_slow(const struct trial trials[], size_t count, const struct trial like[],
                      size_t like_count, struct fault faults[])
{
    for (int measure = 0; measure < MEASURES; measure++) {
        double sound = quantile(like, like_count, measure, SOUND_QUANTILE);
        for (size_t i = 0; i < count; i++) {
            double own = trials[i].figures[measure];
            if (trials[i].result == RESULT_OK && own > 0 &&
                (measure == LATENCY_US ? sound / own : own / sound) < slow_below[measure])
                faults[i] = (struct fault){SLOW, measure, sound};
        }
    }
}

/* A round's pairs are equally far apart, and share the fabric alike. */
static void find_faults(const struct trial trials[], size_t count, struct fault faults[])
{
    for (size_t i = 0; i < count; i++)
        faults[i] = (struct fault){.kind = trials[i].result == RESULT_OK ? NOTE : BROKEN};
    for (size_t first = 0, wide; first < count; first += wide) {
        wide = count_alike(trials + first, count - first, false);
        for (size_t i = first, round; i < first + wide; i += round) {
            round = count_alike(trials + i, first + wide - i, true);
            bool is_enough = round >= FEWEST_IN_ROUND;
            mark_slow(trials + i, round, trials + (is_enough ? i : first), is_enough ? round : wide,
                      faults + i);
        }
    }
}

static const char *describe(const struct trial *trial, const struct fault *fault,
                            char text[MEP_MESSAGE_BYTES])
{
    static const char *const results[RESULTS] = {"", "no end in time", "failure", "wrong data"};
    if (fault->kind == SLOW)
        snprintf(text, MEP_MESSAGE_BYTES, "%.6g %s, where others have %.6g",
                 trial->figures[fault->measure], units[fault->measure], fault->sound);
    else
        snprintf(text, MEP_MESSAGE_BYTES, "%s%s%s", results[trial->result],
                 *trial->text ? ": " : "", trial->text);
    return text;
}

/* Of one host: the trials that count, and those of them that have the fault. */
struct tally {
    unsigned trials, faults;
    bool is_told;
};

/* One link alone does not say which end is at fault. */
static bool is_culprit(const struct tally *tally)
{
    return tally->faults >= 2 && tally->faults == tally->trials;
}

static void blame(struct verdict *verdict, enum finding kind, const struct trial trials[],
                  const struct fault faults[], size_t count)
{
    const struct host *hosts = verdict->figures->hosts;
    struct tally *tallies = mep_alloc_lines(verdict->figures->host_count * sizeof *tallies);
    char text[MEP_MESSAGE_BYTES];
    for (size_t i = 0; i < 2 * count; i++) {
        struct tally *tally = &tallies[i % 2 ? trials[i / 2].peer : trials[i / 2].host];
        tally->trials += kind == BROKEN || faults[i / 2].kind != BROKEN;
        tally->faults += faults[i / 2].kind == kind;
    }
    for (size_t i = 0; i < count; i++) {
        const struct trial *trial = &trials[i];
        if (faults[i].kind != kind)
            continue;
        describe(trial, &faults[i], text);
        if (!is_culprit(&tallies[trial->host]) && !is_culprit(&tallies[trial->peer]))
            add_finding(verdict, kind, "%s between %s and %s: %s", trial->path,
                        hosts[trial->host].name, hosts[trial->peer].name, text);
        for (int end = 0; end < 2; end++) {
            unsigned host = end ? trial->peer : trial->host;
            if (!is_culprit(&tallies[host]) || tallies[host].is_told)
                continue;
            tallies[host].is_told = verdict->blamed[kind][host] = true;
            add_finding(verdict, kind, "%s on %s%s: %s", trial->path, hosts[host].name,
                        trial->host == trial->peer ? "" : ", with every partner", text);
        }
    }
    free(tallies);
}

static void add_notes(struct verdict *verdict, const struct trial trials[], size_t count)
{
    const struct trial *talker = NULL, *poor = NULL;
    bool *poor_hosts = mep_alloc_lines(verdict->figures->host_count);
    char hosts[MEP_MESSAGE_BYTES];
    for (const struct trial *trial = trials; trial < trials + count; trial++) {
        double speedup = trial->figures[SPEEDUP];
        if (trial->result != RESULT_OK)
            continue;
        talker = talker || !*trial->text ? talker : trial;
        if (speedup > 0 && speedup < POOR_SPEEDUP_PER_THREAD * trial->width) {
            poor = poor ? poor : trial;
            poor_hosts[trial->host] = poor_hosts[trial->peer] = true;
        }
    }
    if (talker)
        add_finding(verdict, NOTE, "%s: %s", talker->path, talker->text);
    if (poor)
        add_finding(verdict, NOTE, "%s on %s: %u threads reach only %.1f times the rate of one",
                    poor->path, list_hosts(verdict->figures, poor_hosts, hosts), poor->width,
                    poor->figures[SPEEDUP]);
    free(poor_hosts);
}

void judge_trials(struct verdict *verdict, const struct trial trials[], size_t count)
{
    struct fault *faults = mep_alloc(count * sizeof *faults);
    char text[MEP_MESSAGE_BYTES];
    size_t broken = 0;
    find_faults(trials, count, faults);
    for (size_t i = 0; i < count; i++)
        broken += faults[i].kind == BROKEN;
    /* The host that notices is seldom the cause. */
    if (broken && !strcmp(trials->path, "all"))
        add_finding(verdict, BROKEN, "the job on all hosts: %s", describe(trials, faults, text));
    else if (broken == count && count > 1)
        add_finding(verdict, BROKEN, "%s in all %zu trials: %s", trials->path, count,
                    describe(trials, faults, text));
    else
        blame(verdict, BROKEN, trials, faults, count);
    blame(verdict, SLOW, trials, faults, count);
    add_notes(verdict, trials, count);
    free(faults);
}
