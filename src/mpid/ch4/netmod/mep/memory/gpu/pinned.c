#include "memory/gpu/pinned.h"

#include "util/system.h"
#include <pthread.h>
#include <sys/mman.h>

enum { SIZES = 19, LEAST_BYTES = MEP_MOST_PINNED_BYTES >> (SIZES - 1) };

struct spare {
    struct spare *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare *spares[SIZES];
static size_t spare_bytes;

static size_t bytes_of(unsigned size)
{
    return (size_t)LEAST_BYTES << size;
}

static unsigned size_for(size_t bytes)
{
    unsigned size = 0;
    while (bytes_of(size) < bytes)
        size++;
    return size;
}

/* Returns a spare of that size, if they are more than `spared_bytes` in all. */
static void *take_spare(unsigned size, size_t spared_bytes)
{
    pthread_mutex_lock(&lock);
    struct spare *spare = spare_bytes > spared_bytes ? spares[size] : NULL;
    if (spare) {
        spares[size] = spare->next;
        spare_bytes -= bytes_of(size);
    }
    pthread_mutex_unlock(&lock);
    return spare;
}

/* Only a taker has a context that is sure to exist, so this is not done as memory comes back. */
static void make_room(size_t bytes)
{
    for (unsigned size = SIZES; size-- > 0;) {
        for (void *spare; (spare = take_spare(size, MEP_MOST_PINNED_BYTES - bytes));) {
            mep_gpu_runtime.unpin(spare);
            munmap(spare, bytes_of(size));
        }
    }
}

void *mep_pinned_take(struct mep_gpu_context *context, size_t bytes)
{
    unsigned size = size_for(bytes);
    void *memory = take_spare(size, 0);
    if (memory)
        return memory;

    mep_gpu_runtime.enter(context);
    make_room(bytes_of(size));
    /* Ordinary pages, unlike the driver's own, suit CMA and any NIC, and outlive the context. */
    memory = mep_alloc_pages(bytes_of(size));
    mep_gpu_runtime.pin(memory, bytes_of(size));
    mep_gpu_runtime.leave();
    return memory;
}

void mep_pinned_give(void *memory, size_t bytes)
{
    unsigned size = size_for(bytes);
    struct spare *spare = memory;
    pthread_mutex_lock(&lock);
    spare->next = spares[size];
    spares[size] = spare;
    spare_bytes += bytes_of(size);
    pthread_mutex_unlock(&lock);
}
