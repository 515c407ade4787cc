#include "memory/cuda/pinned.h"

#include "util/system.h"
#include <pthread.h>

enum { SIZES = 6, LEAST_BYTES = MEP_CHUNK_BYTES >> (SIZES - 1) };

struct spare {
    struct spare *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare *spares[SIZES];

static unsigned size_for(size_t bytes)
{
    unsigned size = 0;
    while ((size_t)LEAST_BYTES << size < bytes)
        size++;
    return size;
}

void *mep_pinned_take(CUcontext context, size_t bytes)
{
    unsigned size = size_for(bytes);
    pthread_mutex_lock(&lock);
    struct spare *spare = spares[size];
    if (spare)
        spares[size] = spare->next;
    pthread_mutex_unlock(&lock);
    if (spare)
        return spare;

    /* Ordinary pages, unlike the driver's own, suit CMA and any NIC, and outlive the context. If
     * they cannot be pinned, the copies are slower and still right. */
    void *memory = mep_alloc_pages((size_t)LEAST_BYTES << size);
    mep_gpu_enter(context);
    mep_cuda.cuMemHostRegister(memory, (size_t)LEAST_BYTES << size, CU_MEMHOSTREGISTER_PORTABLE);
    mep_gpu_leave();
    return memory;
}

void mep_pinned_give(void *memory, size_t bytes)
{
    struct spare *spare = memory, **list = &spares[size_for(bytes)];
    pthread_mutex_lock(&lock);
    spare->next = *list;
    *list = spare;
    pthread_mutex_unlock(&lock);
}
