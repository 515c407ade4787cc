#include "pm/hosts/srun.h"

#include "pm/hosts/batch.h"
#include "pm/hydra/mep_hydra.h"
#include "util/parse.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* srun reads these as options, which would give a proxy the share and the binding of one task. Each
 * also has a form for every component of a heterogeneous job. */
#define PER_TASK                                                                                   \
    "SLURM_NTASKS_PER_* SLURM_CPUS_PER_* SRUN_CPUS_PER_TASK* SLURM_THREADS_PER_CORE* SLURM_HINT* " \
    "SLURM_MEM_PER_[CG]PU* SLURM_GPUS SLURM_GPUS_*_GROUP_* SLURM_GPUS_PER_* SLURM_TRES_PER_TASK* " \
    "SLURM_*_BIND* SLURM_DISTRIBUTION* SLURM_HOSTFILE SLURM_EXACT SLURM_EXCLUSIVE"
#define GPU_LISTS "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK GPU_DEVICE_ORDINAL"
/* Precedes the proxies' numbers by task. Without it, a proxy has its task's number. */
#define BY_TASK "ids="

static const char *name_of(const char *variable)
{
    return mep_keep_prefix(variable, strcspn(variable, "="));
}

static bool equals(const char *text, const char *or_null)
{
    return or_null && !strcmp(text, or_null);
}

/* Slurm lists all of the job's GPUs on a host: by its numbers, by UUID, or in a cgroup from 0. */
static bool is_slurms_choice(const char *gpus, const struct mep_words *inherited)
{
    const char *count = mep_words_get(inherited, "SLURM_GPUS_ON_NODE");
    struct mep_words listed = mep_words_split(gpus, ",");
    bool plain = count && mep_parse_count(count) == (int64_t)listed.count;
    for (size_t i = 0; i < listed.count; i++)
        plain &= mep_parse_count(listed.at[i]) < 0 || mep_parse_count(listed.at[i]) == (int64_t)i;
    return plain || equals(gpus, mep_words_get(inherited, "SLURM_JOB_GPUS")) ||
           equals(gpus, mep_words_get(inherited, "SLURM_STEP_GPUS"));
}

struct mep_words mep_srun_lost_variables(const struct mep_words *inherited)
{
    struct mep_words lost = {0};
    for (size_t i = 0; i < inherited->count; i++) {
        const char *variable = inherited->at[i], *name = name_of(variable);
        if (variable[strlen(name)] && (mep_words_match(PER_TASK " SLURM_NTASKS", name) ||
                                       (mep_words_match(GPU_LISTS, name) &&
                                        !is_slurms_choice(variable + strlen(name) + 1, inherited))))
            mep_words_add(&lost, variable);
    }
    return lost;
}

/* The proxies in one component of the job. An ordinary job is a single one. */
struct component {
    const char *suffix; /* of its variables */
    struct mep_hosts allocated, used;
    struct mep_words hosts, ids;
    bool in_order; /* Slurm's, in which it numbers the tasks unless told otherwise */
};

static const char *variable_of(const struct component *component, const char *name)
{
    return getenv(mep_keep_text("%s%s", name, component->suffix));
}

static void add_proxy(struct component components[], int count, const char *host, int id)
{
    struct component *home = components;
    for (int c = count - 1; c >= 0; c--) {
        if (mep_hosts_find(&components[c].allocated, host))
            home = &components[c];
    }
    if (home->hosts.count) {
        const struct mep_host *own = mep_hosts_find(&home->allocated, host);
        const struct mep_host *last =
            mep_hosts_find(&home->allocated, home->hosts.at[home->hosts.count - 1]);
        home->in_order &= own && last && last < own;
    }
    mep_hosts_add(&home->used, &(struct mep_host){.name = host, .slots = 1});
    mep_words_add(&home->hosts, host);
    mep_words_add(&home->ids, mep_keep_text("%d", id));
}

/* Whether the job's GPUs depend on the shape of its steps. */
static bool counts_gpus_by_task(const struct component *component)
{
    const char *tres = variable_of(component, "SLURM_TRES_PER_TASK");
    return variable_of(component, "SLURM_GPUS_PER_TASK") || variable_of(component, "SLURM_GPUS") ||
           variable_of(component, "SLURM_NTASKS_PER_GPU") || (tres && strstr(tres, "gpu"));
}

