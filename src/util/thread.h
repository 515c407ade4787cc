/* Threads that MEP starts, or has a library start. */
#ifndef MEP_THREAD_H
#define MEP_THREAD_H

#include <pthread.h>
#include <signal.h>

/* Threads that start between these two take none of the program's signals. Their own faults still
 * reach its handlers, which may be tracking writes to a buffer. */
sigset_t mep_signals_block(void);
void mep_signals_restore(sigset_t saved);

/* Starts one so. Returns 0 or an errno. */
int mep_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

#endif
