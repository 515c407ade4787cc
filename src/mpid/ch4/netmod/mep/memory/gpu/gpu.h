/* A GPU's driver: noticing that the program has loaded it, and asking it where a buffer lies.
 * Any thread may call these, except the first two. */
#ifndef MEP_GPU_GPU_H
#define MEP_GPU_GPU_H

#include "memory/gpu/host.h"
#include "memory/gpu/runtime.h"
#include "mep_gpu_gate.h"

/* One rank of the job `warns` of what the settings ask for in vain. */
void mep_gpu_start(bool warns, bool threaded);
bool mep_gpu_warns(void);
void mep_gpu_stop(void);

/* Whether the network is to be opened for device memory. It may be asked before the start. */
bool mep_gpu_wants_nic(void);

/* Writes the PCI address of a device that a buffer was found on. Returns whether it could. */
bool mep_gpu_bus(int ordinal, char *text, int room);

/* Whether device buffers would work here. Loads and initializes the driver to find out. */
bool mep_gpu_is_supported(void);

/* Describes `bytes` of data, and returns whether they are on a device. Their first byte decides.
 * On a device, the program's copies that have returned are then complete. */
bool mep_gpu_find(const void *start, size_t bytes, const struct mep_layout *layout,
                  struct mep_gpu_buffer *buffer);

static inline bool mep_gpu_holds(const void *start, size_t bytes, const struct mep_layout *layout)
{
    struct mep_gpu_buffer buffer;
    return mep_gpu_suspected() && mep_gpu_find(start, bytes, layout, &buffer);
}

/* Only asks where an address lies, and waits for nothing. */
bool mep_gpu_has_address(const void *address);

#endif
