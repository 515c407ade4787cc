#include "rma/accumulate_lock.h"

void mep_accumulate_lock_await_open(struct mep_accumulate_lock *target)
{
    for (unsigned spins = 0; atomic_load_explicit(&target->closed, memory_order_relaxed);)
        mep_back_off(&spins);
}

void mep_accumulate_lock_close(struct mep_accumulate_lock locks[], unsigned count, unsigned target)
{
    while (atomic_exchange(&locks[target].closed, true))
        mep_accumulate_lock_await_open(&locks[target]);
    for (unsigned origin = 0, spins = 0; origin < count; origin++) {
        while (atomic_load(&locks[origin].inside) == target + 1)
            mep_back_off(&spins);
    }
}
