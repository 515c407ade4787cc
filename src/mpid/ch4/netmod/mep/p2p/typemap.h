/* The runs of one element of a layout, or of one block of a run. A typemap never changes once its
 * layout is sealed, and lasts as long as any layout or other typemap refers to it. */
#ifndef MEP_P2P_TYPEMAP_H
#define MEP_P2P_TYPEMAP_H

#include "p2p/layout.h"
#include <stdatomic.h>
#include <stdint.h>

/* How each block lies to the one before it. */
enum mep_order {
    MEP_UNORDERED,
    MEP_STARTS_ASCEND, /* it starts no earlier */
    MEP_BLOCKS_ASCEND, /* it starts after the other has ended */
};

/* Where the first block without gaps starts, and where the last one starts and ends. */
struct mep_outline {
    ptrdiff_t first, last, end;
    enum mep_order order;
};

struct mep_typemap {
    atomic_uint references;
    unsigned depth; /* 1 if no run has a typemap */
    size_t bytes, count;
    /* If not 0, there are no runs, but the places of `count` blocks of this length. */
    size_t unit_bytes;
    struct mep_outline outline;
    struct mep_run runs[];
};

/* With one reference and no entries yet, or NULL. */
struct mep_typemap *mep_typemap_new(size_t room, size_t unit_bytes);
struct mep_typemap *mep_typemap_hold(struct mep_typemap *typemap);
void mep_typemap_release(struct mep_typemap *typemap);

static inline ptrdiff_t *mep_typemap_places(const struct mep_typemap *typemap)
{
    return (ptrdiff_t *)(void *)typemap->runs;
}

/* The index of the entry that holds a byte. */
size_t mep_typemap_find(const struct mep_typemap *typemap, size_t offset);
/* Gives the entries from `index` on as one run, as far as they make one. Returns the next index. */
size_t mep_typemap_run(const struct mep_typemap *typemap, size_t index, struct mep_run *run);

struct mep_outline mep_run_outline(const struct mep_run *run);

/* A place some strides on. It wraps around, since a file's view may reach beyond any offset. */
static inline ptrdiff_t mep_step(ptrdiff_t start, size_t steps, ptrdiff_t stride)
{
    return (ptrdiff_t)((size_t)start + steps * (size_t)stride);
}

/* A sealed layout of a finished typemap, whose reference it takes over. */
struct mep_layout mep_layout_of(struct mep_typemap *typemap, ptrdiff_t extent);

#endif
