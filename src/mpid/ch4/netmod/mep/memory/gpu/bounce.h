/* Bounce buffers: device memory of MEP's own, through which messages pass between the devices of a
 * node. Any thread may call these.
 *
 * A peer must not have memory mapped that the program frees, and cannot map a default pool's at
 * all. These are never freed, so it maps them once and keeps them, and any kind of memory can be
 * copied into them, gaps and all. */
#ifndef MEP_GPU_BOUNCE_H
#define MEP_GPU_BOUNCE_H

#include "memory/gpu/runtime.h"

/* At NVLink's speed, such a copy takes about as long as the calls that start and end it. */
enum { MEP_BOUNCE_BYTES = 4 << 20 };

struct mep_bounce {
    struct mep_ipc_handle handle; /* its address is the buffer's */
    struct mep_bounce *next;
    struct mep_bounce_pool *pool;
};

/* NULL if the device has no room for another, or the context has its fill. */
struct mep_bounce *mep_bounce_take(struct mep_gpu_context *context);
void mep_bounce_give(struct mep_bounce *bounce);

#endif
