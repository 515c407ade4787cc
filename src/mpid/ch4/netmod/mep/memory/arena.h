/* Memory that the other ranks of the node can map, and so copy with no system call.
 *
 * A process has one arena: a sparse anonymous file, which a peer opens through /proc when it first
 * meets an address inside. Any thread may call these. */
#ifndef MEP_MEMORY_ARENA_H
#define MEP_MEMORY_ARENA_H

#include "transport/shm/layout.h"

/* Returns NULL if sharing would not pay or cannot be had. The caller then turns to malloc. */
void *mep_arena_alloc(size_t bytes);
/* Returns false, and does nothing, for memory that is not a piece of the arena. */
bool mep_arena_free(void *memory);
bool mep_arena_holds(const void *memory);

/* Where a member's bytes at `address` lie in this process, or NULL if they are not in its arena. */
char *mep_arena_view(const struct mep_member *member, uint64_t address, size_t bytes);
void mep_arena_drop_views(void);

#endif
