/* Reductions of which each rank gets a part.
 *
 * In place, a result overwrites terms that lie no further into their own part than it does into its
 * own, so both algorithms go through the parts from the front. */
#include "coll/algorithms/algorithms.h"

enum { BLOCK_BYTES = 4 << 20, SEGMENT_BYTES = 512 << 10, LONG_BYTES = 16 << 10 };

struct reduce_scatter {
    const struct mep_topology *topology;
    struct mep_reduction reduction;
    enum mep_algorithm algorithm;
    size_t step_bytes;
};

/* Where a rank's part meets a stretch of the vector, whose results lie in `sums`. */
struct overlap {
    struct mep_span sums, out;
};

static struct overlap overlap_of(const struct mep_reduction *reduction, unsigned owner,
                                 size_t offset, struct mep_span sums)
{
    size_t bound = mep_reduction_bound(reduction, owner), first = bound > offset ? bound : offset;
    size_t end = mep_min(mep_reduction_bound(reduction, owner + 1), offset + sums.bytes);
    size_t bytes = first < end ? end - first : 0;
    return (struct overlap){mep_bytes_at(sums.start, first - offset, bytes),
                            mep_bytes_at(reduction->out, first - bound, bytes)};
}

/* ---- All reduce everything, which takes the fewest rounds and at most twice the data. ---- */

static void reduce_block(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct reduce_scatter *self = argument;
    const struct mep_topology *topology = self->topology;
    size_t offset = turn * self->step_bytes;
    struct mep_reduction block = mep_reduction_slice(self->reduction, offset, self->step_bytes);
    block.to = MEP_EVERYONE;
    block.out = mep_schedule_take(schedule, block.bytes);
    bool on_node = mep_algorithm_is_on_node(self->algorithm);
    struct mep_choice choice = {.algorithm =
                                    block.bytes < LONG_BYTES ? self->algorithm : MEP_PIPELINE};
    if (on_node)
        mep_schedule_node_reduce(schedule, topology, &block, self->algorithm);
    else
        mep_schedule_reduce(schedule, topology, &block, &choice);
    struct overlap own =
        overlap_of(&self->reduction, on_node ? topology->members.self : topology->rank, offset,
                   mep_bytes_at(block.out, 0, block.bytes));
    mep_schedule_copy(schedule, own.out, own.sums);
}

void mep_schedule_reduce_and_keep(struct mep_schedule *schedule,
                                  const struct mep_topology *topology,
                                  const struct mep_reduction *reduction,
                                  enum mep_algorithm algorithm)
{
    struct reduce_scatter self = {topology, *reduction, algorithm,
                                  mep_whole_elements(reduction->operation, BLOCK_BYTES)};
    mep_schedule_repeat(schedule, mep_part_count(reduction->bytes, self.step_bytes), reduce_block,
                        MEP_KEEP(schedule, &self));
}

/* ---- Each node reduces its terms for another, and its first rank sends them there. ---- */

/* One segment of every node's part. Terms arrive from ever earlier nodes, and after node 0 from
 * the last on, so two sums grow to the left: one up to the own node, and one after it. */
struct segment {
    const struct reduce_scatter *whole;
    size_t turn, bytes;
    const char *own;
    char *before, *after;
};

static size_t node_bound(const struct reduce_scatter *self, unsigned node)
{
    return mep_reduction_bound(&self->reduction, mep_node_map_start(self->topology->map, node));
}

static struct mep_reduction segment_for(const struct reduce_scatter *self, unsigned node,
                                        size_t turn)
{
    size_t bound = node_bound(self, node), offset = turn * self->step_bytes;
    return (struct mep_reduction){
        .in = mep_shifted(self->reduction.in, (ptrdiff_t)(bound + offset)),
        .bytes = mep_part_of(node_bound(self, node + 1) - bound, offset, self->step_bytes),
        .operation = self->reduction.operation};
}

/* Returns the node's terms, which only its first member has. */
static struct mep_span reduce_on_node(struct mep_schedule *schedule,
                                      const struct reduce_scatter *self, unsigned node, size_t turn)
{
    const struct mep_group *members = &self->topology->members;
    struct mep_reduction segment = segment_for(self, node, turn);
    if (members->count == 1 || !segment.bytes)
        return mep_bytes_at(segment.in, 0, segment.bytes);
    segment.out = members->self ? NULL : mep_schedule_take(schedule, segment.bytes);
    mep_schedule_node_reduce(schedule, self->topology, &segment, MEP_BY_DEFAULT);
    return mep_bytes_at(segment.out, 0, segment.bytes);
}

