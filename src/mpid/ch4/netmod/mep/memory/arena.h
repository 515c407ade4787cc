/* Memory that the other ranks of the node can map, and so copy with no system call.
 *
 * A process has one arena, which outlives its job: a sparse anonymous file, which a peer opens
 * through /proc when it first meets an address inside. Any thread may call these. */
#ifndef MEP_MEMORY_ARENA_H
#define MEP_MEMORY_ARENA_H

#include "transport/shm/segment.h"

/* Sizes fall into classes, four from each power of two to the next. */
enum { MEP_ARENA_CLASSES = 4 * 37 };

/* `bytes` is at least 4. */
static inline unsigned mep_arena_class(size_t bytes)
{
    unsigned power = 63 - (unsigned)__builtin_clzll(bytes);
    return 4 * power + (unsigned)(bytes >> (power - 2)) % 4;
}

/* Makes the arena if need be, and tells the node of it. Returns false if sharing would not pay or
 * cannot be had. `segment` may be NULL. The next three need a call that has succeeded. */
bool mep_arena_offer(const struct mep_segment *segment);
/* To whole pages that are the least size of a class. */
size_t mep_arena_round_up(size_t bytes);
/* Rounds `*bytes` up to pages, and returns NULL if the arena or the machine cannot hold them. */
void *mep_arena_alloc(size_t *bytes);
/* The pages go back to the system. */
void mep_arena_free(void *memory, size_t bytes);
bool mep_arena_holds(const void *memory);

/* Where a member's bytes at `address` lie in this process, or NULL if they are not in its arena.
 * The member has been probed for CMA. */
char *mep_arena_view(const struct mep_segment *segment, unsigned member, uint64_t address,
                     size_t bytes);
void mep_arena_drop_views(const struct mep_segment *segment);

#endif
