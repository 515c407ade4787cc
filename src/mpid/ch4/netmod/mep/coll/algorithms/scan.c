/* The scans: within each node, then among the nodes' last ranks, which have their totals. On a
 * wide node a long one does the same with the groups of each level. */
#include "coll/algorithms/algorithms.h"

enum { SEGMENT_BYTES = 256 << 10 };

struct scan {
    const struct mep_topology *topology;
    struct mep_reduction reduction;
    size_t segment_bytes;
};

/* Leaves in `prefix` the sum of the terms of all before this rank, if there are any. In each round
 * it reaches twice as far back. */
static void double_back(struct mep_schedule *schedule, const struct mep_group *group,
                        const struct mep_reduction *terms, char *prefix)
{
    size_t bytes = terms->bytes, room = group->count > 2 ? bytes : 0;
    char *arrived = mep_schedule_take(schedule, room), *partial = mep_schedule_take(schedule, room);
    const char *sent = terms->in;
    for (unsigned reach = 1; reach < group->count; reach *= 2) {
        if (group->self + reach < group->count)
            mep_schedule_send(schedule, 0, mep_group_rank(group, group->self + reach),
                              mep_bytes_at(sent, 0, bytes));
        if (group->self < reach)
            continue;
        mep_schedule_receive(schedule, 0, mep_group_rank(group, group->self - reach),
                             mep_bytes_at(reach == 1 ? prefix : arrived, 0, bytes));
        mep_schedule_wait(schedule, 0);
        if (reach > 1)
            mep_schedule_combine(schedule, terms->operation, prefix, arrived, prefix, bytes);
        if (group->self + 2 * reach < group->count) {
            mep_schedule_combine(schedule, terms->operation, partial, prefix, terms->in, bytes);
            sent = partial;
        }
    }
    mep_schedule_wait(schedule, 0);
}

/* Of a member's group at a level: the last member of each part, which must be one of them. */
static struct mep_group lasts_at(const struct mep_topology *topology, unsigned level,
                                 unsigned places[MEP_GROUP_MEMBERS])
{
    const struct mep_hierarchy *hierarchy = topology->hierarchy;
    struct mep_group lasts = topology->members;
    const unsigned *firsts =
        &hierarchy->levels[level].firsts[mep_hierarchy_group(hierarchy, lasts.self, level)];
    lasts.count = firsts[1] - firsts[0];
    lasts.places = places;
    for (unsigned i = 0; i < lasts.count; i++) {
        places[i] = mep_hierarchy_start(hierarchy, level, firsts[0] + i + 1) - 1;
        lasts.self = places[i] == topology->members.self ? i : lasts.self;
    }
    return lasts;
}

/* As double_back among all members, whose hierarchy is in order. A group sends only its total up,
 * and gets only the sum of those before it. */
static void double_by_levels(struct mep_schedule *schedule, const struct mep_topology *topology,
                             struct mep_reduction terms, char *prefix)
{
    const struct mep_hierarchy *hierarchy = topology->hierarchy;
    unsigned places[MEP_MAX_LEVELS][MEP_GROUP_MEMBERS], reached = 0;
    struct mep_group lasts[MEP_MAX_LEVELS];
    char *prefixes[MEP_MAX_LEVELS + 1] = {prefix};
    for (bool goes_on = true; goes_on; reached++) {
        const struct mep_group *group = &lasts[reached];
        lasts[reached] = lasts_at(topology, reached, places[reached]);
        double_back(schedule, group, &terms, prefix);
        goes_on = group->self == group->count - 1 && reached + 1 < hierarchy->level_count;
        if (goes_on && group->self) {
            char *total = mep_schedule_take(schedule, terms.bytes);
            mep_schedule_combine(schedule, terms.operation, total, prefix, terms.in, terms.bytes);
            terms.in = total;
        }
        prefix = prefixes[reached + 1] =
            group->self ? mep_schedule_take(schedule, terms.bytes) : prefix;
    }
    for (unsigned level = reached; level-- > 0;) {
        if (!mep_hierarchy_group(hierarchy, topology->members.self, level))
            continue;
        struct mep_move move = mep_broadcast_of(mep_bytes_at(prefixes[level + 1], 0, terms.bytes),
                                                (int)lasts[level].count - 1);
        mep_schedule_without_boards(schedule,
                                    &(struct mep_node_call){&move, .group = &lasts[level]});
        if (lasts[level].self)
            mep_schedule_combine(schedule, terms.operation, prefixes[level], prefixes[level + 1],
                                 prefixes[level], terms.bytes);
    }
}

/* Puts the sum of the nodes before this one in front of the prefix. */
static void add_earlier_nodes(struct mep_schedule *schedule, const struct mep_topology *topology,
                              struct mep_reduction terms, char *prefix)
{
    const struct mep_group *members = &topology->members;
    char *earlier = members->self ? mep_schedule_take(schedule, terms.bytes) : prefix;
    if (members->self == members->count - 1) {
        struct mep_group lasts = mep_topology_leaders(topology);
        if (members->self) {
            char *total = mep_schedule_take(schedule, terms.bytes);
            mep_schedule_combine(schedule, terms.operation, total, prefix, terms.in, terms.bytes);
            terms.in = total;
        }
        if (lasts.places) {
            lasts.places++;
            lasts.offset--;
        }
        double_back(schedule, &lasts, &terms, earlier);
    }
    if (!topology->node)
        return;
    mep_schedule_node_broadcast(schedule, topology, mep_bytes_at(earlier, 0, terms.bytes),
                                members->count - 1);
    if (members->self)
        mep_schedule_combine(schedule, terms.operation, prefix, earlier, prefix, terms.bytes);
}

static void scan_segment(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct scan *self = argument;
    const struct mep_topology *topology = self->topology;
    struct mep_reduction terms =
        mep_reduction_slice(self->reduction, turn * self->segment_bytes, self->segment_bytes);
    bool inclusive = terms.to == MEP_INCLUSIVE, is_direct = !inclusive && terms.in != terms.out;
    char *prefix = is_direct ? terms.out : mep_schedule_take(schedule, terms.bytes);
    if (topology->hierarchy && topology->hierarchy->in_order &&
        self->reduction.bytes >= MEP_LEAST_PIECE_BYTES)
        double_by_levels(schedule, topology, terms, prefix);
    else if (topology->members.count > 1)
        double_back(schedule, &topology->members, &terms, prefix);
    if (topology->map->node_count > 1)
        add_earlier_nodes(schedule, topology, terms, prefix);

    if (inclusive && topology->rank)
        mep_schedule_combine(schedule, terms.operation, terms.out, prefix, terms.in, terms.bytes);
    else if (inclusive || topology->rank)
        mep_schedule_copy(schedule, mep_bytes_at(terms.out, 0, terms.bytes),
                          mep_bytes_at(inclusive ? terms.in : prefix, 0, terms.bytes));
}

void mep_schedule_scan(struct mep_schedule *schedule, const struct mep_topology *topology,
                       const struct mep_reduction *reduction)
{
    struct scan self = {topology, *reduction,
                        mep_whole_elements(reduction->operation, SEGMENT_BYTES)};
    mep_schedule_repeat(schedule, mep_part_count(reduction->bytes, self.segment_bytes),
                        scan_segment, MEP_KEEP(schedule, &self));
}
