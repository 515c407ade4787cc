/* Regions: runs of whole pages in the node's file, which some of its ranks map. Any thread may call
 * these. */
#ifndef MEP_SHM_REGION_H
#define MEP_SHM_REGION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mep_segment;

/* Returns the offset of a region of zeroes, or 0 if the file cannot grow. */
uint64_t mep_region_take(const struct mep_segment *segment, size_t bytes);
/* One process calls this, once none will touch the region again. It takes 0 too. */
void mep_region_give_back(const struct mep_segment *segment, uint64_t region, size_t bytes);

/* Returns NULL if the region is 0, or address space is short. Undo it with munmap. */
void *mep_region_map(const struct mep_segment *segment, uint64_t region, size_t bytes);

/* Has the memory of a part set aside now, so that touching it cannot fail. */
bool mep_region_reserve(const struct mep_segment *segment, uint64_t offset, size_t bytes);
/* Frees the memory of a part, which then reads as zeroes. */
bool mep_region_release(const struct mep_segment *segment, uint64_t offset, size_t bytes);

#endif
