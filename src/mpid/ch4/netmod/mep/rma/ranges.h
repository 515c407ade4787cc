/* A set of address ranges, which may touch and overlap. It starts zeroed, and its owner guards it.
 *
 * It is a treap in one array, so that another process can search it with a few reads. */
#ifndef MEP_RMA_RANGES_H
#define MEP_RMA_RANGES_H

#include <stdbool.h>
#include <stdint.h>

struct mep_range {
    uint64_t start, end;
    uint64_t reaches[2];  /* the highest end below each child */
    uint32_t children[2]; /* with lower starts, and with higher; 0 for none */
};

struct mep_ranges {
    struct mep_range *items; /* from malloc; the first is not used */
    uint32_t root, used, room, first_free;
    /* If set, it is called for an address that no range holds, and returns whether it added one. */
    bool (*learn)(struct mep_ranges *ranges, uint64_t address);
};

void mep_ranges_add(struct mep_ranges *ranges, uint64_t start, uint64_t end);
/* Removes the newest range with this start. Returns false if there is none. */
bool mep_ranges_remove(struct mep_ranges *ranges, uint64_t start);
void mep_ranges_clear(struct mep_ranges *ranges);
/* Whether each address from `start` to before `end` lies in some range. */
bool mep_ranges_cover(struct mep_ranges *ranges, uint64_t start, uint64_t end);
/* The same for blocks at equal distances, none of which wraps around. */
bool mep_ranges_cover_blocks(struct mep_ranges *ranges, uint64_t start, uint64_t block_bytes,
                             uint64_t blocks, int64_t stride);

/* Copies one item of a set, wherever that lies. Returns false if it cannot. */
typedef bool mep_range_reader(void *set, uint32_t index, struct mep_range *item);

/* A stretch of the set that holds the address, or else zeroes. The search comes to an end
 * even if the set changes meanwhile, and then means nothing. */
struct mep_range mep_ranges_search(mep_range_reader *read, void *set, uint32_t root,
                                   uint64_t address);

#endif
