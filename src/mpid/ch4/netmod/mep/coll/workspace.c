#include "coll/workspace.h"

#include <stdlib.h>

/* A chunk is as long as all before it, within these bounds, unless more is asked for. */
enum { LEAST_CHUNK_BYTES = 1024, USUAL_CHUNK_BYTES = 64 << 10 };

struct mep_chunk {
    struct mep_chunk *next;
    char *start;
    size_t bytes;
};

static struct mep_workspace_mark start_of(struct mep_chunk *chunk)
{
    return (struct mep_workspace_mark){chunk, chunk->start, chunk->start + chunk->bytes};
}

void mep_workspace_grow(struct mep_workspace *workspace, size_t bytes)
{
    struct mep_chunk *last = workspace->mark.chunk;
    struct mep_chunk **place = last ? &last->next : &workspace->first, *chunk = *place;
    if (!chunk || chunk->bytes < bytes) {
        struct mep_chunk *next = chunk ? chunk->next : NULL;
        workspace->bytes -= chunk ? chunk->bytes : 0;
        free(chunk);
        size_t usual = mep_min(LEAST_CHUNK_BYTES + workspace->bytes, USUAL_CHUNK_BYTES);
        bytes = bytes > usual ? bytes : usual;
        /* It has its lines to itself. */
        chunk = *place = mep_alloc(sizeof *chunk + bytes + MEP_LINE_BYTES);
        size_t slack = -(uintptr_t)(chunk + 1) % MEP_LINE_BYTES;
        *chunk = (struct mep_chunk){next, (char *)(chunk + 1) + slack, bytes};
        workspace->bytes += bytes;
    }
    workspace->mark = start_of(chunk);
}

void mep_workspace_clear(struct mep_workspace *workspace)
{
    if (workspace->first)
        workspace->mark = start_of(workspace->first);
}

void mep_workspace_destroy(struct mep_workspace *workspace)
{
    for (struct mep_chunk *chunk = workspace->first, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *workspace = (struct mep_workspace){0};
}
