/* Error handlers. libmpi passes one nothing that would tell it from another, so each of the user's
 * functions gets a trampoline of its own, and keeps it. */
#include <pthread.h>

#include "abi/callbacks.h"
#include "abi/inside.h"

enum { TRAMPOLINES = 256 };

typedef void handler_fn(void *object, int *code, ...);

/* Both fields are written once, under the lock, before libmpi learns of the trampoline. */
static struct slot {
    handler_fn *function;
    bool is_for_files; /* libmpi's other handles are integers, and differ between kinds */
} slots[TRAMPOLINES];

static mep_abi_handle_t object_of(int native)
{
    const int *predefined =
        mep_abi_find(&mep_abi_Comm, native) ?: mep_abi_find(&mep_abi_Session, native);
    return predefined ? (mep_abi_handle_t)*predefined : mep_abi_handle(&mep_abi_Win, native);
}

/* As in the standard, the handler has no say in the code that the call returns. */
static __attribute__((noinline)) void call_handler(void *native, const int *code,
                                                   const struct slot *slot)
{
    mep_abi_handle_t object =
        slot->is_for_files ? mep_abi_file(*(MPI_File *)native) : object_of(*(int *)native);
    int standard = mep_abi_out(&mep_abi_error, *code);
    slot->function(&object, &standard);
}

// clang-format off
#define EIGHT(apply, n) apply(n##0) apply(n##1) apply(n##2) apply(n##3) apply(n##4) apply(n##5)    \
    apply(n##6) apply(n##7)
#define SIXTY_FOUR(apply, n) EIGHT(apply, n##0) EIGHT(apply, n##1) EIGHT(apply, n##2)              \
    EIGHT(apply, n##3) EIGHT(apply, n##4) EIGHT(apply, n##5) EIGHT(apply, n##6) EIGHT(apply, n##7)
#define EVERY_OCTAL_SLOT(apply)                                                                    \
    SIXTY_FOUR(apply, 00) SIXTY_FOUR(apply, 01) SIXTY_FOUR(apply, 02) SIXTY_FOUR(apply, 03)

#define DEFINE(n) static void trampoline_##n(void *native, int *code, ...)                         \
    { call_handler(native, code, &slots[n]); }
#define LIST(n) trampoline_##n,
EVERY_OCTAL_SLOT(DEFINE)
static handler_fn *const trampolines[TRAMPOLINES] = {EVERY_OCTAL_SLOT(LIST)};
// clang-format on

/* NULL if none is left. */
static mep_abi_any_fn *trampoline_for(mep_abi_any_fn *function, bool is_for_files)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int used;
    struct slot wanted = {(handler_fn *)function, is_for_files};
    int i = 0;
    pthread_mutex_lock(&lock);
    while (i < used &&
           (slots[i].function != wanted.function || slots[i].is_for_files != is_for_files))
        i++;
    if (i == used && used < TRAMPOLINES)
        slots[used++] = wanted;
    pthread_mutex_unlock(&lock);
    return i < TRAMPOLINES ? (mep_abi_any_fn *)trampolines[i] : NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CREATE_ERRHANDLER(kind, Kind, is_for_files)                                                \
    int mep_abi_##kind##_create_errhandler(MPI_##Kind##_errhandler_function *function,             \
                                           MPI_Errhandler *handler)                                \
    {                                                                                              \
        mep_abi_any_fn *native = NULL;                                                             \
        if (function && !(native = trampoline_for((mep_abi_any_fn *)function, is_for_files)))      \
            return mep_abi_refuse("MPI_" #Kind "_create_errhandler",                               \
                                  "different functions as error handlers", TRAMPOLINES);           \
        return mep_native_##Kind##_create_errhandler((MPI_##Kind##_errhandler_function *)native,   \
                                                     handler);                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

CREATE_ERRHANDLER(comm, Comm, false)
CREATE_ERRHANDLER(file, File, true)
CREATE_ERRHANDLER(session, Session, false)
CREATE_ERRHANDLER(win, Win, false)
