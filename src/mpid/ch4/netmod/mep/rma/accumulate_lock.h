/* Keeps accumulates on one rank's window atomic, between processes.
 *
 * A single element is changed by one of the CPU's atomic instructions, and any number of ranks may
 * do that at once. Many elements are changed faster by plain vector code, which needs the window to
 * itself. Each rank has a lock in shared memory, which starts zeroed. Threads of one rank take
 * turns at these functions. */
#ifndef MEP_RMA_ACCUMULATE_LOCK_H
#define MEP_RMA_ACCUMULATE_LOCK_H

#include "transport/shm/format.h"

struct mep_accumulate_lock {
    alignas(MEP_APART_BYTES) atomic_bool closed; /* as a target: a rank has it to itself */
    alignas(MEP_APART_BYTES) atomic_uint inside; /* as an origin: its target plus one, or 0 */
};

void mep_accumulate_lock_await_open(struct mep_accumulate_lock *target);

/* For atomic instructions. It writes no line that another rank writes. */
static inline void mep_accumulate_lock_enter(struct mep_accumulate_lock locks[], unsigned self,
                                             unsigned target)
{
    /* Sequentially consistent, like mep_accumulate_lock_close: one of the two sees the other. */
    for (;;) {
        atomic_store(&locks[self].inside, target + 1);
        if (MEP_LIKELY(!atomic_load(&locks[target].closed)))
            return;
        atomic_store(&locks[self].inside, 0);
        mep_accumulate_lock_await_open(&locks[target]);
    }
}

static inline void mep_accumulate_lock_leave(struct mep_accumulate_lock locks[], unsigned self)
{
    atomic_store_explicit(&locks[self].inside, 0, memory_order_release);
}

/* For plain code. */
void mep_accumulate_lock_close(struct mep_accumulate_lock locks[], unsigned count, unsigned target);

static inline void mep_accumulate_lock_open(struct mep_accumulate_lock locks[], unsigned target)
{
    atomic_store_explicit(&locks[target].closed, false, memory_order_release);
}

#endif
