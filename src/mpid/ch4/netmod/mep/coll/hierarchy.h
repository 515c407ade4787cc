/* The members of a wide node in levels of small groups, which follow its hardware. No I/O happens
 * here.
 *
 * At level 0 members form groups, and at each further level the groups of the one before do. A
 * cache is filled before a group spans two, and so is a NUMA node and a package. Data that goes
 * from level to level so crosses each of those borders once. */
#ifndef MEP_COLL_HIERARCHY_H
#define MEP_COLL_HIERARCHY_H

#include "coll/map.h"
#include <stdint.h>

/* With 8 in a group, each has 4 KiB of a board's piece. A level at least halves the parts. */
enum { MEP_PLACE_IDS = 3, MEP_GROUP_MEMBERS = 8, MEP_MAX_LEVELS = 16 };

/* A shorter piece between groups costs more in waiting for it than in copying it. */
enum { MEP_LEAST_PIECE_BYTES = 4096 };

/* The package, the NUMA node and the cache to which a rank is bound. Only equality matters. */
struct mep_place {
    int32_t ids[MEP_PLACE_IDS];
};

struct mep_hierarchy {
    unsigned count, level_count; /* the last level is one group */
    bool in_order;               /* each group's members are consecutive */
    unsigned *order, *positions; /* the members as level 0 has them, and the reverse */
    struct mep_level {
        unsigned *groups;      /* by part: a position, or a group of the level before */
        unsigned *firsts;      /* by group, and one more: its first part */
        unsigned count;        /* of groups */
        unsigned fewest, most; /* parts of a group */
    } levels[MEP_MAX_LEVELS];
    /* As a tree, in which the first member of a group stands for it. Member 0 is its own parent. */
    unsigned *parents;
    /* The groups of level 0 as if they were nodes. They and their members are in the order above.
     */
    struct mep_node_map map;
};

void mep_hierarchy_build(struct mep_hierarchy *hierarchy, const struct mep_place places[],
                         unsigned count);
void mep_hierarchy_destroy(struct mep_hierarchy *hierarchy);

/* Fills in, for each level, in which part of its group a member is. */
void mep_hierarchy_locate(const struct mep_hierarchy *hierarchy, unsigned member,
                          unsigned coordinates[MEP_MAX_LEVELS]);

/* In which of a level's groups a member is. */
unsigned mep_hierarchy_group(const struct mep_hierarchy *hierarchy, unsigned member,
                             unsigned level);

/* The position at which a part of a level begins, and so the one before ends. */
unsigned mep_hierarchy_start(const struct mep_hierarchy *hierarchy, unsigned level, unsigned part);

/* With whom a member works at a level: in each part of its group, the member whose coordinates
 * below are the same. Returns how many those are, or 0 if some group anywhere has no such part. */
unsigned mep_hierarchy_peers(const struct mep_hierarchy *hierarchy, unsigned member, unsigned level,
                             unsigned peers[MEP_GROUP_MEMBERS]);

/* The neighbour of `member` in the tree on the path to `root`, which is another member. */
unsigned mep_hierarchy_toward(const struct mep_hierarchy *hierarchy, unsigned member,
                              unsigned root);

#endif
