#include "pm/cli/foreign.h"

#include "util/parse.h"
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
        mep_words_set(&command->for_hydra, "launcher-exec", words.at[0]);
    if (words.count > 1)
        mep_words_set(&command->hydra_variables, "HYDRA_LAUNCHER_EXTRA_ARGS",
                      mep_words_join(&(struct mep_words){words.at + 1, words.count - 1}, " "));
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
    } else if (is(name, "*_[rs]sh_agent")) {
        set_agent(command, value);
    } else if (is(name, "plm_[rs]sh_args")) {
        mep_words_set(&command->hydra_variables, "HYDRA_LAUNCHER_EXTRA_ARGS", value);
    } else {
        return false;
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
    if (order && !strpbrk(domain, ":["))
        domain = mep_keep_text("%s:%s", domain, order);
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

void mep_foreign_variables(struct mep_command *command, const struct mep_words *inherited)
{
    static const char *const renamed[][2] = {
        {"HYDRA_LAUNCHER_EXEC", "I_MPI_HYDRA_BOOTSTRAP_EXEC"},
        {"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"},
        {"HYDRA_IFACE", "I_MPI_HYDRA_IFACE"},
        {"MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT"},
    };
    for (size_t i = 0; i < sizeof renamed / sizeof *renamed; i++) {
        const char *value = NULL;
        fill(command, &value, inherited, renamed[i][1]);
        if (value && !value_of(inherited, renamed[i][0]) &&
            !mep_words_get(&command->hydra_variables, renamed[i][0]))
            mep_words_set(&command->hydra_variables, renamed[i][0], value);
    }
    const char *universe = value_of(inherited, "MPIEXEC_UNIVERSE_SIZE");
    if (universe && !mep_words_get(&command->for_hydra, "usize"))
        mep_words_set(&command->for_hydra, "usize", universe);
    struct mep_job_options *options = &command->options;
    fill(command, &options->default_hostfile, inherited, "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE");
    fill(command, &options->launcher, inherited,
         "HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP");
    fill(command, &options->rmk, inherited, "HYDRA_RMK");
    for (size_t i = 0; i < 2; i++) {
        const char *ours = i ? "MEP_PIN_PROCESSOR_LIST" : "MEP_PIN_DOMAIN";
        if (value_of(inherited, ours) || value_of(&command->environment, ours))
            return;
    }
    fill(command, &options->bind_to, inherited, "HYDRA_BINDING OMPI_MCA_hwloc_base_binding_policy");
    fill(command, &options->map_by, inherited, "HYDRA_MAPPING OMPI_MCA_rmaps_base_mapping_policy");
    fill(command, &options->membind, inherited, "HYDRA_MEMBIND");
}