static void add_options(struct mep_words *argv, const struct component *component)
{
    const char *given = getenv("HYDRA_LAUNCHER_EXTRA_ARGS");
    struct mep_words extra = mep_words_split(given ? given : "", " ");
    /* Such a step has all of the job's resources, but only one task on a host. */
    bool repeats = component->used.count < component->hosts.count;
    bool external = given && strstr(given, MEP_SRUN_EXTERNAL) && !repeats;
    mep_words_add(argv, mep_keep_text("--nodelist=%s", mep_words_join(&component->hosts, ",")));
    mep_words_add(argv, mep_keep_text("--nodes=%zu", component->used.count));
    mep_words_add(argv, mep_keep_text("--ntasks=%zu", component->hosts.count));
    mep_words_add_split(argv, "--input=all --export=ALL --cpu-bind=none --mpi=none");
    if (!component->in_order)
        mep_words_add(argv, "--distribution=arbitrary");
    if (repeats)
        mep_words_add(argv, "--overcommit");
    /* A step that asks for no GPU inherits the job's request. Slurm does not count a step's GPUs by
     * socket, so one that asks in this way gets all that the job has on each host. */
    if (!external && counts_gpus_by_task(component))
        mep_words_add(argv, "--gpus-per-socket=1");
    for (size_t i = 0; i < extra.count; i++) {
        if (external || strcmp(extra.at[i], MEP_SRUN_EXTERNAL) != 0)
            mep_words_add(argv, extra.at[i]);
    }
}

/* Through env, since a later spawn needs Hydra's own variables as they are. */
static struct mep_words begin_command(const char *srun, const struct mep_words *variables)
{
    struct mep_words argv = {0};
    mep_words_add(&argv, "/usr/bin/env");
    for (size_t i = 0; i < variables->count; i++) {
        if (mep_words_match(PER_TASK, name_of(variables->at[i])))
            mep_words_add(&argv, mep_keep_text("--unset=%s", name_of(variables->at[i])));
    }
    /* For spawns, and jobs side by side. Before 20.11, Slurm would refuse the option. */
    mep_words_add(&argv, "SLURM_OVERLAP=1");
    mep_words_add(&argv, srun);
    return argv;
}

char **mep_srun_command(const char *srun, const char *const hosts[], int host_count,
                        char *const proxy[])
{
    struct mep_words variables = {0}, ids = {0};
    for (char **variable = environ; *variable; variable++)
        mep_words_add(&variables, *variable);
    struct mep_words suffixes = mep_slurm_components(&variables);
    struct mep_words argv = begin_command(srun, &variables);
    int count = (int)suffixes.count;
    struct component *components = mep_keep(count * sizeof *components);
    for (int c = 0; c < count; c++) {
        components[c] = (struct component){.suffix = suffixes.at[c], .in_order = true};
        const char *list = variable_of(&components[c], "SLURM_JOB_NODELIST");
        if (list)
            mep_hosts_parse_list(&components[c].allocated, list, &(struct mep_problem){""});
    }
    for (int id = 0; id < host_count; id++)
        add_proxy(components, count, hosts[id], id);
    for (int c = 0; c < count; c++)
        mep_words_add_all(&ids, &components[c].ids);
    const char *last_word =
        count > 1 ? mep_keep_text(BY_TASK "%s", mep_words_join(&ids, ",")) : "-1";

    const char *joint = "";
    for (int c = 0; c < count; c++) {
        if (!components[c].hosts.count)
            continue;
        mep_words_add_split(&argv, joint);
        joint = ":";
        if (count > 1)
            mep_words_add(&argv, mep_keep_text("--het-group=%d", c));
        add_options(&argv, &components[c]);
        for (char *const *word = proxy; *word; word++)
            mep_words_add(&argv, *word);
        mep_words_add(&argv, last_word);
    }
    return (char **)argv.at;
}

const char *mep_srun_proxy_id(const char *last_word, const char *task)
{
    if (strncmp(last_word, BY_TASK, strlen(BY_TASK)) != 0)
        return strcmp(last_word, "-1") != 0 ? last_word : task;
    struct mep_words ids = mep_words_split(last_word + strlen(BY_TASK), ",");
    return (size_t)mep_parse_count(task) < ids.count ? ids.at[mep_parse_count(task)] : task;
}
