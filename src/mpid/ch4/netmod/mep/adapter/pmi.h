/* What a rank does with its launcher, beyond MPICH's client of PMI. One thread at a time may call.
 */
#ifndef MEP_ADAPTER_PMI_H
#define MEP_ADAPTER_PMI_H

#include "util/message.h"
#include <limits.h>
#include <stdbool.h>

/* pmi.c: at the start and at the end of MPI. */
void mep_launcher_join(void);
void mep_launcher_leave(void);

/* pmi.c: the connection to the launcher that has started this process, or -1. */
int mep_launcher_connection(void);
/* Whether there is one, and it is not MEP's mpirun. */
bool mep_launcher_is_foreign(void);

/* pmix.c: whether the job has several ranks, which have met by PMIx. */
bool mep_launcher_joins_by_pmix(void);
/* Once they all have. */
void mep_launcher_watch_by_pmix(void);

/* pmi.c: a file of this installation, wherever that has been moved. */
void mep_path_from_library(const char *relative, char path[PATH_MAX]);

/* watchdog.c: if the process ends between these, the job is aborted through that connection, or by
 * PMIx if it is -1. */
void mep_watchdog_start(int launcher);
void mep_watchdog_stop(void);

/* pmi.c: the connection to an mpirun of MEP's, or -1. `is_own` tells that this process has had to
 * start one, because another launcher or none has started it. */
int mep_mpirun_connection(bool *is_own, struct mep_problem *problem);

/* pmi.c: returns the reply to a line, for the caller to free, or NULL if the launcher has gone.
 * Any thread may call it. */
char *mep_launcher_ask(int connection, const char *request);

/* pmi.c: whether MPI can start again after MPI_Finalize. Only MEP's mpirun and Slurm's PMI take a
 * rank back. */
bool mep_pmi_can_restart(void);

/* singleton.c: that mpirun. The first returns its connection, and starts it if need be, or -1. The
 * second is for MPI_Finalize. */
int mep_singleton_connection(struct mep_problem *problem);
void mep_singleton_finalize(void);

/* spawn.c: whether this thread is opening the port for a spawn that is sure to stay on this host.
 */
bool mep_spawn_stays_here(void);

#endif
