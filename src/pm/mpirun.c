/* mpirun and mpiexec: read any library's command line, plan the job, and become Hydra. */
#include "pm/cli/options.h"
#include "pm/cli/program.h"
#include "pm/cli/text.h"
#include "pm/debug/console.h"
#include "pm/hydra/hydra.h"
#include "pm/hydra/mep_hydra.h"
#include "util/descriptor.h"
#include "util/pmi.h"
#include "util/site.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct mep_problem problem;
static struct mep_words inherited;

static int refuse(int status)
{
    mep_say("%s", problem.text);
    return status;
}

/* Hydra's places, in its order. */
static const char *default_config_file(void)
{
    const char *home = getenv("HOME");
    const char *places[] = {getenv("HYDRA_CONFIG_FILE"),
                            home ? mep_keep_text("%s/.mpiexec.hydra.conf", home) : NULL,
                            mep_program_beside(MEP_BIN_TO_SYSCONF "/mpiexec.hydra.conf")};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        if (places[i] && !access(places[i], R_OK))
            return places[i];
    }
    return NULL;
}

static int read_config_file(struct mep_command *command)
{
    struct mep_words lines, words = {0};
    const char **path = &command->options.config_file;
    if (!*path && !(*path = default_config_file()))
        return 0;
    if (mep_text_read(*path, &lines, &problem) || mep_config_words(*path, &lines, &words, &problem))
        return -EINVAL;
    struct mep_problem cause;
    if (words.count && mep_command_parse(command, words.at, true, &inherited, &cause))
        return mep_problem_set(&problem, -EINVAL, "%.200s: %.300s", *path, cause.text);
    return 0;
}

/* Hydra's lines come first, since tools recognise the launcher by them. */
static int ask_hydra(const char *question)
{
    struct mep_words arguments = mep_words_split(question, " ");
    int status;
    pid_t child = fork();
    if (!child) {
        mep_hydra_exec(&arguments, &problem);
        _exit(refuse(1));
    }
    return child < 0 || waitpid(child, &status, 0) < 0 || status;
}

static int inform(const struct mep_command *command)
{
    if (command->hydra_help)
        return ask_hydra(mep_keep_text("%s -help", command->hydra_help));
    if (!command->options.help && ask_hydra("-info"))
        return 1;
    fputs(command->options.help ? mep_help : "MEP " PACKAGE_VERSION "\n", stdout);
    return fflush(stdout) != 0;
}

static int preview(const struct mep_plan *plan)
{
    const struct mep_machine *machine = mep_plan_machine(plan->command, &problem);
    const struct mep_plan_program *program = plan->programs;
    /* By the rank's index on its host: most hosts get the same domains. */
    struct known {
        const struct mep_plan_program *program;
        int count;
        const char *text;
    } *known = mep_keep(MEP_MAX_CPUS * sizeof *known);
    if (!machine)
        return refuse(1);
    mep_plan_warn_of_variables(plan->command, &inherited);
    for (int rank = 0; rank < plan->ranks; rank++) {
        program += rank == program->first + program->ranks;
        const struct mep_host *host = &plan->hosts.at[plan->host_of[rank]];
        struct mep_seat seat = plan->seats[rank];
        if (plan->hydra_pins || host->binding) {
            printf("%d %s hydra\n", rank, host->name);
            continue;
        }
        struct known *same = &known[seat.index % MEP_MAX_CPUS];
        if (same->program != program || same->count != seat.count || seat.count > MEP_MAX_CPUS) {
            struct mep_mask domain;
            if (mep_domain_find(machine, &program->pinning, seat, &domain, &problem))
                return refuse(1);
            *same = (struct known){program, seat.count, mep_mask_text(&domain)};
        }
        if (rank == plan->busiest &&
            mep_domains_are_crowded(machine, &program->pinning, seat, program->threads, &problem))
            mep_say("%s", problem.text);
        printf("%d %s %s\n", rank, host->name, same->text);
    }
    return fflush(stdout) != 0;
}

/* One message from here is clearer than one from each rank. Another host may have other files, so
 * there the shim speaks. Returns an exit status. */
static int check_program(const struct mep_plan *plan, const struct mep_plan_program *planned)
{
    const struct mep_program *program = planned->program;
    const char *directory = program->options.directory;
    const char *path = mep_command_variable(plan->command, program, &inherited, "PATH");
    struct stat file;
    int status = 1;
    if (directory && (stat(directory, &file) || !S_ISDIR(file.st_mode)))
        mep_problem_set(&problem, 0, "cannot work in %.400s: no such directory", directory);
    else if (mep_program_find(program->argv.at[0], path, directory, &status, &problem))
        return 0;
    const int *host_of = plan->host_of + planned->first;
    for (int r = 0; r < planned->ranks; r++) {
        if ((!r || host_of[r] != host_of[r - 1]) &&
            mep_host_is_here(plan->hosts.at[host_of[r]].name, false))
            return refuse(status);
    }
    return 0;
}

static int run(const struct mep_plan *plan)
{
    const struct mep_command *command = plan->command;
    for (size_t p = 0; p < command->program_count; p++) {
        int status = check_program(plan, &plan->programs[p]);
        if (status)
            return status;
    }
    if (command->options.stdin_to && !strcmp(command->options.stdin_to, "none") &&
        !freopen("/dev/null", "r", stdin))
        mep_problem_set(&problem, 0, "cannot open /dev/null: %s", strerror(errno));
    else if (!command->options.gdb || !mep_console_start(plan->ranks, &problem))
        mep_hydra_run(plan, &inherited, &problem);
    return refuse(1);
}

int main(int argc, char **argv)
{
    struct mep_command command = {0};
    struct mep_plan plan;
    if (getenv(MEP_PARENT_VARIABLE))
        mep_descriptors_close_from(MEP_PARENT_CONNECTION + 1);
    mep_site_export("HYDRA_");
    for (char **variable = environ; *variable; variable++)
        mep_words_add(&inherited, *variable);
    if (mep_command_parse(&command, (const char **)argv + (argc > 0), false, &inherited, &problem))
        return refuse(1);
    if (command.options.help || command.options.version)
        return inform(&command);
    if (read_config_file(&command) || mep_command_finish(&command, &inherited, &problem) ||
        mep_plan_make(&plan, &command, &inherited, &problem))
        return refuse(1);
    if (plan.idle.count)
        mep_say("note: no effect in MEP: %s", mep_words_join(&plan.idle, ", "));
    if (command.launcher_note)
        mep_say("note: %s", command.launcher_note);
    return command.options.dry_run ? preview(&plan) : run(&plan);
}
