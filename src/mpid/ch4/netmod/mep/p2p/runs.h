/* Goes through part of a message, in its order, as runs of blocks without gaps. It starts anywhere
 * in a time that depends only on the layout's description, and may be copied. */
#ifndef MEP_P2P_RUNS_H
#define MEP_P2P_RUNS_H

#include "p2p/layout.h"

struct mep_runs {
    const struct mep_layout *layout;
    size_t offset, left; /* in bytes of the message */
    /* The typemap that the next run is in, if that is known, with the run's index and its place. */
    const struct mep_typemap *typemap;
    size_t index;
    ptrdiff_t base;
};

/* A layout of NULL has no gaps. */
static inline struct mep_runs mep_runs_of(const struct mep_layout *layout, size_t offset,
                                          size_t bytes)
{
    return (struct mep_runs){.layout = layout, .offset = offset, .left = bytes};
}

/* Returns false at the end. A run starts from the buffer's address, and a block that is cut is a
 * run of its own. */
bool mep_runs_next(struct mep_runs *runs, struct mep_run *run);

#endif
