/* The step of srun that starts Hydra's proxies, one task for each. A proxy needs all that the job
 * has on its host, and its ranks the environment that Slurm gives there. mep_hydra.h declares the
 * command. No I/O. */
#ifndef MEP_SRUN_H
#define MEP_SRUN_H

#include "pm/cli/words.h"

/* Slurm 23.11 and later put it into the variables of every launcher that they know. */
#define MEP_SRUN_EXTERNAL "--external-launcher"

/* Those of mpirun's variables that the ranks must have, and that would not survive the step. */
struct mep_words mep_srun_lost_variables(const struct mep_words *inherited);

/* The proxy's number, from the last word of its command and the number of its task. */
const char *mep_srun_proxy_id(const char *last_word, const char *task);

#endif
