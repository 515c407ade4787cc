#include "pm/cli/foreign.h"

#include "pm/hosts/srun.h"
#include "util/parse.h"
#include "util/pinning.h"
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

static bool is(const char *name, const char *pattern)
{
    return !fnmatch(pattern, name, 0);
}

static void set_agent(struct mep_command *command, const char *value)
{
    /* It may list others to fall back on, after a colon. */
    struct mep_words words = mep_words_split(mep_keep_prefix(value, strcspn(value, ":")), " ");
    if (words.count)
        command->options.ssh = words.at[0];
    if (words.count > 1)
        command->options.ssh_args =
            mep_words_join(&(struct mep_words){words.at + 1, words.count - 1}, " ");
}

/* Open MPI reaches UCX through the pml of that name, and libfabric and PSM2 through an mtl. */
static bool choose_network(struct mep_words *settings, const char *name, const char *value)
{
    bool pml = !strcmp(name, "pml"), mtl = !strcmp(name, "mtl");
    if (pml && mep_words_match("ucx ucx,* cm cm,* ^*ucx*", value)) {
        mep_words_set(settings, "MEP_FABRICS", is(value, "ucx*") ? "shm:ucx" : "shm:ofi");
        return true;
    }
    if (mtl ? !mep_words_match("ofi psm2", value) : !is(name, "*_provider_include"))
        return false;
    if (!mtl || is(value, "psm2"))
        mep_words_set(settings, "FI_PROVIDER", value);
    if (mtl && !mep_words_get(settings, "MEP_FABRICS"))
        mep_words_set(settings, "MEP_FABRICS", "shm:ofi");
    return true;
}

bool mep_foreign_mca(struct mep_command *command, const char *name, const char *value)
{
    struct mep_words *settings = &command->settings;
    int on = mep_parse_choice(value, "0|false|no,1|true|yes");
    int copy = mep_parse_choice(value, "cma,none|emulated");
    if (is(name, "btl_*_eager_limit")) {
        bool shared = is(name, "btl_sm_*") || is(name, "btl_vader_*");
        if (shared)
            mep_words_set(settings, "MEP_SHM_EAGER_THRESHOLD", value);
        if (!shared || !mep_words_get(settings, "MEP_EAGER_THRESHOLD"))
            mep_words_set(settings, "MEP_EAGER_THRESHOLD", value);
    } else if (is(name, "btl_*_single_copy_mechanism") && copy >= 0) {
        mep_words_set(settings, "MEP_SHM_LMT", copy ? "shm" : "direct");
    } else if (is(name, "mpi_yield_when_idle") && on >= 0) {
        mep_words_set(settings, "MEP_WAIT", on ? "auto" : "spin");
    } else if (is(name, "rmaps_base_oversubscribe") && on >= 0) {
        command->options.oversubscribe = on ? "" : NULL;
    } else if (is(name, "hwloc_*_binding_policy")) {
        command->options.bind_to = value;
    } else if (is(name, "rmaps_*_mapping_policy")) {
        command->options.map_by = value;
    } else if (is(name, "rmaps_*_ranking_policy")) {
        command->options.rank_by = value;
    } else if (is(name, "plm_slurm_args")) {
        command->options.srun_args = value;
    } else if (is(name, "*_[rs]sh_agent")) {
        set_agent(command, value);
    } else if (is(name, "plm_[rs]sh_args")) {
        command->options.ssh_args = value;
    } else {
        return choose_network(settings, name, value);
    }
    return true;
}

