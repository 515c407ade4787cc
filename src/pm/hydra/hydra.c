#include "pm/hydra/hydra.h"

#include "pm/cli/options.h"
#include "pm/cli/program.h"
#include "pm/cli/request.h"
#include "pm/hosts/srun.h"
#include "pm/hydra/mep_hydra.h"
#include "util/auth.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int mep_hydra_exec(const struct mep_words *arguments, struct mep_problem *problem)
{
    const char *hydra = mep_program_beside(MEP_BIN_TO_LIBEXEC "/mpiexec.hydra");
    struct mep_words argv = {0};
    /* Hydra looks for its proxy beside itself, and so finds our wrapper. */
    mep_words_add(&argv, hydra);
    mep_words_add_all(&argv, arguments);
    execv(hydra, (char **)argv.at);
    return mep_problem_set(problem, -errno, "cannot run %.400s: %s", hydra, strerror(errno));
}

static void add_option(struct mep_words *arguments, const char *name, const char *value)
{
    if (value) {
        mep_words_add(arguments, name);
        mep_words_add(arguments, value);
    }
}

static void add_options(struct mep_words *arguments, const struct mep_words *options)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *value = strchr(options->at[i], '=') + 1;
        const char *name =
            mep_keep_text("-%.*s", (int)(value - 1 - options->at[i]), options->at[i]);
        mep_words_add(arguments, name);
        if (mep_option_find(name + 1)->values)
            mep_words_add(arguments, value);
    }
}

static void add_variables(struct mep_words *arguments, const char *option,
                          const struct mep_words *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        add_option(arguments, option, variables->at[i]);
}

static void write_host(int file, const struct mep_host *host, int ranks, int node)
{
    dprintf(file, "%s:%d node=%d%s%s%s%s\n", host->name, ranks, node, host->user ? " user=" : "",
            host->user ? host->user : "", host->binding ? " binding=" : "",
            host->binding ? host->binding : "");
}

/* The slots that the job leaves free are listed too, since Hydra spawns into them. */
static int add_hostfile(struct mep_words *arguments, const struct mep_plan *plan,
                        const struct mep_turns *turns, struct mep_problem *problem)
{
    int file = mep_file_to_hand_on(), nodes = 0, left = plan->ranks;
    if (file < 0)
        return mep_problem_set(problem, -errno, "cannot list the hosts: %s", strerror(errno));
    int *node_of = mep_keep(plan->hosts.count * sizeof *node_of); /* plus one */
    for (size_t t = 0; t < turns->count; t++) {
        struct mep_turn turn = turns->at[t];
        const struct mep_host *host = &plan->hosts.at[turn.host];
        if (!(left -= turn.ranks) && !turns->revisits && turn.ranks < host->slots)
            turn.ranks = host->slots;
        if (!node_of[turn.host])
            node_of[turn.host] = ++nodes;
        write_host(file, host, turn.ranks, node_of[turn.host] - 1);
    }
    for (size_t h = 0; !left && h < plan->hosts.count; h++) {
        if (!node_of[h])
            write_host(file, &plan->hosts.at[h], plan->hosts.at[h].slots, nodes++);
    }
    add_option(arguments, "-f", mep_keep_text("/proc/self/fd/%d", file));
    return 0;
}

static const char *seats_of_proxies(const struct mep_plan *plan, const struct mep_turns *turns)
{
    struct mep_words seats = {0};
    for (size_t t = 0, rank = 0; turns->revisits && t < turns->count;
         rank += turns->at[t++].ranks) {
        struct mep_seat seat = plan->seats[rank];
        if (seat.count > turns->at[t].ranks)
            mep_words_add(&seats, mep_keep_text("%zu:%d:%d,", rank, seat.index, seat.count));
    }
    return mep_words_join(&seats, "");
}

/* srun brings the environment to each host, and Slurm suits it to that host: its GPUs, its NICs,
 * its scratch directory. Hydra must not overwrite that with this host's. */
static void prepare_srun(const struct mep_command *command, const struct mep_words *inherited,
                         struct mep_words *environment, struct mep_words *for_hydra)
{
    struct mep_words variables = mep_srun_lost_variables(inherited);
    mep_words_set_all(&variables, environment);
    *environment = variables;
    mep_words_unset(for_hydra, "genvall");
    if (!mep_words_get(for_hydra, "genvlist"))
        mep_words_set(for_hydra, "genvnone", "");
    const char *extra = getenv("HYDRA_LAUNCHER_EXTRA_ARGS"), *more = command->options.srun_args;
    if (more)
        setenv("HYDRA_LAUNCHER_EXTRA_ARGS", mep_keep_text("%s %s", extra ? extra : "", more), 1);
}

/* Or the batch system whose launcher Hydra will take. */
static const char *launcher_of(const struct mep_plan *plan)
{
    const char *launcher = plan->command->options.launcher;
    return launcher ? launcher : (plan->batch_system ? plan->batch_system : "ssh");
}

static bool uses_srun(const struct mep_plan *plan)
{
    return !strcmp(launcher_of(plan), "slurm");
}

/* The job's secret travels on the standard input of ssh, and Slurm sets an option of srun's for
 * whichever launcher there may be. */
static void prepare_ssh(const struct mep_plan *plan, struct mep_words *for_hydra)
{
    const struct mep_job_options *options = &plan->command->options;
    const char *extra = getenv("HYDRA_LAUNCHER_EXTRA_ARGS");
    struct mep_words given = mep_words_split(extra ? extra : "", " "), kept = {0};
    if (!mep_words_match("lsf sge ll", launcher_of(plan))) {
        if (options->ssh && !mep_words_get(for_hydra, "launcher-exec"))
            mep_words_set(for_hydra, "launcher-exec", options->ssh);
        mep_words_add_split(&given, options->ssh_args ? options->ssh_args : "");
    }
    if (!given.count)
        return;
    for (size_t i = 0; i < given.count; i++) {
        if (strcmp(given.at[i], "-n") != 0 && strcmp(given.at[i], MEP_SRUN_EXTERNAL) != 0)
            mep_words_add(&kept, given.at[i]);
    }
    setenv("HYDRA_LAUNCHER_EXTRA_ARGS", mep_words_join(&kept, " "), 1);
}

