/* The one test that a process makes on a host without CUDA. Any thread may make it. */
#ifndef MEP_GPU_GATE_H
#define MEP_GPU_GATE_H

#include <stdbool.h>

/* Set while MPI is running and no buffer can be on a device. */
extern bool mep_gpu_ruled_out __attribute__((visibility("hidden")));

/* True means only that mep_gpu_find has to be asked. */
static inline __attribute__((always_inline)) bool mep_gpu_suspected(void)
{
    return __builtin_expect(!mep_gpu_ruled_out, 0);
}

#endif
