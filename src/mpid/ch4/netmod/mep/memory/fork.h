/* Memory that MEP shares with other ranks, but that the program takes for its own. A forked child
 * gets a copy of it, as it would of any other. Any thread may call these. */
#ifndef MEP_MEMORY_FORK_H
#define MEP_MEMORY_FORK_H

#include <stddef.h>
#include <stdint.h>

/* Whole pages, which are mapped from `file` at `offset`. */
void mep_fork_add(void *start, size_t bytes, int file, uint64_t offset);
/* Forgets what was added within these bytes. Call it before they are unmapped. */
void mep_fork_remove(const void *start, size_t bytes);

#endif
