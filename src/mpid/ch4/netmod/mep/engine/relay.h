/* Rings the doorbell for a network, whose own is a descriptor.
 *
 * No system call sleeps on a futex and on descriptors at once. So a thread sleeps on the
 * descriptors, from the first time that somebody needs it to. Any thread may call these. */
#ifndef MEP_ENGINE_RELAY_H
#define MEP_ENGINE_RELAY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct mep_job;

/* Part of the job. It starts zeroed. */
struct mep_relay {
    pthread_mutex_t mutex;
    _Atomic enum { MEP_RELAY_ABSENT, MEP_RELAY_RUNNING, MEP_RELAY_REFUSED, MEP_RELAY_ENDING } state;
    pthread_t thread;
    int epoll, timer;
};

/* Returns false if the process has no thread or descriptor to spare. The next two call it. */
bool mep_relay_start(struct mep_job *job);
/* Rings once for a set of endpoints when the descriptor is readable. A later call for the same
 * descriptor replaces the set. */
bool mep_relay_watch(struct mep_job *job, int descriptor, uint64_t endpoints);
/* Wakes the background thread less than a second from now. */
bool mep_relay_wake_background(struct mep_job *job, long delay_ns);
void mep_relay_stop(struct mep_job *job);

#endif
