/* MEP's own threads. */
#ifndef MEP_THREAD_H
#define MEP_THREAD_H

#include <pthread.h>
#include <signal.h>

/* Starts one that the program's signals never reach. Returns 0 or an errno. */
static inline int mep_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return error;
}

#endif
