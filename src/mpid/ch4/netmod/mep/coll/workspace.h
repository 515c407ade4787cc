/* A schedule's memory. It is given out and taken back as a stack, and kept for the next call, whose
 * pages are then in place. One thread at a time may use it. */
#ifndef MEP_COLL_WORKSPACE_H
#define MEP_COLL_WORKSPACE_H

#include "util/system.h"

/* All from here on is free. */
struct mep_workspace_mark {
    struct mep_chunk *chunk; /* NULL before the first */
    char *free, *end;
};

/* It starts zeroed. To take memory back, set `mark` to an earlier value. */
struct mep_workspace {
    struct mep_workspace_mark mark;
    struct mep_chunk *first;
    size_t bytes; /* of all chunks */
};

/* Moves the mark to a chunk that has that much room. */
void mep_workspace_grow(struct mep_workspace *workspace, size_t bytes);
void mep_workspace_clear(struct mep_workspace *workspace);
void mep_workspace_destroy(struct mep_workspace *workspace);

/* It takes whole cache lines. */
MEP_INLINE void *mep_workspace_take(struct mep_workspace *workspace, size_t bytes)
{
    struct mep_workspace_mark *mark = &workspace->mark;
    bytes = mep_round_up(bytes + !bytes, MEP_LINE_BYTES);
    if (MEP_UNLIKELY(bytes > (uintptr_t)mark->end - (uintptr_t)mark->free))
        mep_workspace_grow(workspace, bytes);
    mark->free += bytes;
    return mark->free - bytes;
}

#endif