static void exchange(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct segment *segment = argument;
    const struct reduce_scatter *self = segment->whole;
    struct mep_group leaders = mep_topology_leaders(self->topology);
    unsigned target = mep_ring_after(leaders.self, turn + 1, leaders.count),
             source = mep_ring_before(leaders.self, turn + 1, leaders.count);
    struct mep_span terms = reduce_on_node(schedule, self, target, segment->turn);
    if (self->topology->members.self)
        return;
    bool begins = source == leaders.count - 1;
    char *arrived = begins ? segment->after : mep_schedule_take(schedule, segment->bytes);
    mep_schedule_block(schedule, MEP_STEP_SEND, mep_group_rank(&leaders, target), terms);
    mep_schedule_block(schedule, MEP_STEP_RECEIVE, mep_group_rank(&leaders, source),
                       mep_bytes_at(arrived, 0, segment->bytes));
    mep_schedule_wait(schedule, 0);
    char *sum = source < leaders.self ? segment->before : segment->after;
    if (!begins)
        mep_schedule_combine(schedule, self->reduction.operation, sum, arrived,
                             turn ? sum : segment->own, segment->bytes);
}

static void scatter_on_node(struct mep_schedule *schedule, const struct reduce_scatter *self,
                            size_t offset, struct mep_span sums)
{
    const struct mep_group *members = &self->topology->members;
    struct mep_span *parts = mep_schedule_take(schedule, members->count * sizeof *parts);
    for (unsigned member = 0; member < members->count; member++)
        parts[member] =
            overlap_of(&self->reduction, mep_group_rank(members, member), offset, sums).sums;
    struct mep_move move = {
        0,
        MEP_EVERYONE,
        .personalised = true,
        .varies = true,
        .out.spans = members->self ? NULL : parts,
        .in.unit = overlap_of(&self->reduction, self->topology->rank, offset, sums).out};
    mep_schedule_node_move(schedule, self->topology, &move, MEP_BY_DEFAULT);
}

static void reduce_segment(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct reduce_scatter *self = argument;
    const struct mep_topology *topology = self->topology;
    unsigned node = topology->node, nodes = topology->map->node_count;
    struct mep_span own = reduce_on_node(schedule, self, node, turn);
    size_t offset = turn * self->step_bytes, room = topology->members.self ? 0 : own.bytes;
    bool is_direct = topology->members.count == 1 && self->reduction.in != self->reduction.out;
    char *sums = is_direct ? mep_shifted(self->reduction.out, (ptrdiff_t)offset)
                           : mep_schedule_take(schedule, room);
    bool is_last = node == nodes - 1;
    struct segment segment = {self,
                              turn,
                              room,
                              own.start,
                              .before = is_last ? sums : mep_schedule_take(schedule, room),
                              .after = sums};
    mep_schedule_repeat(schedule, nodes - 1, exchange, MEP_KEEP(schedule, &segment));
    if (!is_last)
        mep_schedule_combine(schedule, self->reduction.operation, sums,
                             node ? segment.before : own.start, sums, room);
    scatter_on_node(schedule, self, node_bound(self, node) + offset,
                    mep_bytes_at(nodes > 1 ? sums : own.start, 0, own.bytes));
}

void mep_schedule_reduce_scatter(struct mep_schedule *schedule, const struct mep_topology *topology,
                                 const struct mep_reduction *reduction,
                                 const struct mep_choice *choice)
{
    size_t segment = choice->segment_bytes ? choice->segment_bytes : SEGMENT_BYTES, longest = 0;
    struct reduce_scatter self = {topology, *reduction, choice->algorithm,
                                  mep_whole_elements(reduction->operation, segment)};
    for (unsigned node = 0; node < topology->map->node_count; node++) {
        size_t bytes = node_bound(&self, node + 1) - node_bound(&self, node);
        longest = bytes > longest ? bytes : longest;
    }
    mep_schedule_repeat(schedule, mep_part_count(longest, self.step_bytes), reduce_segment,
                        MEP_KEEP(schedule, &self));
}
