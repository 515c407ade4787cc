/* The broadcast between nodes: one rank's part in a tree, carried out segment by segment. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

/* Segments in flight. Half of them are awaited, and half are being sent on. */
enum { WINDOW = MEP_PIPELINE_SLOTS, AHEAD = WINDOW / 2 };

struct broadcast {
    const struct mep_topology *topology;
    struct mep_bcast_plan plan;
    unsigned *targets;
    struct mep_span data;
    bool is_root;
    size_t segments, ahead;
    char *packed; /* a segment for each place in the window, if the data has gaps */
};

static unsigned slot_of(size_t segment)
{
    return 1 + segment % WINDOW;
}

static struct mep_span bytes_of(const struct broadcast *self, size_t segment)
{
    size_t most = self->plan.segment_bytes, offset = segment * most;
    size_t bytes = mep_part_of(self->data.bytes, offset, most);
    return self->data.layout ? mep_bytes_at(self->packed, segment % WINDOW * most, bytes)
                             : mep_bytes_at(self->data.start, offset, bytes);
}

static void send_on(struct mep_schedule *schedule, const struct broadcast *self, size_t segment)
{
    for (unsigned i = 0; i < self->plan.target_count; i++)
        mep_schedule_send(schedule, slot_of(segment), self->targets[i], bytes_of(self, segment));
}

static void pass_on(struct mep_schedule *schedule, const struct broadcast *self, size_t segment)
{
    struct mep_span bytes = bytes_of(self, segment);
    size_t offset = segment * self->plan.segment_bytes;
    if (self->plan.source != MEP_NO_RANK)
        mep_schedule_wait(schedule, slot_of(segment));
    if (self->data.layout && self->is_root)
        mep_schedule_pack(schedule, MEP_STEP_PACK, self->data, offset, bytes);

    /* Other nodes come first, unless the members here have some to serve too. */
    bool sends_first = self->topology->members.self == self->plan.entry && !self->plan.shared;
    if (sends_first)
        send_on(schedule, self, segment);
    mep_schedule_node_broadcast(schedule, self->topology, bytes, self->plan.entry);
    if (!sends_first)
        send_on(schedule, self, segment);
    if (self->data.layout && !self->is_root)
        mep_schedule_pack(schedule, MEP_STEP_UNPACK, self->data, offset, bytes);
}

static void add_segment(struct mep_schedule *schedule, const void *argument, size_t segment)
{
    const struct broadcast *self = argument;
    if (segment < self->segments && segment >= WINDOW)
        mep_schedule_wait(schedule, slot_of(segment));
    if (segment < self->segments && self->plan.source != MEP_NO_RANK)
        mep_schedule_receive(schedule, slot_of(segment), self->plan.source,
                             bytes_of(self, segment));
    if (segment >= self->ahead)
        pass_on(schedule, self, segment - self->ahead);
}

void mep_schedule_broadcast(struct mep_schedule *schedule, const struct mep_topology *topology,
                            struct mep_span data, unsigned root, const struct mep_choice *choice)
{
    struct mep_choice tree = *choice;
    if (tree.algorithm == MEP_BINOMIAL)
        tree.algorithm = MEP_LEADER;
    struct broadcast *self = mep_schedule_take(schedule, sizeof *self);
    *self = (struct broadcast){topology,
                               mep_bcast_plan_for(topology->map, &tree, root, topology->rank, NULL),
                               .data = data, .is_root = topology->rank == root};
    if (self->plan.target_count) {
        self->targets = mep_schedule_take(schedule, self->plan.target_count * sizeof(unsigned));
        mep_bcast_plan_for(topology->map, &tree, root, topology->rank, self->targets);
    }
    size_t most = self->plan.segment_bytes;
    self->segments = mep_part_count(data.bytes, most);
    self->ahead = mep_min(self->segments - 1, AHEAD);
    if (data.layout)
        self->packed = mep_schedule_take(schedule, mep_min(WINDOW * most, data.bytes));
    mep_schedule_repeat(schedule, self->segments + self->ahead, add_segment, self);
    for (size_t segment = 0; segment < mep_min(self->segments, WINDOW); segment++)
        mep_schedule_wait(schedule, slot_of(segment));
}
