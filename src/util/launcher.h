/* What a rank knows of the launcher that started it. Any thread may call these. */
#ifndef MEP_LAUNCHER_H
#define MEP_LAUNCHER_H

#include <stdbool.h>

/* PMI-1 or PMIx. The second is true if it has only the latter. */
bool mep_launcher_speaks_pmi(void);
bool mep_launcher_offers_pmix(void);
/* Whether its variables rule out that it has started other tasks. */
bool mep_launcher_has_one_task(void);

/* Ends the process if it is one of several tasks that cannot find each other: each would otherwise
 * be a job of size 1, and do all the work into the same files. */
void mep_launcher_check(void);

/* Whether a spawn that names no host is sure to stay on this one. */
bool mep_launcher_has_one_host(void);

/* The process has started an mpirun of its own, which judges the jobs that it spawns. */
void mep_launcher_adopt(void);

/* For a rank that has lost a peer. If that has died, the launcher is about to name it and to kill
 * this rank, whose own error would only bury the cause. Returns after some seconds otherwise. */
void mep_launcher_await_verdict(void);

#endif