int mep_foreign_binding(struct mep_command *command, struct mep_problem *problem)
{
    enum { PIN, CELL, MAP, DOMAIN, ORDER, KEYS };
    const char *text = command->options.bind_to, *given[KEYS] = {[PIN] = "1"};
    if (!text || !strchr(text, '='))
        return 0;
    struct mep_words words = mep_words_split(text, ";");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.at[i], *equals = strchr(word, '=');
        int key = mep_parse_choice(mep_keep_prefix(word, strcspn(word, "=")),
                                   "pin,cell,map,domain,order");
        if (key < 0 || !equals || (key == PIN && mep_parse_choice(equals + 1, MEP_OFF_ON) < 0))
            return mep_problem_set(
                problem, -EINVAL,
                "-binding does not know '%.100s': use pin=0 or 1, cell=, map=, domain= or order=",
                word);
        given[key] = equals + 1;
    }
    const char *cell = given[CELL] ? given[CELL] : "core";
    const char *domain = given[CELL] ? cell : "auto", *order = given[ORDER], *list = "";
    if (!mep_parse_choice(given[PIN], MEP_OFF_ON))
        domain = "off";
    else if (given[DOMAIN])
        domain = mep_parse_choice(given[DOMAIN], "cell") ? given[DOMAIN] : cell;
    else if (given[MAP] && !mep_parse_choice(given[MAP], "bunch|scatter|spread"))
        domain = cell, order = given[MAP];
    else if (given[MAP])
        list = given[MAP];
    /* As with the variables, a domain's bunch is on every socket, and a list's on the first. */
    if (given[DOMAIN]) {
        domain = mep_pin_intel_domain(domain, order);
        command->options.cell = given[CELL];
    } else if (order && mep_parse_choice(order, "bunch") && !strpbrk(domain, ":[")) {
        domain =
            mep_keep_text("%s:%s", domain, mep_parse_choice(order, "spread") ? order : "scatter");
    }
    /* Both, since an option wins over either variable. */
    mep_words_set(&command->environment, "MEP_PIN_DOMAIN", domain);
    mep_words_set(&command->environment, "MEP_PIN_PROCESSOR_LIST", list);
    command->options.bind_to = NULL;
    return 0;
}

static const char *value_of(const struct mep_words *inherited, const char *variable)
{
    const char *value = mep_words_get(inherited, variable);
    return value && *value ? value : NULL;
}

/* From the first of the variables that is set. */
static void fill(struct mep_command *command, const char **option,
                 const struct mep_words *inherited, const char *variables)
{
    struct mep_words names = mep_words_split(variables, " ");
    for (size_t i = 0; i < names.count && !*option; i++) {
        if ((*option = value_of(inherited, names.at[i])) && !is(names.at[i], "HYDRA_*"))
            mep_words_add(&command->consumed, names.at[i]);
    }
}

/* A variable that holds for the whole job, and that scripts also set by -genv or -env. */
static void fill_for_job(struct mep_command *command, const char **option,
                         const struct mep_words *inherited, const char *name)
{
    struct mep_program none = {0}, *only = command->program_count == 1 ? command->programs : &none;
    const char *value = mep_command_variable(command, only, inherited, name);
    if (!*option && value && value[strspn(value, " ")])
        *option = value;
    mep_words_unset(&only->environment, name);
    mep_words_unset(&command->environment, name);
    mep_words_add(&command->consumed, name);
}

/* Returns what OMPI_MCA_ and PRTE_MCA_ variables would say as options. */
static struct mep_command read_mca_variables(struct mep_command *command,
                                             const struct mep_words *inherited)
{
    struct mep_command said = {0};
    struct mep_words variables = {0};
    mep_words_add_all(&variables, inherited);
    mep_words_add_all(&variables, &command->environment);
    if (command->program_count == 1)
        mep_words_add_all(&variables, &command->programs->environment);
    for (size_t i = 0; i < variables.count; i++) {
        const char *variable = variables.at[i];
        if (!is(variable, "OMPI_MCA_*=?*") && !is(variable, "PRTE_MCA_*=?*"))
            continue;
        const char *name = mep_keep_prefix(variable, strcspn(variable, "="));
        /* The library reads those that are other names of its settings. */
        if (!mep_setting_find(name) &&
            mep_foreign_mca(&said, name + strlen("OMPI_MCA_"), variable + strlen(name) + 1)) {
            mep_words_add(&command->consumed, name);
            mep_words_unset(&command->environment, name);
            if (command->program_count == 1)
                mep_words_unset(&command->programs->environment, name);
        }
    }
    return said;
}

static void fill_from(const char **option, const char *value)
{
    *option = *option ? *option : value;
}

