/* What a command line of mpirun says, whichever library it was written for. No I/O. */
#ifndef MEP_COMMAND_H
#define MEP_COMMAND_H

#include "pm/cli/words.h"

/* Each is the text that the user gave, or NULL. An option without a value has "". */
struct mep_job_options {
    const char *per_host, *map_by, *rank_by, *oversubscribe, *order_nodes, *skip_local;
    const char *bind_to, *membind, *cpus_per_rank, *hwthreads, *cpu_set, *report_bindings;
    const char *excluded, *cell; /* Intel MPI's */
    const char *rmk, *launcher, *default_hostfile, *config_file, *stdin_to, *umask, *directory;
    const char *ssh, *ssh_args, *srun_args; /* Open MPI's, each for one launcher only */
    const char *gdb, *dry_run, *help, *version;
};

struct mep_program_options {
    const char *ranks, *hostfile, *hosts, *directory, *path;
};

/* What stands between two colons. */
struct mep_program {
    struct mep_program_options options;
    struct mep_words argv;
    struct mep_words environment;
    struct mep_words exports; /* from -x and K=V: the job's if this is its only program */
    struct mep_words for_hydra;
};

/* Lists hold NAME=VALUE, except argv, `consumed` and `idle`. An option for Hydra that has no value
 * is NAME=. */
struct mep_command {
    struct mep_job_options options;
    struct mep_program *programs;
    size_t program_count;
    struct mep_words environment;
    struct mep_words settings; /* those that options imply: the user's variables win over them */
    struct mep_words for_hydra, hydra_variables;
    struct mep_words consumed; /* other launchers' variables that have had their effect */
    struct mep_words idle;     /* options that have no effect */
    const char *launcher_note; /* why another launcher is used than was asked for */
    const char *hydra_help;    /* an option about which Hydra is asked */
};

/* These return 0 or -EINVAL. */

/* Adds `words`, which end with NULL, to a command that starts zeroed. `inherited` is mpirun's own
 * environment. The words of a file do not overrule what the command has. */
int mep_command_parse(struct mep_command *command, const char *const words[], bool from_file,
                      const struct mep_words *inherited, struct mep_problem *problem);

/* Makes words of the lines of a -configfile: each line is a program, unless a backslash continues
 * it. */
int mep_config_words(const char *name, const struct mep_words *lines, struct mep_words *words,
                     struct mep_problem *problem);

/* After the last words: applies the variables of other launchers, and checks the programs. */
int mep_command_finish(struct mep_command *command, const struct mep_words *inherited,
                       struct mep_problem *problem);

/* The value that a program's ranks get, as far as mpirun can tell, or NULL. */
const char *mep_command_variable(const struct mep_command *command,
                                 const struct mep_program *program,
                                 const struct mep_words *inherited, const char *name);

#endif
