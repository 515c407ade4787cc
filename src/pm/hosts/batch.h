/* The hosts that a batch system has given to the job. */
#ifndef MEP_BATCH_H
#define MEP_BATCH_H

#include "pm/hosts/hosts.h"

/* The system that `environment` comes from, as Hydra's -rmk names it, or NULL. If `wanted` names
 * one, only that counts. */
const char *mep_batch_system(const struct mep_words *environment, const char *wanted);

/* Reads the variables of that system, and the file that they name. Returns 0 or a
 * negative errno. */
int mep_batch_hosts(const char *system, const struct mep_words *environment,
                    struct mep_hosts *hosts, struct mep_problem *problem);

/* What Slurm appends to the variables of each component of a job: "" unless it is heterogeneous. */
struct mep_words mep_slurm_components(const struct mep_words *environment);

#endif