/* Slurm gives both Hydra's and Intel MPI's variable the value `slurms`, and a script changes one.
 */
static const char *scripts_value(struct mep_command *command, const struct mep_words *inherited,
                                 const char *own, const char *others, const char *slurms)
{
    const char *value = value_of(inherited, own), *other = NULL;
    fill(command, &other, inherited, others);
    return value && !(other && slurms && !strcmp(value, slurms)) ? value : other;
}

static void choose_launcher(struct mep_command *command, const struct mep_words *inherited)
{
    const char **launcher = &command->options.launcher;
    fill(command, launcher, inherited, "HYDRA_LAUNCHER");
    fill_from(launcher, scripts_value(command, inherited, "HYDRA_BOOTSTRAP",
                                      "I_MPI_HYDRA_BOOTSTRAP", "slurm"));
    /* None of them passes on the job's secret. What was meant for them would confuse ssh. */
    if (*launcher && mep_words_match("pdsh pbsdsh pbs", *launcher)) {
        command->launcher_note =
            mep_keep_text("MEP reaches the hosts by ssh, not by %s", *launcher);
        *launcher = "ssh";
        mep_words_set(&command->for_hydra, "launcher-exec", "ssh");
        mep_words_set(&command->hydra_variables, "HYDRA_LAUNCHER_EXTRA_ARGS", "");
    }
}

static void rename_variables(struct mep_command *command, const struct mep_words *inherited)
{
    static const char *const renamed[][3] = {
        {"HYDRA_LAUNCHER_EXEC", "I_MPI_HYDRA_BOOTSTRAP_EXEC"},
        {"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", MEP_SRUN_EXTERNAL},
        {"HYDRA_IFACE", "I_MPI_HYDRA_IFACE"},
        {"MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT"},
    };
    for (size_t i = 0; i < sizeof renamed / sizeof *renamed; i++) {
        const char *const *row = renamed[i];
        const char *value = scripts_value(command, inherited, row[0], row[1], row[2]);
        if (value && value != value_of(inherited, row[0]) &&
            !mep_words_get(&command->hydra_variables, row[0]))
            mep_words_set(&command->hydra_variables, row[0], value);
    }
}

void mep_foreign_variables(struct mep_command *command, const struct mep_words *inherited)
{
    struct mep_job_options *options = &command->options;
    struct mep_command mca = read_mca_variables(command, inherited);
    mep_words_set_all(&mca.settings, &command->settings);
    command->settings = mca.settings;
    fill_from(&options->ssh, mca.options.ssh);
    fill_from(&options->ssh_args, mca.options.ssh_args);
    fill_from(&options->oversubscribe, mca.options.oversubscribe);
    fill_from(&options->rank_by, mca.options.rank_by);
    fill_from(&options->srun_args, mca.options.srun_args);
    rename_variables(command, inherited);
    choose_launcher(command, inherited);
    const char *universe = value_of(inherited, "MPIEXEC_UNIVERSE_SIZE");
    if (universe && !mep_words_get(&command->for_hydra, "usize"))
        mep_words_set(&command->for_hydra, "usize", universe);
    fill(command, &options->default_hostfile, inherited, "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE");
    fill(command, &options->rmk, inherited, "HYDRA_RMK I_MPI_HYDRA_RMK");
    fill_for_job(command, &options->excluded, inherited, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST");
    fill_for_job(command, &options->cell, inherited, "I_MPI_PIN_CELL");
    for (size_t i = 0; i < 2; i++) {
        const char *ours = i ? "MEP_PIN_PROCESSOR_LIST" : "MEP_PIN_DOMAIN";
        if (value_of(inherited, ours) || value_of(&command->environment, ours))
            return;
    }
    fill(command, &options->bind_to, inherited, "HYDRA_BINDING");
    fill(command, &options->map_by, inherited, "HYDRA_MAPPING");
    fill(command, &options->membind, inherited, "HYDRA_MEMBIND");
    fill_from(&options->bind_to, mca.options.bind_to);
    fill_from(&options->map_by, mca.options.map_by);
}
