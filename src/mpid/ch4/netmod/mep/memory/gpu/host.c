#include "memory/gpu/host.h"

#include "util/system.h"
#include <pthread.h>
#include <sys/auxv.h>

/* A break that is further from the program has other mappings before it, as when ld.so was run by
 * name. CUDA asks for addresses from 8 GiB on. */
#define MAX_PROGRAM_BYTES (UINT64_C(4) << 30)
/* Under a larger ulimit -s, the kernel does not keep all the room free. */
enum { MAX_STACK_BYTES = 64 << 20 };

/* Under UCX's hooks, sbrk(0) sets the break to what it has read, and so undoes another thread's. */
extern void *__curbrk; // NOLINT(bugprone-reserved-identifier)

struct mep_host_range mep_host_program;
_Thread_local struct mep_host_range mep_host_stack;

static void set_range(struct mep_host_range *range, uintptr_t start, uintptr_t bytes)
{
    atomic_store_explicit(&range->start, start, memory_order_relaxed);
    /* Release, paired with the acquire in mep_host_range_has. A range's start never changes. */
    atomic_store_explicit(&range->bytes, bytes, memory_order_release);
}

static void learn_stack(void)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return;
    if (!pthread_attr_getstack(&attributes, &lowest, &bytes)) {
        size_t sure = mep_min(bytes, MAX_STACK_BYTES);
        set_range(&mep_host_stack, (uintptr_t)lowest + bytes - sure, sure);
    }
    pthread_attr_destroy(&attributes);
}

void mep_host_learn(void)
{
    static _Thread_local uintptr_t program;
    if (!program) {
        program = getauxval(AT_PHDR);
        learn_stack();
    }
    uintptr_t bytes = (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED) - program;
    if (bytes < MAX_PROGRAM_BYTES &&
        bytes > atomic_load_explicit(&mep_host_program.bytes, memory_order_relaxed))
        set_range(&mep_host_program, program, bytes);
}
