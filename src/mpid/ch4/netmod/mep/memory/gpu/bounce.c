#include "memory/gpu/bounce.h"

#include "memory/gpu/ipc.h"
#include "util/system.h"
#include "util/trace.h"
#include <pthread.h>

/* One allocation, and so one mapping, holds all that a peer asks for at a time. */
enum { PER_ALLOCATION = 4, MOST_ALLOCATIONS = 16 };

/* One context's. Its memory ends with that, and a later context starts a pool of its own. */
struct mep_bounce_pool {
    struct mep_bounce_pool *next;
    uint64_t context_id;
    unsigned allocations_left;
    struct mep_bounce *idle;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_bounce_pool *pools;

static struct mep_bounce_pool *pool_of(uint64_t context_id)
{
    struct mep_bounce_pool *pool = pools;
    while (pool && pool->context_id != context_id)
        pool = pool->next;
    if (!pool) {
        pool = mep_alloc(sizeof *pool);
        *pool = (struct mep_bounce_pool){pools, context_id, MOST_ALLOCATIONS, NULL};
        pools = pool;
    }
    return pool;
}

static void grow(struct mep_bounce_pool *pool, struct mep_gpu_context *context)
{
    /* To ask the runtime for an id would wait for the program's kernels. Its ids count up. */
    static uint64_t last_id = UINT64_MAX;
    struct mep_gpu_buffer buffer = {.context = context, .id = last_id--, .shareable = true};
    mep_gpu_runtime.enter(context);
    buffer.start = mep_gpu_runtime.allocate((size_t)PER_ALLOCATION * MEP_BOUNCE_BYTES);
    mep_gpu_runtime.leave();
    MEP_TRACE(MEP_TRACE_MEMORY, "the device has %s for more bounce buffers",
              buffer.start ? "room" : "no room");
    if (!buffer.start)
        return;
    struct mep_ipc_handle handle = mep_ipc_export(&buffer);
    /* If this one cannot be shared, no other will. */
    pool->allocations_left = handle.address ? pool->allocations_left - 1 : 0;
    for (unsigned i = 0; handle.address && i < PER_ALLOCATION; i++) {
        struct mep_bounce *bounce = mep_alloc(sizeof *bounce);
        *bounce = (struct mep_bounce){handle, pool->idle, pool};
        pool->idle = bounce;
        handle.address += MEP_BOUNCE_BYTES;
    }
}

struct mep_bounce *mep_bounce_take(struct mep_gpu_context *context)
{
    uint64_t context_id = mep_gpu_runtime.context_id(context);
    pthread_mutex_lock(&lock);
    struct mep_bounce_pool *pool = pool_of(context_id);
    if (!pool->idle && pool->allocations_left)
        grow(pool, context);
    struct mep_bounce *bounce = pool->idle;
    if (bounce)
        pool->idle = bounce->next;
    pthread_mutex_unlock(&lock);
    return bounce;
}

void mep_bounce_give(struct mep_bounce *bounce)
{
    pthread_mutex_lock(&lock);
    bounce->next = bounce->pool->idle;
    bounce->pool->idle = bounce;
    pthread_mutex_unlock(&lock);
}
