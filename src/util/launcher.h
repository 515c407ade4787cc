/* Notices a launcher whose protocol MEP does not speak. */
#ifndef MEP_LAUNCHER_H
#define MEP_LAUNCHER_H

/* Warns, in one task, if several were started together and each will be a job of size 1. They go
 * on, since a farm of such tasks may be what the user wants. */
void mep_launcher_check(void);

#endif
