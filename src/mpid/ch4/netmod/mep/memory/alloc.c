#include "memory/alloc.h"

#include "memory/arena.h"
#include "memory/cache.h"
#include "util/checker.h"
#include <stdlib.h>

/* Just before a block. */
struct header {
    void *start;
    size_t arena_bytes; /* 0 if it is from malloc */
};

/* Each cache line of the address space has a mark, which is set while a block starts there. So a
 * foreign pointer is known without reading through it, and without a lock. The marks are the leaves
 * of a tree, whose nodes are made when first needed and stay. */
enum { ROOT_SLOTS = 1 << 15, BRANCH_SLOTS = 1 << 15, LEAF_MARKS = 1 << 12 };
enum { UNMARKED, WITH_HEADER, BARE };
static _Atomic(void *) root[ROOT_SLOTS];

static __attribute__((noinline)) void *make_node(_Atomic(void *) *slot, size_t bytes)
{
    void *node = calloc(1, bytes), *other = NULL;
    /* Release, paired with the acquire in node_at, for the zeros. */
    if (!node || atomic_compare_exchange_strong(slot, &other, node))
        return node;
    free(node);
    return other;
}

/* A missing node is made with `bytes`, unless that is 0. */
MEP_INLINE void *node_at(_Atomic(void *) *slot, size_t bytes)
{
    void *node = atomic_load_explicit(slot, memory_order_acquire);
    return MEP_LIKELY(node) || !bytes ? node : make_node(slot, bytes);
}

/* The tree covers 48 bits, beyond which Linux maps only what a program asks to have there. */
MEP_INLINE atomic_uchar *mark_of(const void *memory, bool making)
{
    uintptr_t line = (uintptr_t)memory / MEP_LINE_BYTES, leaf = line / LEAF_MARKS;
    _Atomic(void *) *branch = node_at(&root[leaf / BRANCH_SLOTS % ROOT_SLOTS],
                                      making ? BRANCH_SLOTS * sizeof *branch : 0);
    atomic_uchar *marks =
        branch ? node_at(&branch[leaf % BRANCH_SLOTS], making ? LEAF_MARKS * sizeof *marks : 0)
               : NULL;
    return marks ? &marks[line % LEAF_MARKS] : NULL;
}

static void release(struct header header)
{
    if (header.arena_bytes)
        mep_cache_give(header.start, header.arena_bytes);
    else
        free(header.start);
}

/* A checker knows where a block of the heap ends, and takes it for lost unless a pointer to its
 * start is left. So there is no header. */
static __attribute__((noinline)) void *alloc_exactly(size_t bytes, size_t alignment)
{
    void *memory;
    if (posix_memalign(&memory, alignment, bytes ? bytes : 1))
        return NULL;
    atomic_uchar *mark = mark_of(memory, true);
    if (!mark) {
        free(memory);
        return NULL;
    }
    atomic_store_explicit(mark, BARE, memory_order_relaxed);
    return memory;
}

void *mep_memory_alloc(const struct mep_segment *segment, size_t bytes, size_t alignment)
{
    _Static_assert(sizeof(struct header) <= _Alignof(max_align_t), "it fits before any block");
    while (alignment % MEP_LINE_BYTES)
        alignment *= 2;
    if (bytes > PTRDIFF_MAX - alignment)
        return NULL;
    struct header header = {NULL, bytes + alignment};
    if (bytes && mep_arena_offer(segment))
        header.start = mep_cache_take(&header.arena_bytes);
    if (!header.start && mep_checker_is_on() && !(alignment & (alignment - 1)))
        return alloc_exactly(bytes, alignment);
    if (!header.start)
        header = (struct header){malloc(bytes + alignment), 0};
    if (!header.start)
        return NULL;
    /* The usual alignment needs no division. */
    uintptr_t start = (uintptr_t)header.start;
    char *memory = (char *)header.start + alignment -
                   (alignment & (alignment - 1) ? start % alignment : start & (alignment - 1));
    atomic_uchar *mark = mark_of(memory, true);
    if (!mark) {
        release(header);
        return NULL;
    }
    ((struct header *)(void *)memory)[-1] = header;
    /* Relaxed: whoever hands a block to another thread orders the two. */
    atomic_store_explicit(mark, WITH_HEADER, memory_order_relaxed);
    return memory;
}

bool mep_memory_free(void *memory)
{
    atomic_uchar *mark = (uintptr_t)memory % MEP_LINE_BYTES ? NULL : mark_of(memory, false);
    unsigned kind = mark ? atomic_load_explicit(mark, memory_order_relaxed) : UNMARKED;
    if (kind == UNMARKED)
        return false;
    atomic_store_explicit(mark, UNMARKED, memory_order_relaxed);
    release(kind == BARE ? (struct header){memory, 0} : ((struct header *)memory)[-1]);
    return true;
}
