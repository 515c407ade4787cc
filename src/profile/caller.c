#include "profile/caller.h"

#include "util/stack.h"
#include "util/system.h"
#include <dlfcn.h>
#include <pthread.h>
#include <unwind.h>

/* A longer frame may hold an array of varying length, and to step over it could leave the stack. */
enum { MAX_FRAME_BYTES = 2048 };
enum { FRAMES_AT_ONCE = 512 };

/* What a return address tells of the frame that it leads to. */
struct mep_known_frame {
    struct mep_known_frame *next;
    const void *address;
    enum { PROGRAMS, UNMEASURED, FIXED, VARYING } kind;
    uint16_t bytes, slot;
};

MEP_INLINE struct mep_known_frame *look_up(const struct mep_callers *callers, const void *address)
{
    struct mep_known_frame *frame = callers->buckets[mep_address_bucket(address)];
    while (frame && frame->address != address)
        frame = frame->next;
    return frame;
}

static struct mep_known_frame *know(struct mep_callers *callers, const void *address)
{
    struct mep_known_frame *frame = look_up(callers, address);
    if (frame)
        return frame;
    struct mep_known_frame **bucket = &callers->buckets[mep_address_bucket(address)];
    if (!callers->spare_count) {
        callers->spare_count = FRAMES_AT_ONCE;
        callers->spares = mep_alloc_pages(FRAMES_AT_ONCE * sizeof *frame);
    }
    frame = &callers->spares[--callers->spare_count];
    *frame = (struct mep_known_frame){.next = *bucket,
                                      .address = address,
                                      .kind = mep_stack_is_ours(address) ? UNMEASURED : PROGRAMS};
    return *bucket = frame;
}

MEP_INLINE const void *word_at(const char *stack, size_t offset)
{
    return *(const void *const *)(const void *)(stack + offset);
}

/* The search goes from the top, since a frame's own variables may hold stale copies. */
static void measure(struct mep_known_frame *frame, const char *stack, size_t bytes,
                    const void *outer)
{
    bool fits = frame->kind == UNMEASURED || (frame->kind == FIXED && frame->bytes == bytes);
    frame->kind = VARYING;
    for (size_t end = bytes; fits && end && bytes <= MAX_FRAME_BYTES; end -= sizeof outer) {
        if (word_at(stack, end - sizeof outer) == outer) {
            frame->kind = FIXED;
            frame->bytes = (uint16_t)bytes;
            frame->slot = (uint16_t)(end - sizeof outer);
            break;
        }
    }
}

/* Loaded when first needed, as by backtrace(3), so that other jobs can do without. */
static __typeof__(_Unwind_Backtrace) *walk_stack;
static __typeof__(_Unwind_GetIP) *address_of;
static __typeof__(_Unwind_GetCFA) *stack_of;

static void load_unwinder(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (!library)
        return;
    walk_stack = dlsym(library, "_Unwind_Backtrace");
    address_of = dlsym(library, "_Unwind_GetIP");
    stack_of = dlsym(library, "_Unwind_GetCFA");
}

struct walk {
    struct mep_callers *callers;
    struct mep_known_frame *frame;
    const char *stack;
    bool has_begun;
};

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    const void *address = (const void *)address_of(context);
    const char *stack = (const char *)stack_of(context);
    if (walk->has_begun) {
        measure(walk->frame, walk->stack, (size_t)(stack - walk->stack), address);
        walk->frame = know(walk->callers, address);
    } else if (address == walk->frame->address) {
        walk->has_begun = true;
        /* Some compilers mean another place by __builtin_dwarf_cfa. */
        if (stack != walk->stack)
            walk->frame->kind = VARYING;
    } else {
        return _URC_NO_REASON;
    }
    walk->stack = stack;
    return walk->frame->kind == PROGRAMS ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static __attribute__((noinline)) const void *unwind(struct mep_callers *callers,
                                                    const void *address, const char *stack)
{
    struct walk walk = {callers, know(callers, address), stack, false};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (walk.frame->kind != PROGRAMS && !pthread_once(&once, load_unwinder) && walk_stack)
        walk_stack(step, &walk);
    return walk.frame->address;
}

const void *mep_caller_find(struct mep_callers *callers, const void *address, const char *stack)
{
    const struct mep_known_frame *frame = look_up(callers, address);
    for (const char *at = stack; frame && frame->kind == FIXED;) {
        const void *outer = word_at(at, frame->slot);
        at += frame->bytes;
        frame = look_up(callers, outer);
    }
    return frame && frame->kind == PROGRAMS ? frame->address : unwind(callers, address, stack);
}
