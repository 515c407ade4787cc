/* The thread that makes progress on endpoints whose users are outside MPI.
 *
 * It sleeps until a peer rings or a user summons it. It then leaves the endpoint to its user for
 * as long as that polls, looking again at every tick, and so nobody pays for a second wake-up. Once
 * the user has stayed away for a tick it does the work, and goes back to sleep.
 * test/model/background.pml is the model of this. */
#ifndef MEP_ENGINE_BACKGROUND_H
#define MEP_ENGINE_BACKGROUND_H

#include "engine/endpoint.h"

extern _Thread_local bool mep_is_background_thread;

/* Returns 0 or an errno. No other thread may call either at the same time. */
int mep_background_start(struct mep_job *job);
void mep_background_stop(struct mep_job *job);

static inline bool mep_background_is_running(const struct mep_job *job)
{
    return atomic_load_explicit(&job->background.running, memory_order_relaxed);
}

void mep_background_summon_anew(struct mep_endpoint *endpoint, enum mep_pace pace);

MEP_INLINE void mep_background_summon(struct mep_endpoint *endpoint, enum mep_pace pace)
{
    /* The thread looks once more after a summons, so one in each tick is enough. */
    if (atomic_load_explicit(&endpoint->summons, memory_order_relaxed) < pace)
        mep_background_summon_anew(endpoint, pace);
}

/* Between these two, something is under way that is to go on while the program computes. The caller
 * holds the lock. */
static inline void mep_endpoint_retain(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    /* A user whose transfers we finish never polls, but is there all the same. */
    if (!mep_count_of(&endpoint->retained))
        mep_count_add(&endpoint->visits, 1);
    mep_count_add(&endpoint->retained, 1);
    /* A peer on the node will ring by itself. */
    if (endpoint->has_network)
        mep_background_summon(endpoint, MEP_PACE_SLOW);
}

/* Counts a window that peers may reach through the network at any time. It needs no lock. */
void mep_endpoint_expose(struct mep_endpoint *endpoint, int change);

/* For a call that has just retained the endpoint. With no CPU for the background thread, ranks that
 * exchange messages would each wait for the other to end its computing. So the later one does its
 * part now. */
void mep_endpoint_poll_before_leaving(struct mep_endpoint *endpoint);

static inline void mep_endpoint_release(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock) && mep_count_of(&endpoint->retained));
    mep_count_add(&endpoint->retained, -1);
}

#endif
