/* The one test that a process without CUDA makes. Any thread may make it. */
#ifndef MEP_GPU_GATE_H
#define MEP_GPU_GATE_H

#include <stdbool.h>
#include <stdint.h>

/* Points to a word that is 0 while MPI is running and no buffer can be on a device. */
extern const uintptr_t *mep_gpu_gate __attribute__((visibility("hidden")));

/* True means only that mep_gpu_find has to be asked. */
static inline __attribute__((always_inline)) bool mep_gpu_suspected(void)
{
    /* Whoever has a device pointer has seen the driver being loaded, so no order is needed. */
    return __builtin_expect(*__atomic_load_n(&mep_gpu_gate, __ATOMIC_RELAXED) != 0, 0);
}

#endif
