/* Freed pieces of the arena, which keep their pages for the next that is asked for. Each thread
 * keeps some to itself and takes no lock for them, and the process keeps those that overflow. */
#ifndef MEP_MEMORY_CACHE_H
#define MEP_MEMORY_CACHE_H

#include <stddef.h>

enum { MEP_THREAD_CACHE_BYTES = 8 << 20, MEP_PROCESS_CACHE_BYTES = 64 << 20 };

/* Rounds `*bytes` up, and returns NULL if the arena has no room, or many short pieces. It must have
 * been offered. */
void *mep_cache_take(size_t *bytes);
void mep_cache_give(void *memory, size_t bytes);

#endif
