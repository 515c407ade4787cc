#include "util/checker.h"

#include "util/memcheck.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

/* Where MEP itself is instrumented, it is what is to be checked. */
#if defined __SANITIZE_THREAD__ || defined __SANITIZE_ADDRESS__
#define IS_INSTRUMENTED true
#elif defined __has_feature
#define IS_INSTRUMENTED (__has_feature(thread_sanitizer) || __has_feature(address_sanitizer))
#else
#define IS_INSTRUMENTED false
#endif

typedef void range_fn(const void *start, size_t bytes);

/* Each is NULL without its sanitizer. */
static range_fn *asan_load, *asan_store, *tsan_read, *tsan_write;
static const char *(*asan_find)(const void *start, size_t bytes);
static void (*lsan_disable)(void), (*lsan_enable)(void), (*tsan_pop_frame)(void);
static void (*tsan_acquire)(void *), (*tsan_release)(void *), (*tsan_push_frame)(void *);
static void (*tsan_ignore)(const char *, int), (*tsan_heed)(const char *, int);
static bool memcheck;

static _Thread_local unsigned entered, muted;

#define FIND(pointer, name) ((pointer) = (__typeof__(pointer))dlsym(RTLD_DEFAULT, name))

/* A fatal error exits from within MPI, and the checkers would complain of that too. */
static void balance(void)
{
    while (muted)
        mep_checker_unmute();
    while (entered)
        mep_checker_leave(false);
}

static void find(void)
{
    memcheck = mep_memcheck_start();
    FIND(asan_find, "__asan_region_is_poisoned");
    FIND(asan_load, "__asan_loadN");
    FIND(asan_store, "__asan_storeN");
    FIND(lsan_disable, "__lsan_disable");
    FIND(lsan_enable, "__lsan_enable");
    FIND(tsan_read, "__tsan_read_range");
    FIND(tsan_write, "__tsan_write_range");
    FIND(tsan_acquire, "__tsan_acquire");
    FIND(tsan_release, "__tsan_release");
    FIND(tsan_push_frame, "__tsan_func_entry");
    FIND(tsan_pop_frame, "__tsan_func_exit");
    /* These stand for writes too. */
    FIND(tsan_ignore, "AnnotateIgnoreReadsBegin");
    FIND(tsan_heed, "AnnotateIgnoreReadsEnd");
    dlerror();
    if (mep_checker_is_on())
        atexit(balance);
}

void mep_checker_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!IS_INSTRUMENTED)
        pthread_once(&once, find);
}

bool mep_checker_is_on(void)
{
    return memcheck || asan_load || lsan_disable || tsan_read;
}

void mep_checker_enter(void)
{
    if (!tsan_read)
        return;
    tsan_release(&tsan_read);
    if (!entered++)
        tsan_ignore(__FILE__, __LINE__);
}

void mep_checker_leave(bool synchronizes)
{
    if (!entered)
        return;
    if (!--entered)
        tsan_heed(__FILE__, __LINE__);
    if (synchronizes)
        tsan_acquire(&tsan_read);
}

void mep_checker_mute(void)
{
    if (muted++)
        return;
    if (memcheck)
        mep_memcheck_mute(true);
    if (lsan_disable)
        lsan_disable();
}

void mep_checker_unmute(void)
{
    if (!muted || --muted)
        return;
    if (memcheck)
        mep_memcheck_mute(false);
    if (lsan_disable)
        lsan_enable();
}

bool mep_checker_use(const void *start, size_t bytes, enum mep_buffer_use use, void *caller)
{
    /* From the first wrong byte, by which it tells what kind of error this is. */
    const char *wrong = asan_find ? asan_find(start, bytes) : NULL;
    if (wrong)
        (use == MEP_BUFFER_READ ? asan_load : asan_store)(wrong,
                                                          (const char *)start + bytes - wrong);
    if (tsan_read && use != MEP_BUFFER_HELD) {
        tsan_push_frame(caller);
        (use == MEP_BUFFER_READ ? tsan_read : tsan_write)(start, bytes);
        tsan_pop_frame();
    }
    return !wrong && (!memcheck || mep_memcheck_is_addressable(start, bytes));
}

void mep_checker_define(const void *start, size_t bytes)
{
    if (memcheck)
        mep_memcheck_define(start, bytes);
}

void mep_checker_define_mapping(const void *start, size_t bytes)
{
    if (memcheck)
        mep_memcheck_define_mapping(start, bytes);
}

void mep_checker_share(const void *start, size_t bytes)
{
    if (memcheck)
        mep_memcheck_ignore(start, bytes, true);
}

void mep_checker_unshare(const void *start, size_t bytes)
{
    if (memcheck)
        mep_memcheck_ignore(start, bytes, false);
}
