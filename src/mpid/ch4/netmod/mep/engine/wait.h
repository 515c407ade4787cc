/* The one way to wait. The caller holds no lock.
 *
 * A thread polls the endpoints that it waits for, and runs their completions. When they are idle it
 * helps any other endpoint that has work and nobody to do it, which keeps MPI's progress rule
 * across communicators. Then it yields its CPU, and in the end it sleeps on the doorbell.
 * test/model/wait.pml is the model of this. */
#ifndef MEP_ENGINE_WAIT_H
#define MEP_ENGINE_WAIT_H

#include "engine/endpoint.h"

/* One blocking call's wait. It starts zeroed, but for what MEP_TIMEOUT is to say about it: a send
 * or receive, or else a communicator and the rank in it that has yet to do its part of a
 * collective.
 *
 *     struct mep_wait wait = {.comm = comm, .rank = peer};    or MEP_ANY_SOURCE */
struct mep_wait {
    const struct mep_op *op;
    void *comm; /* the adapter's */
    int rank;
    /* If no packet ends the wait: where to ask, before a sleep, that a peer ring. */
    _Atomic uint8_t *wants_ring;

    unsigned polls, futile_yields;
    bool armed;
    uint32_t rings;
    uint64_t began_ns;      /* when the clock was first read */
    uint64_t idle_since_ns; /* 0 if something has happened since the clock was last read */
    uint64_t looked_ns;     /* when it was last read */
    uint64_t yielded_ns;
    uint64_t next_help_ns;
    uint64_t helping; /* other endpoints on which help was of use */
};

/* A wait calls the first whenever it has read the clock, and a test the second. */
struct mep_wait_observer {
    void (*look)(struct mep_job *job, const struct mep_wait *wait, uint64_t endpoints,
                 uint64_t now);
    void (*test)(struct mep_job *job, uint64_t endpoints, uint64_t now, bool in_vain);
};

/* For a wait on shared memory, in place of a round. If other threads are in line for the CPU, it
 * mostly yields at once, and then returns true. */
bool mep_wait_give_way(void);

/* One round of a wait: the caller checks its condition between rounds. `events` counts what it has
 * seen happen elsewhere, which shows that it is not idle. Whatever else makes the condition true
 * should ring the doorbell, or it is noticed up to a sixteenth of the wait later. */
void mep_wait_round(struct mep_job *job, struct mep_wait *wait, uint64_t endpoints, int events);

/* The same for a call that must return at once, and that may be made in a loop or once an hour. */
void mep_wait_test(struct mep_job *job, uint64_t endpoints);

/* One round on all endpoints. Returns whether any has tasks, or data on its way. */
bool mep_wait_drain(struct mep_job *job, struct mep_wait *wait);

void mep_wait_run_held(struct mep_job *job);

/* For a call that would have waited: runs the tasks that this thread has had held. */
MEP_INLINE void mep_wait_skipped(struct mep_job *job)
{
    if (MEP_UNLIKELY(mep_holding_endpoints))
        mep_wait_run_held(job);
}

#endif
