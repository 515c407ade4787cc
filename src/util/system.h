/* Small services of the machine that every layer uses. Any thread may call them. */
#ifndef MEP_SYSTEM_H
#define MEP_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define MEP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MEP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MEP_INLINE static inline __attribute__((always_inline))
#define MEP_CONTAINER(pointer, type, member)                                                       \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define MEP_SECOND_NS UINT64_C(1000000000)

enum { MEP_LINE_BYTES = 64, MEP_MAX_CPUS = 8192, MEP_WORD_BITS = 8 * sizeof(long) };

static inline size_t mep_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t mep_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static inline size_t mep_gcd(size_t a, size_t b)
{
    return b ? mep_gcd(b, a % b) : a;
}

static inline uint64_t mep_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * MEP_SECOND_NS + (uint64_t)now.tv_nsec;
}

static inline uint64_t mep_now_ns(void)
{
    return mep_clock_ns(CLOCK_MONOTONIC);
}

/* One turn of a short wait for another thread or process. `spins` starts at 0. */
void mep_back_off(unsigned *spins);

/* Ends the job. The allocation that fails is seldom the one to blame, so `mep_describe_memory`, if
 * set, may name what holds the memory. */
_Noreturn void mep_out_of_memory(size_t bytes);
extern void (*mep_describe_memory)(char *text, size_t room);

/* These four end the job if memory has run out: a message in flight has no caller to tell. */
void *mep_alloc(size_t bytes) __attribute__((returns_nonnull));
void *mep_realloc(void *memory, size_t bytes) __attribute__((returns_nonnull));
/* Zeroed, and on cache lines of its own. Release with free. */
void *mep_alloc_lines(size_t bytes) __attribute__((returns_nonnull));
/* Zeroed whole pages that cost nothing until touched. Release with munmap. */
void *mep_alloc_pages(size_t bytes) __attribute__((returns_nonnull));

int mep_cpu_count(void);
/* Moves the calling thread to the start of the nth of `count` equal shares of its CPUs, and leaves
 * it free to move on. Best effort. */
void mep_cpu_visit(unsigned nth, unsigned count);
/* From the kernel, and so fit for a key. It ends the job if the kernel has none to give. */
uint64_t mep_random(void);
uint64_t mep_hash(const char *text);

/* Asks that the calling thread, which runs briefly, get a CPU as soon as it wakes. Best effort. */
void mep_thread_hurry(void);

/* The NUMA node that the calling thread runs on. */
int mep_numa_node(void);
/* Moves the whole pages of a range to a node, and has later ones put there. Best effort. */
void mep_numa_move(void *start, size_t bytes, int node);

#endif
