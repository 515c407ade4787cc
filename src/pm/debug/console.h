/* The console of mpirun -gdb: one prompt for the gdbs of all ranks. */
#ifndef MEP_CONSOLE_H
#define MEP_CONSOLE_H

#include "util/message.h"

/* Returns 0 in a child that is to become Hydra, or a negative errno. The caller's own process
 * serves the user, and exits with Hydra's status. */
int mep_console_start(int ranks, struct mep_problem *problem);

#endif
