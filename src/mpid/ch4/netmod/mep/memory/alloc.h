/* The memory of MPI_Alloc_mem: long blocks from the arena where there is one, and the rest from
 * malloc. Any thread may call these, and free what another has allocated. */
#ifndef MEP_MEMORY_ALLOC_H
#define MEP_MEMORY_ALLOC_H

#include "transport/shm/segment.h"

/* At a multiple of a cache line and of `alignment`, which is not 0, or NULL if there is no memory.
 * `segment` may be NULL. */
void *mep_memory_alloc(const struct mep_segment *segment, size_t bytes, size_t alignment);
/* Returns false, and touches nothing, for any address but that of a block in use. */
bool mep_memory_free(void *memory);

#endif
