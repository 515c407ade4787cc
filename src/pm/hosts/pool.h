/* Chooses the hosts of a job, and of each program that names its own. Reads their files. */
#ifndef MEP_POOL_H
#define MEP_POOL_H

#include "pm/plan.h"

/* Sets the plan's hosts and what it says about their origin. own[p], which starts zeroed, stays
 * empty if program p shares the job's hosts. Returns 0 or a negative errno. */
int mep_pools_choose(struct mep_plan *plan, const struct mep_words *inherited,
                     struct mep_hosts own[], struct mep_problem *problem);

#endif
