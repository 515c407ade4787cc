/* libgomp is not instrumented, so these tell ThreadSanitizer what order its constructs give. */
#include <sanitizer/tsan_interface.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker gives the names. */
void __real_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
void __real_GOMP_barrier(void);

struct region {
    void (*body)(void *);
    void *data;
    char start, end, barriers[2];
};

static _Thread_local struct region *current;
/* Barriers take turns at two addresses, or a late leaver would get what came after the barrier. */
static _Thread_local unsigned barriers_passed;

static void run_region(void *argument)
{
    struct region *region = argument;
    __tsan_acquire(&region->start);
    current = region;
    barriers_passed = 0;
    region->body(region->data);
    current = 0;
    __tsan_release(&region->end);
}

void __wrap_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    struct region region = {.body = body, .data = data};
    __tsan_release(&region.start);
    __real_GOMP_parallel(run_region, &region, threads, flags);
    __tsan_acquire(&region.end);
}

void __wrap_GOMP_barrier(void)
{
    if (!current)
        return;
    char *barrier = &current->barriers[barriers_passed++ % 2];
    __tsan_release(barrier);
    __real_GOMP_barrier();
    __tsan_acquire(barrier);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
