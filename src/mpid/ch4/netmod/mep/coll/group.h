/* Some ranks of a communicator, numbered from 0, among which an algorithm runs. */
#ifndef MEP_COLL_GROUP_H
#define MEP_COLL_GROUP_H

#include "util/system.h"

/* Number i is ranks[places[i] + offset]. A table that is NULL gives its index. */
struct mep_group {
    unsigned count, self;
    const unsigned *ranks, *places;
    int offset;
    /* Within a node: 0 for all of it, or else 1 + the level of its hierarchy. */
    unsigned subgroup;
};

MEP_INLINE unsigned mep_group_place(const struct mep_group *group, unsigned index)
{
    return group->places ? group->places[index] : index;
}

MEP_INLINE unsigned mep_group_rank(const struct mep_group *group, unsigned index)
{
    unsigned place = mep_group_place(group, index) + (unsigned)group->offset;
    return group->ranks ? group->ranks[place] : place;
}

/* The number `steps` after `index` in a ring of `count`. Neither is above that. */
MEP_INLINE unsigned mep_ring_after(unsigned index, unsigned steps, unsigned count)
{
    return index + steps - (index + steps < count ? 0 : count);
}

MEP_INLINE unsigned mep_ring_before(unsigned index, unsigned steps, unsigned count)
{
    return mep_ring_after(index, count - steps, count);
}

#endif
