/* Memory that the other ranks of the node can map, and so copy with no system call.
 *
 * A process has one arena, which outlives its job: a sparse anonymous file, which a peer opens
 * through /proc when it first meets an address inside. Any thread may call these. */
#ifndef MEP_MEMORY_ARENA_H
#define MEP_MEMORY_ARENA_H

#include "transport/shm/segment.h"

/* Returns NULL if sharing would not pay or cannot be had. The caller then turns to malloc.
 * `segment` may be NULL. */
void *mep_arena_alloc(const struct mep_segment *segment, size_t bytes);
/* Returns false, and does nothing, for memory that is not a piece of the arena. */
bool mep_arena_free(void *memory);
bool mep_arena_holds(const void *memory);

/* Where a member's bytes at `address` lie in this process, or NULL if they are not in its arena.
 * The member has been probed for CMA. */
char *mep_arena_view(const struct mep_segment *segment, unsigned member, uint64_t address,
                     size_t bytes);
void mep_arena_drop_views(const struct mep_segment *segment);

#endif
