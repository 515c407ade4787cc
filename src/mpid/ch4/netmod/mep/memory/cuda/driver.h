/* The CUDA driver: noticing that the program has loaded it, and asking it where a buffer lies.
 * Any thread may call these, except the first two. */
#ifndef MEP_CUDA_DRIVER_H
#define MEP_CUDA_DRIVER_H

#include "memory/cuda/cuda_calls.h"
#include "memory/cuda/cuda_types.h"
#include "memory/cuda/host.h"
#include "mep_gpu_gate.h"
#include "p2p/layout.h"

#define MEP_CUDA_POINTER(name, suffix, ...) CUresult (*name)(__VA_ARGS__);

/* Filled in before mep_gpu_find first finds anything. */
extern struct mep_cuda {
    MEP_CUDA_CALLS(MEP_CUDA_POINTER)
    MEP_CUDA_NEWER_CALLS(MEP_CUDA_POINTER)
} mep_cuda;

struct mep_gpu_buffer {
    char *start;
    const struct mep_layout *layout; /* NULL if the data has no gaps */
    CUcontext context;               /* NULL for host memory, which has none of the rest */
    uint64_t id;                     /* of the allocation; unlike its address, never used again */
    int ordinal;
    bool driver_only; /* not for the CPU or a NIC: managed, imported, or without SYNC_MEMOPS */
    bool shareable;   /* by CUDA IPC */
};

/* One rank of the job `warns` of what the settings ask for in vain. */
void mep_gpu_start(bool warns, bool threaded);
bool mep_gpu_warns(void);
void mep_gpu_stop(void);

/* Whether the network is to be opened for device memory, which may slow other traffic. It is asked
 * before that, since the network's library may load the driver itself. */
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

/* Makes a context current on this thread, and puts the program's own back. */
void mep_gpu_enter(CUcontext context);
void mep_gpu_leave(void);

/* Tells a context from an earlier one that had the same handle, if the driver can. */
uint64_t mep_gpu_context_id(CUcontext context);

/* Ends the job unless the driver succeeded: a message in flight has no caller to tell. */
void mep_gpu_check(CUresult result, const char *action);

#endif
