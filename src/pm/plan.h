/* A job as it will run: the host of each rank, and how each program is pinned. Making it reads
 * hostfiles and, for counts such as ppr:2:socket, this host's topology. It contacts no host. */
#ifndef MEP_PLAN_H
#define MEP_PLAN_H

#include "pm/pinning/domain.h"
#include "pm/pinning/mapping.h"

struct mep_plan_program {
    const struct mep_program *program;
    int first, ranks;
    struct mep_pinning pinning;
    bool by_default; /* the user has said nothing about pinning */
    int threads;     /* from OMP_NUM_THREADS, or 0 */
};

struct mep_plan {
    const struct mep_command *command;
    struct mep_plan_program *programs;
    struct mep_hosts hosts; /* also those without a rank, for spawning */
    const char *batch_system;
    bool hosts_from_user; /* or in another order than the batch system's */
    bool hosts_unsaid;    /* nobody has named or counted them, so the job runs here */
    bool hydra_pins;
    struct mep_words idle; /* what the user has asked for in vain */
    int ranks;
    int *host_of;
    struct mep_seat *seats;
    int busiest; /* the rank whose host has the most threads: it alone may warn of them */
};

/* Returns 0 or a negative errno. */
int mep_plan_make(struct mep_plan *plan, const struct mep_command *command,
                  const struct mep_words *inherited, struct mep_problem *problem);

/* This host's topology, or the one that the environment describes, within --cpu-set. NULL if that
 * fails. */
const struct mep_machine *mep_plan_machine(const struct mep_command *command,
                                           struct mep_problem *problem);

/* For a preview: says what the library would of the variables that have no effect. */
void mep_plan_warn_of_variables(const struct mep_command *command,
                                const struct mep_words *inherited);

#endif
