/* Open MPI's parameters, and the variables of Intel MPI's and MPICH's launchers. No I/O. */
#ifndef MEP_FOREIGN_H
#define MEP_FOREIGN_H

#include "pm/command.h"

/* Returns whether --mca `name` means anything here. */
bool mep_foreign_mca(struct mep_command *command, const char *name, const char *value);

/* Fills in what the command line has left open. */
void mep_foreign_variables(struct mep_command *command, const struct mep_words *inherited);

#endif
