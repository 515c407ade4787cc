#include "transport/shm/guard.h"

void mep_guard_await_open(struct mep_guard *target)
{
    for (unsigned spins = 0; atomic_load_explicit(&target->closed, memory_order_relaxed);)
        mep_back_off(&spins);
}

void mep_guard_close(struct mep_guard guards[], unsigned count, unsigned target)
{
    while (atomic_exchange(&guards[target].closed, true))
        mep_guard_await_open(&guards[target]);
    for (unsigned origin = 0, spins = 0; origin < count; origin++) {
        while (atomic_load(&guards[origin].inside) == target + 1)
            mep_back_off(&spins);
    }
}
