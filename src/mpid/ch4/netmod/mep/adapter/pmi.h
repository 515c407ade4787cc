/* Requests to a launcher that carry users' text. One thread at a time may make them. */
#ifndef MEP_ADAPTER_PMI_H
#define MEP_ADAPTER_PMI_H

#include "util/message.h"
#include <stdbool.h>

/* pmi.c: the connection to an mpirun of MEP's, or -1. `is_own` tells that this process has had to
 * start one, because another launcher or none has started it. */
int mep_mpirun_connection(bool *is_own, struct mep_problem *problem);

/* pmi.c: returns the reply to a line, for the caller to free, or NULL if the launcher has gone. */
char *mep_launcher_ask(int connection, const char *request);

/* pmi.c: whether MPI can start again after MPI_Finalize. Only MEP's mpirun takes a rank back. */
bool mep_pmi_can_restart(void);

/* singleton.c: that mpirun. The first returns its connection, and starts it if need be, or -1. The
 * second is for MPI_Finalize. */
int mep_singleton_connection(struct mep_problem *problem);
void mep_singleton_finalize(void);

/* spawn.c: whether this thread is opening the port for a spawn that is sure to stay on this host.
 */
bool mep_spawn_stays_here(void);

#endif
