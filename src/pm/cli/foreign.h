/* Open MPI's and Intel MPI's parameters, and the variables of other launchers. No I/O. */
#ifndef MEP_FOREIGN_H
#define MEP_FOREIGN_H

#include "pm/cli/command.h"

/* Returns whether --mca `name` means anything here. */
bool mep_foreign_mca(struct mep_command *command, const char *name, const char *value);

/* Makes settings of Intel MPI's -binding "K=V;K=V". Returns 0 or -EINVAL. */
int mep_foreign_binding(struct mep_command *command, struct mep_problem *problem);

/* Fills in what the command line has left open. */
void mep_foreign_variables(struct mep_command *command, const struct mep_words *inherited);

#endif
