/* Keeps accumulates on one rank's window atomic, between processes.
 *
 * A single element is changed by one of the CPU's atomic instructions, and any number of ranks may
 * do that at once. Many elements are changed faster by plain vector code, which needs the window to
 * itself. Each rank has a guard in shared memory, which starts zeroed. Threads of one rank take
 * turns at these functions. */
#ifndef MEP_SHM_GUARD_H
#define MEP_SHM_GUARD_H

#include "transport/shm/layout.h"

struct mep_guard {
    alignas(MEP_APART_BYTES) atomic_bool closed; /* as a target: a rank has it to itself */
    alignas(MEP_APART_BYTES) atomic_uint inside; /* as an origin: its target plus one, or 0 */
};

void mep_guard_await_open(struct mep_guard *target);

/* For atomic instructions. It writes no line that another rank writes. */
static inline void mep_guard_enter(struct mep_guard guards[], unsigned self, unsigned target)
{
    /* Sequentially consistent, like mep_guard_close: one of the two sees the other. */
    for (;;) {
        atomic_store(&guards[self].inside, target + 1);
        if (MEP_LIKELY(!atomic_load(&guards[target].closed)))
            return;
        atomic_store(&guards[self].inside, 0);
        mep_guard_await_open(&guards[target]);
    }
}

static inline void mep_guard_leave(struct mep_guard guards[], unsigned self)
{
    atomic_store_explicit(&guards[self].inside, 0, memory_order_release);
}

/* For plain code. */
void mep_guard_close(struct mep_guard guards[], unsigned count, unsigned target);

static inline void mep_guard_open(struct mep_guard guards[], unsigned target)
{
    atomic_store_explicit(&guards[target].closed, false, memory_order_release);
}

#endif