/* Sets Hydra's own variables, and returns those of all ranks. */
static struct mep_words prepare_environment(const struct mep_plan *plan,
                                            const struct mep_words *inherited)
{
    const struct mep_command *command = plan->command;
    struct mep_words environment = {0};
    for (size_t i = 0; i < command->settings.count; i++) {
        const char *setting = command->settings.at[i];
        const char *own = mep_words_get(inherited, mep_keep_prefix(setting, strcspn(setting, "=")));
        if (!own || !*own)
            mep_words_add(&environment, setting);
    }
    mep_words_set_all(&environment, &command->environment);
    for (size_t i = 0; i < command->hydra_variables.count; i++)
        putenv((char *)command->hydra_variables.at[i]);
    /* The library would report them as having no effect. */
    for (size_t i = 0; i < command->consumed.count; i++)
        unsetenv(command->consumed.at[i]);
    /* The plan has taken these into account. */
    unsetenv("HYDRA_BINDING");
    unsetenv("HYDRA_MAPPING");
    unsetenv("HYDRA_MEMBIND");
    unsetenv("HYDRA_USER_PROVIDED_BINDING");
    /* If a rank runs mpirun, these are about its own job. */
    static const char *const outer[] = {
        "PMI_FD",   "PMI_PORT",    "PMI_ID",         "PMI_RANK",
        "PMI_SIZE", "PMI_SPAWNED", MEP_GDB_VARIABLE, MEP_PMI_SECRET_VARIABLE};
    for (size_t i = 0; i < sizeof outer / sizeof *outer; i++)
        unsetenv(outer[i]);
    if (command->options.gdb)
        setenv(MEP_GDB_VARIABLE, "1", 1);
    return environment;
}

static void add_program(struct mep_words *arguments, const struct mep_plan *plan,
                        const struct mep_plan_program *planned, const char *seats)
{
    const struct mep_job_options *options = &plan->command->options;
    const struct mep_program *program = planned->program;
    struct mep_pin_request request = {.pinning = planned->pinning,
                                      .gives_way = planned->by_default && !options->cpu_set &&
                                                   !options->excluded && !options->cell,
                                      .reports = options->report_bindings,
                                      .most_threads = plan->seats[0].threads,
                                      .own_threads = planned->threads,
                                      .ranks = plan->ranks,
                                      .busiest = plan->busiest,
                                      .umask =
                                          options->umask ? strtol(options->umask, NULL, 8) : -1,
                                      .within = options->cpu_set ? options->cpu_set : "",
                                      .excluded = options->excluded ? options->excluded : "",
                                      .seats = seats};
    if (planned != plan->programs)
        mep_words_add(arguments, ":");
    /* Hydra knows batch systems that the plan does not. */
    if (program->options.ranks || !plan->hosts_unsaid)
        add_option(arguments, "-n", mep_keep_text("%d", planned->ranks));
    add_option(arguments, "-wdir", program->options.directory);
    struct mep_words for_hydra = {0};
    mep_words_add_all(&for_hydra, &program->for_hydra);
    if (uses_srun(plan))
        mep_words_unset(&for_hydra, "envall");
    add_options(arguments, &for_hydra);
    add_variables(arguments, "-env", &program->environment);
    mep_words_add(arguments, mep_program_beside(MEP_BIN_TO_LIBEXEC "/pin"));
    mep_pin_request_write(&request, arguments);
    if (options->gdb)
        mep_words_add(arguments, mep_program_beside(MEP_BIN_TO_LIBEXEC "/debug"));
    mep_words_add_all(arguments, &program->argv);
}

int mep_hydra_run(const struct mep_plan *plan, const struct mep_words *inherited,
                  struct mep_problem *problem)
{
    const struct mep_command *command = plan->command;
    const struct mep_job_options *options = &command->options;
    struct mep_turns turns = mep_placement_turns(plan->host_of, plan->ranks, plan->hosts.count);
    struct mep_words arguments = {0}, environment = prepare_environment(plan, inherited);
    struct mep_words for_hydra = {0};
    mep_words_add_all(&for_hydra, &command->for_hydra);
    if (uses_srun(plan))
        prepare_srun(command, inherited, &environment, &for_hydra);
    else
        prepare_ssh(plan, &for_hydra);
    /* mpirun has read the default one. */
    add_option(&arguments, "-configfile", "/dev/null");
    add_option(&arguments, "-launcher", uses_srun(plan) ? "slurm" : options->launcher);
    add_option(&arguments, "-rmk", options->rmk);
    if (plan->hydra_pins) {
        add_option(&arguments, "-bind-to", options->bind_to);
        add_option(&arguments, "-map-by", options->map_by);
        add_option(&arguments, "-membind", options->membind);
    }
    add_options(&arguments, &for_hydra);
    add_variables(&arguments, "-genv", &environment);
    int error = plan->hosts_unsaid ? 0 : add_hostfile(&arguments, plan, &turns, problem);
    if (error)
        return error;
    const char *seats = seats_of_proxies(plan, &turns);
    for (size_t p = 0; p < command->program_count; p++)
        add_program(&arguments, plan, &plan->programs[p], seats);
    return mep_hydra_exec(&arguments, problem);
}
