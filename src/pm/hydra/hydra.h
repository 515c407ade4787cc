/* Hands a planned job to Hydra, which starts it, serves its ranks and ends it. */
#ifndef MEP_HYDRA_H
#define MEP_HYDRA_H

#include "pm/plan.h"

/* These replace the process, so that input, signals and the exit status are Hydra's own. They
 * return only if that fails, with a negative errno. */
int mep_hydra_run(const struct mep_plan *plan, const struct mep_words *inherited,
                  struct mep_problem *problem);
int mep_hydra_exec(const struct mep_words *arguments, struct mep_problem *problem);

#endif
