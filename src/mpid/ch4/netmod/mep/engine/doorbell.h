/* How a process's sleeping threads are woken. Any thread of the node may ring.
 *
 * A sleeper counts the rings, arms its endpoints, looks for work once more, and sleeps unless there
 * has been one since. A sender publishes its packet and then reads the armed word,
 * which stays in its cache, so only a sleeper costs it a system call.
 *
 * The sender has no fence between the two, which would halve its rate. Its packet may so be still
 * in its store buffer when a sleeper that it did not see has looked. The first sleep after arming
 * therefore has a time limit. test/model/doorbell.pml is the model of this. */
#ifndef MEP_ENGINE_DOORBELL_H
#define MEP_ENGINE_DOORBELL_H

#include "util/settings.h"
#include "util/system.h"
#include <stdalign.h>
#include <stdatomic.h>

/* Who sleeps. */
enum {
    MEP_BELL_WAITER = 1,     /* a thread inside MPI, which any event concerns */
    MEP_BELL_BACKGROUND = 2, /* the background thread, which only a peer in need of it wakes */
};

#define MEP_NEVER UINT64_MAX

/* It starts zeroed, and lies in the node's shared memory if there is any. */
struct mep_doorbell {
    alignas(MEP_LINE_BYTES) _Atomic uint8_t armed[MEP_MAX_ENDPOINTS];
    alignas(MEP_LINE_BYTES) _Atomic uint32_t rings;
};

_Static_assert(sizeof(struct mep_doorbell) == 128, "shared layout");

static inline uint32_t mep_doorbell_rings(const struct mep_doorbell *doorbell)
{
    return atomic_load(&doorbell->rings);
}

/* Returns whether it was armed already. */
bool mep_doorbell_arm(struct mep_doorbell *doorbell, unsigned endpoint, unsigned sleeper);
void mep_doorbell_disarm(struct mep_doorbell *doorbell, unsigned endpoint, unsigned sleeper);

/* A waiter names its endpoints, and the background thread none. Returns false at the deadline. */
bool mep_doorbell_sleep(struct mep_doorbell *doorbell, uint32_t rings, uint64_t endpoints,
                        uint64_t deadline_ns);

/* Disarms and wakes those of `sleepers` that have armed the endpoint. */
void mep_doorbell_wake(struct mep_doorbell *doorbell, unsigned endpoint, unsigned sleepers);
/* Wakes the background thread, whatever it has armed. */
void mep_doorbell_wake_background(struct mep_doorbell *doorbell);

MEP_INLINE bool mep_doorbell_is_armed(const _Atomic uint8_t *armed, unsigned sleepers)
{
    /* Keeps the compiler from reading before what the caller has just published. */
    atomic_signal_fence(memory_order_seq_cst);
    return MEP_UNLIKELY(atomic_load_explicit(armed, memory_order_relaxed) & sleepers);
}

MEP_INLINE void mep_doorbell_ring(struct mep_doorbell *doorbell, unsigned endpoint,
                                  unsigned sleepers)
{
    if (mep_doorbell_is_armed(&doorbell->armed[endpoint], sleepers))
        mep_doorbell_wake(doorbell, endpoint, sleepers);
}

#endif
