/* What a rank knows of the launcher that started it. Any thread may call these. */
#ifndef MEP_LAUNCHER_H
#define MEP_LAUNCHER_H

#include <stdbool.h>

bool mep_launcher_speaks_pmi(void);

/* Ends the process if an earlier program has used up this rank's line to the launcher. */
void mep_launcher_check_line(void);

/* Warns, in one task, if several were started together and each will be a job of size 1. They go
 * on, since a farm of such tasks may be what the user wants. */
void mep_launcher_check(void);

/* For a rank that has lost a peer. If that has died, the launcher is about to name it and to kill
 * this rank, whose own error would only bury the cause. Returns after some seconds otherwise. */
void mep_launcher_await_verdict(void);

#endif
