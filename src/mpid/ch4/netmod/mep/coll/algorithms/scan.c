/* The scans: within each node, then among the nodes' last ranks, which have their totals. */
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
    if (topology->members.count > 1)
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
