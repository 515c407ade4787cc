/* A set of address ranges, which may touch and overlap. It starts zeroed, and its owner
 * guards it. */
#ifndef MEP_RANGES_H
#define MEP_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mep_range {
    uint64_t start, end;
    uint64_t reach; /* the highest end of this one and those before it */
};

struct mep_ranges {
    struct mep_range *items; /* by start; from malloc */
    size_t count, room;
};

void mep_ranges_add(struct mep_ranges *ranges, uint64_t start, uint64_t end);
/* Removes the newest range with this start. Returns false if there is none. */
bool mep_ranges_remove(struct mep_ranges *ranges, uint64_t start);
/* Whether each address from `start` to before `end` lies in some range. */
bool mep_ranges_cover(const struct mep_ranges *ranges, uint64_t start, uint64_t end);

#endif
