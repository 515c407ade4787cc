/* A lock that one thread can come to own.
 *
 * Without an owner it is a spin lock. The owner enters and leaves with plain loads and stores to
 * memory of its own. Any other thread may still take the lock: it ends the ownership by a slow
 * handshake, in which membarrier(2) supplies the fence that the owner left out.
 * The lock is not recursive. test/model/handover.pml is its model. */
#ifndef MEP_ENGINE_LOCK_H
#define MEP_ENGINE_LOCK_H

#include "util/assertion.h"
#include "util/system.h"
#include <stdatomic.h>

enum { MEP_LOCK_SLOTS = 128 };

/* The flags are per thread, not per lock: a former owner that was preempted while entering must
 * not overwrite the flag of its successor. */
struct mep_thread {
    atomic_bool inside[MEP_LOCK_SLOTS];
    struct mep_thread *next_unused;
};

struct mep_lock {
    _Atomic(struct mep_thread *) owner;
    unsigned slot; /* distinct for locks that one thread may hold together */
    atomic_bool taken;
    atomic_uint contenders;
    _Atomic(struct mep_thread *) claimant; /* who called mep_lock_claim last */
    unsigned streak;                       /* and how often in a row */
    unsigned penalty;                      /* grows while ownerships are short */
    uint64_t owned_since_ns;
    _Atomic(void *) holder; /* only for assertions */
};

extern _Thread_local struct mep_thread *mep_thread_self;

/* Call once per process. Without it, or if the kernel refuses, no lock ever has an owner. */
void mep_lock_setup(void);
void mep_lock_init(struct mep_lock *lock, unsigned slot);

/* The two slow ways in. A try also fails while another thread waits to acquire, so that a thread
 * that polls in a loop cannot shut it out. */
void mep_lock_acquire(struct mep_lock *lock);
bool mep_lock_try(struct mep_lock *lock);

/* After a slow way in: makes the caller the owner once it has asked more than `patience` times
 * with no other thread asking in between. Returns true when that happens. */
bool mep_lock_claim(struct mep_lock *lock, unsigned patience);
/* After a slow way in: forgets owner and history. */
void mep_lock_disown(struct mep_lock *lock);

static inline bool mep_lock_is_held(const struct mep_lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == (void *)&mep_thread_self;
}

MEP_INLINE bool mep_lock_note_holder(struct mep_lock *lock, bool holds)
{
    if (MEP_ASSERTIONS)
        atomic_store_explicit(&lock->holder, holds ? (void *)&mep_thread_self : NULL,
                              memory_order_relaxed);
    return holds;
}

/* The fast way in. Returns false if the caller is not the owner. */
MEP_INLINE bool mep_lock_enter_owned(struct mep_lock *lock)
{
    struct mep_thread *self = mep_thread_self;
    if (MEP_UNLIKELY(atomic_load_explicit(&lock->owner, memory_order_relaxed) != self))
        return false;
    atomic_bool *inside = &self->inside[lock->slot];
    atomic_store_explicit(inside, true, memory_order_relaxed);
    /* Binds only the compiler. The CPU's fence is the membarrier in lock.c. */
    atomic_signal_fence(memory_order_seq_cst);
    if (MEP_LIKELY(atomic_load_explicit(&lock->owner, memory_order_relaxed) == self))
        return mep_lock_note_holder(lock, true);
    atomic_store_explicit(inside, false, memory_order_release);
    return false;
}

MEP_INLINE void mep_lock_release(struct mep_lock *lock)
{
    MEP_ASSERT(mep_lock_is_held(lock));
    mep_lock_note_holder(lock, false);
    /* Release, paired with the acquires in lock.c: the next holder sees what this one wrote. */
    atomic_bool *inside = &mep_thread_self->inside[lock->slot];
    if (MEP_LIKELY(atomic_load_explicit(inside, memory_order_relaxed)))
        atomic_store_explicit(inside, false, memory_order_release);
    else
        atomic_store_explicit(&lock->taken, false, memory_order_release);
}

/* Whether the caller was the last to use the lock, not counting holders that made no claim. */
static inline bool mep_lock_is_mine(const struct mep_lock *lock)
{
    return atomic_load_explicit(&lock->claimant, memory_order_relaxed) == mep_thread_self;
}

#endif
