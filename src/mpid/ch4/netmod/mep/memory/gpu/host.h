/* Addresses that no device can have, so that nobody need be asked about them: the program's own
 * data, its heap below the break, and the caller's stack. Any other mapping may be freed, and its
 * addresses given to a device. Any thread may call these. */
#ifndef MEP_GPU_HOST_H
#define MEP_GPU_HOST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct mep_host_range {
    _Atomic uintptr_t start, bytes;
};

extern struct mep_host_range mep_host_program __attribute__((visibility("hidden")));
extern _Thread_local struct mep_host_range mep_host_stack __attribute__((visibility("hidden")));

static inline bool mep_host_range_has(const struct mep_host_range *range, const void *address)
{
    /* Acquire, paired with the release in set_range, for the start. */
    uintptr_t bytes = atomic_load_explicit(&range->bytes, memory_order_acquire);
    return (uintptr_t)address - atomic_load_explicit(&range->start, memory_order_relaxed) < bytes;
}

static inline bool mep_host_is_known(const void *address)
{
    return mep_host_range_has(&mep_host_program, address) ||
           mep_host_range_has(&mep_host_stack, address);
}

/* Brings the ranges up to date. They are empty before the first call. */
void mep_host_learn(void);

#endif
