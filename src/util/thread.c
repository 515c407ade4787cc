#include "util/thread.h"

#include "util/checker.h"
#include <errno.h>
#include <link.h>
#include <stdlib.h>

/* The default follows ulimit -s, which may be gigabytes of address space. */
enum { STACK_BYTES = 1 << 20 };

sigset_t mep_signals_block(void)
{
    sigset_t blocked, saved;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved);
    return saved;
}

void mep_signals_restore(sigset_t saved)
{
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

/* The C library takes a program's thread-private arrays out of each thread's stack. */
static int add_thread_local(struct dl_phdr_info *object, size_t size, void *bytes)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)bytes += object->dlpi_phdr[i].p_memsz;
    }
    return 0;
}

struct start {
    void *(*run)(void *argument), *argument;
};

static void *begin(void *allocated)
{
    mep_checker_enter();
    struct start start = *(struct start *)allocated;
    free(allocated);
    void *result = start.run(start.argument);
    mep_checker_leave(false);
    return result;
}

int mep_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return ENOMEM;
    *start = (struct start){run, argument};
    size_t stack_bytes = STACK_BYTES;
    dl_iterate_phdr(add_thread_local, &stack_bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t saved = mep_signals_block();
    int error = pthread_create(thread, &attributes, begin, start);
    if (error)
        free(start);
    mep_signals_restore(saved);
    pthread_attr_destroy(&attributes);
    return error;
}
