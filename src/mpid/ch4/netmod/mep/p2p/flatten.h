/* A layout as it travels to the target of a one-sided operation. Any thread may call these. */
#ifndef MEP_P2P_FLATTEN_H
#define MEP_P2P_FLATTEN_H

#include "p2p/layout.h"
#include <stdint.h>

/* The typemaps follow each other, each once and after those that it refers to, and the last is the
 * element's. Each is this header, and then its runs, or its places as int64_t. */
struct mep_flat_typemap {
    uint64_t count, unit_bytes;
};

struct mep_flat_run {
    int64_t start, stride;
    uint64_t block_bytes, blocks;
    uint64_t typemap; /* counting from 1, or 0 if there is none */
};

_Static_assert(sizeof(struct mep_flat_typemap) == 16 && sizeof(struct mep_flat_run) == 40,
               "wire format");

/* From the lowest byte to after the highest. */
struct mep_hull {
    int64_t start, end;
};

/* Returns the length, and writes nothing if `to` is NULL. The layout must not be empty. */
size_t mep_layout_flatten(const struct mep_layout *layout, void *to);
/* Takes any bytes. Returns 0 with a sealed layout and the hull of one element, -EINVAL or -ENOMEM.
 * The layout makes no claim about the order of its blocks. */
int mep_layout_unflatten(const void *from, size_t bytes, ptrdiff_t extent,
                         struct mep_layout *layout, struct mep_hull *hull);

#endif
