#include "pm/hosts/batch.h"

#include "pm/cli/text.h"
#include "util/parse.h"
#include <errno.h>
#include <string.h>

typedef int reader(const char *value, const struct mep_words *environment, struct mep_hosts *hosts,
                   struct mep_problem *problem);

static int add_counted(struct mep_hosts *hosts, const char *name, const char *count,
                       struct mep_problem *problem)
{
    return mep_hosts_parse_list(hosts, mep_keep_text("%s:%s", name, count ? count : ""), problem);
}

struct mep_words mep_slurm_components(const struct mep_words *environment)
{
    struct mep_words suffixes = {0};
    const char *size = mep_words_get(environment, "SLURM_HET_SIZE");
    for (int c = 0; size && c < mep_parse_count(size); c++) {
        const char *suffix = mep_keep_text("_HET_GROUP_%d", c);
        if (!mep_words_get(environment, mep_keep_text("SLURM_JOB_NODELIST%s", suffix)))
            break;
        mep_words_add(&suffixes, suffix);
    }
    if (!suffixes.count)
        mep_words_add(&suffixes, "");
    return suffixes;
}

/* The counts of `tasks` are such as "4(x2),3". */
static int read_component(const char *list, const char *tasks, struct mep_hosts *hosts,
                          struct mep_problem *problem)
{
    struct mep_words names = {0}, groups = mep_words_split(tasks ? tasks : "", ",");
    if (mep_names_expand(list, &names, problem))
        return -EINVAL;
    size_t next = 0;
    for (size_t g = 0; g < groups.count; g++) {
        struct mep_words numbers = mep_words_split(groups.at[g], "(x)");
        int slots, repeats = 1;
        const char *what = "a count in SLURM_TASKS_PER_NODE";
        if (mep_ranks_parse(what, numbers.count ? numbers.at[0] : "", &slots, problem) ||
            (numbers.count > 1 && mep_ranks_parse(what, numbers.at[1], &repeats, problem)))
            return -EINVAL;
        for (; repeats && next < names.count; repeats--)
            mep_hosts_add(hosts, &(struct mep_host){.name = names.at[next++], .slots = slots});
    }
    /* Within a step, the counts are those of the step's hosts only. */
    while (next < names.count)
        mep_hosts_add(hosts, &(struct mep_host){.name = names.at[next++], .slots = 1});
    return 0;
}

static int read_slurm(const char *list, const struct mep_words *environment,
                      struct mep_hosts *hosts, struct mep_problem *problem)
{
    struct mep_words suffixes = mep_slurm_components(environment);
    for (size_t c = 0; c < suffixes.count; c++) {
        const char *tasks = mep_keep_text("SLURM_TASKS_PER_NODE%s", suffixes.at[c]);
        if (*suffixes.at[c])
            list =
                mep_words_get(environment, mep_keep_text("SLURM_JOB_NODELIST%s", suffixes.at[c]));
        if (read_component(list, mep_words_get(environment, tasks), hosts, problem))
            return -EINVAL;
    }
    return 0;
}

/* "a 4 b 2" */
static int read_pairs(const char *list, const struct mep_words *environment,
                      struct mep_hosts *hosts, struct mep_problem *problem)
{
    (void)environment;
    struct mep_words words = mep_words_split(list, " ");
    for (size_t i = 0; i < words.count; i += 2) {
        if (add_counted(hosts, words.at[i], words.at[i + 1], problem))
            return -EINVAL;
    }
    return 0;
}

/* "a a b" */
static int read_names(const char *list, const struct mep_words *environment,
                      struct mep_hosts *hosts, struct mep_problem *problem)
{
    (void)environment;
    struct mep_words names = mep_words_split(list, " ");
    return mep_hosts_parse_list(hosts, mep_words_join(&names, ","), problem);
}

static int read_hostfile(const char *path, const struct mep_words *environment,
                         struct mep_hosts *hosts, struct mep_problem *problem)
{
    (void)environment;
    struct mep_words lines;
    int error = mep_text_read(path, &lines, problem);
    return error ? error : mep_hostfile_parse(hosts, path, &lines, problem);
}

/* Lines such as "a 4 all.q@a UNDEFINED". */
static int read_grid_engine(const char *path, const struct mep_words *environment,
                            struct mep_hosts *hosts, struct mep_problem *problem)
{
    (void)environment;
    struct mep_words lines = {0};
    int error = mep_text_read(path, &lines, problem);
    for (size_t i = 0; !error && i < lines.count; i++) {
        struct mep_words words = mep_words_split(lines.at[i], " \t");
        if (words.count)
            error = add_counted(hosts, words.at[0], words.at[1], problem);
    }
    return error;
}

/* In Hydra's order, so that both choose the same where one system runs inside another. */
static const struct source {
    const char *system, *variable;
    reader *read;
} sources[] = {
    {"slurm", "SLURM_JOB_NODELIST", read_slurm},
    {"slurm", "SLURM_NODELIST", read_slurm},
    {"lsf", "LSB_MCPU_HOSTS", read_pairs},
    {"lsf", "LSB_DJOB_HOSTFILE", read_hostfile},
    {"lsf", "LSB_HOSTS", read_names},
    {"sge", "PE_HOSTFILE", read_grid_engine},
    {"pbs", "PBS_NODEFILE", read_hostfile},
    {"cobalt", "COBALT_NODEFILE", read_hostfile},
};

static const struct source *source_of(const struct mep_words *environment, const char *wanted)
{
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        const char *value = mep_words_get(environment, sources[i].variable);
        if (value && *value && (!wanted || !strcmp(wanted, sources[i].system)))
            return &sources[i];
    }
    return NULL;
}

const char *mep_batch_system(const struct mep_words *environment, const char *wanted)
{
    const struct source *source = source_of(environment, wanted);
    return source ? source->system : NULL;
}

int mep_batch_hosts(const char *system, const struct mep_words *environment,
                    struct mep_hosts *hosts, struct mep_problem *problem)
{
    const struct source *source = source_of(environment, system);
    struct mep_problem cause = {"it names no host"};
    int error =
        source->read(mep_words_get(environment, source->variable), environment, hosts, &cause);
    if (error || !hosts->count)
        return mep_problem_set(problem, error ? error : -EINVAL, "%s: %.480s", source->variable,
                               cause.text);
    /* These counts say what there is, not where the user wants ranks. */
    hosts->counted = false;
    return 0;
}
