/* The reductions between nodes, and the barrier.
 *
 * The vector is cut into blocks. A block is reduced within each node, then between the nodes, and
 * is then spread within each node. Between the nodes it may take several lanes: member i of every
 * node then takes part i of the block, on its own endpoint. Several blocks are under way at once,
 * so one is reduced, while it is still in the cache, as the others travel. */
#include "coll/internode/steps.h"
#include "coll/internode/wire.h"

enum {
    SLOTS = 4,
    MOST_LANES = 8,
    /* A lane's part of a block grows with the nodes, whose shares of it would get too short. */
    SEGMENT_BYTES_PER_NODE = 512 << 10,
    MOST_SEGMENT_BYTES = 2 << 20,
    LEAST_LANE_BYTES = 8 << 10,
};

/* This member's part of one block, on its way through the steps. */
struct strand {
    const char *terms; /* its data so far: `sum`, but for the user's own terms at first */
    char *sum, *arrived;
    unsigned step, step_count;
    struct mep_wire send, receive;
    struct mep_step steps[MEP_MAX_STEPS];
};

struct reduction {
    struct mep_team *team;
    const struct mep_node_reduction *fold;
    bool halves;
    unsigned lanes, first_member; /* that has a lane */
    size_t segment_bytes, block_bytes;
    unsigned slot_count;
    struct strand strands[SLOTS];
    int error;
};

static struct mep_span span_of(const struct reduction *self, const char *start,
                               struct mep_part part)
{
    size_t element_bytes = self->fold->operation->element_bytes;
    return (struct mep_span){.start = mep_shifted(start, (ptrdiff_t)(part.first * element_bytes)),
                             .bytes = part.count * element_bytes};
}

static unsigned rank_on(const struct reduction *self, unsigned node)
{
    const struct mep_team *team = self->team;
    int root = self->fold->to;
    if (root == MEP_EVERYONE)
        return mep_map_rank(&team->map, node, team->member);
    return team->map.nodes[root] == node ? (unsigned)root : mep_map_rank(&team->map, node, 0);
}

static void begin_step(struct reduction *self, struct strand *strand)
{
    const struct mep_step *step = &strand->steps[strand->step];
    unsigned rank = rank_on(self, step->node), channel = strand - self->strands;
    struct mep_span room = span_of(self, strand->sum, step->received);
    if (step->gets != MEP_GETS_RESULT)
        room.start = strand->arrived;
    if (step->gets != MEP_GETS_NOTHING)
        mep_wire_receive(self->team, &strand->receive, rank, channel, room);
    if (step->sends)
        mep_wire_send(self->team, &strand->send, rank, channel,
                      span_of(self, strand->terms, step->sent));
}

static void end_step(struct reduction *self, struct strand *strand)
{
    const struct mep_step *step = &strand->steps[strand->step++];
    mep_wire_finish(self->team, &strand->receive, &self->error);
    if (step->gets == MEP_GETS_LEFT || step->gets == MEP_GETS_RIGHT) {
        struct mep_span sum = span_of(self, strand->sum, step->received);
        const char *own = span_of(self, strand->terms, step->received).start;
        bool left = step->gets == MEP_GETS_LEFT;
        const char *terms[] = {left ? strand->arrived : own, left ? own : strand->arrived};
        /* Only a right term may be overwritten, and the own one is the sum or lies apart. */
        mep_node_reduce_terms(self->fold->operation, terms, 2, sum.bytes, sum.start,
                              left ? NULL : own, strand->arrived);
        strand->terms = strand->sum;
    }
}

static bool is_over(const struct strand *strand)
{
    return strand->step == strand->step_count;
}

/* Takes every strand as far as it can go, until this one is through. */
static void finish_slot(struct reduction *self, const struct strand *awaited)
{
    struct mep_wait wait = {0};
    while (!is_over(awaited)) {
        bool moved = false;
        for (struct strand *strand = self->strands; strand < self->strands + self->slot_count;
             strand++) {
            if (is_over(strand) || !mep_wire_is_over(&strand->send) ||
                !mep_wire_is_over(&strand->receive))
                continue;
            end_step(self, strand);
            if (!is_over(strand))
                begin_step(self, strand);
            moved = true;
        }
        if (moved) {
            wait = (struct mep_wait){0};
            continue;
        }
        wait.comm = self->team->waiter.comm;
        wait.rank = (int)rank_on(self, awaited->steps[awaited->step].node);
        mep_waiter_round(&self->team->waiter, &wait);
    }
}

static struct mep_node_reduction block_of(const struct reduction *self, size_t block)
{
    struct mep_node_reduction fold = *self->fold;
    size_t offset = block * self->block_bytes;
    fold.in = mep_shifted(fold.in, (ptrdiff_t)offset);
    fold.out = mep_shifted(fold.out, (ptrdiff_t)offset);
    fold.bytes = mep_min(self->block_bytes, fold.bytes - offset);
    return fold;
}

static bool has_lane(const struct reduction *self)
{
    return self->team->member - self->first_member < self->lanes;
}

static bool gets_result(const struct reduction *self)
{
    return self->fold->to == MEP_EVERYONE || self->fold->to == (int)self->team->rank;
}

static void end_node_call(struct reduction *self, int error)
{
    self->error = mep_node_end_call(&self->team->node, error ? error : self->error);
}

static void begin_block(struct reduction *self, size_t block)
{
    struct mep_team *team = self->team;
    struct strand *strand = &self->strands[block % SLOTS];
    struct mep_node_reduction fold = block_of(self, block);
    size_t element_bytes = fold.operation->element_bytes, lane_bytes = fold.bytes;
    fold.to = (int)self->first_member;
    if (self->lanes > 1) {
        const size_t *bounds = &team->node.bounds[has_lane(self) ? team->member : 0];
        mep_node_reduce_divide(&team->node, fold.bytes, element_bytes, self->lanes);
        fold.to = MEP_OWNERS;
        fold.owners = self->lanes;
        fold.out = mep_shifted(fold.out, (ptrdiff_t)bounds[0]);
        lane_bytes = bounds[1] - bounds[0];
    }
    if (has_lane(self) && !gets_result(self))
        fold.out = strand->arrived + self->segment_bytes;
    if (team->member_count > 1)
        end_node_call(self, mep_node_reduce_suitably(&team->node, &fold));
    if (!has_lane(self))
        return;

    unsigned nodes = team->map.node_count;
    size_t elements = lane_bytes / element_bytes;
    strand->sum = fold.out;
    strand->terms = team->member_count > 1 ? fold.out : fold.in;
    strand->step = 0;
    strand->step_count =
        self->fold->to == MEP_EVERYONE
            ? mep_steps_to_all(strand->steps, team->own_node, nodes, elements, self->halves)
            : mep_steps_to_one(strand->steps, team->own_node, nodes, elements,
                               team->map.nodes[self->fold->to]);
    if (!is_over(strand))
        begin_step(self, strand);
}

static int spread_lanes(const struct reduction *self, struct mep_node_reduction block)
{
    struct mep_node *node = &self->team->node;
    ptrdiff_t counts[MEP_MAX_BOARDS], starts[MEP_MAX_BOARDS];
    mep_node_reduce_divide(node, block.bytes, block.operation->element_bytes, self->lanes);
    for (unsigned member = 0; member < node->count; member++) {
        starts[member] = (ptrdiff_t)node->bounds[mep_min(member, self->lanes)];
        counts[member] = (ptrdiff_t)node->bounds[mep_min(member + 1, self->lanes)] - starts[member];
    }
    struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .in_place = true,
                            .in = {{.start = block.out, .bytes = 1}, 1, counts, starts}};
    move.out.unit = mep_block(&move.in, node->self);
    return mep_move_flat(node, &move, MEP_FORM_MOVE);
}

static void end_block(struct reduction *self, size_t block)
{
    finish_slot(self, &self->strands[block % SLOTS]);
    if (self->team->member_count == 1 || self->fold->to != MEP_EVERYONE)
        return;
    struct mep_node_reduction fold = block_of(self, block);
    struct mep_span result = {.start = fold.out, .bytes = fold.bytes};
    end_node_call(self, self->lanes > 1 ? spread_lanes(self, fold)
                                        : mep_move_broadcast(&self->team->node, result, 0));
}

static void cut(struct reduction *self, const struct mep_choice *choice)
{
    const struct mep_map *map = &self->team->map;
    size_t bytes = self->fold->bytes, element_bytes = self->fold->operation->element_bytes;
    size_t lanes =
        choice->senders ? choice->senders : mep_min(bytes / LEAST_LANE_BYTES, MOST_LANES);
    self->lanes = self->halves && lanes ? mep_min(lanes, map->fewest) : 1;

    size_t segment = choice->segment_bytes;
    if (!segment)
        segment = mep_min(map->node_count * (size_t)SEGMENT_BYTES_PER_NODE, MOST_SEGMENT_BYTES);
    /* So that mep_node_reduce_divide gives no lane more than that. */
    size_t unit = MEP_LINE_BYTES % element_bytes ? element_bytes : MEP_LINE_BYTES;
    self->segment_bytes = mep_round_up(mep_min(segment, bytes / self->lanes + 1), unit);
    self->block_bytes = self->segment_bytes * self->lanes;
}

int mep_team_reduce(struct mep_team *team, const struct mep_node_reduction *fold,
                    const struct mep_choice *choice)
{
    /* Not zeroed: the strands' steps would take longer than a short reduction. */
    struct reduction self;
    self.team = team;
    self.fold = fold;
    self.halves = choice->algorithm == MEP_PIPELINE;
    self.error = 0;
    bool has_root = fold->to != MEP_EVERYONE && team->map.nodes[fold->to] == team->own_node;
    self.first_member = has_root ? mep_map_member(&team->map, fold->to) : 0;
    cut(&self, choice);

    size_t blocks = fold->bytes ? (fold->bytes + self.block_bytes - 1) / self.block_bytes : 1;
    size_t room = !has_lane(&self) ? 0 : self.segment_bytes * (gets_result(&self) ? 1 : 2);
    self.slot_count = mep_min(blocks, SLOTS);
    char *scratch = mep_team_scratch(team, self.slot_count * room);
    for (unsigned i = 0; i < self.slot_count; i++) {
        struct strand *strand = &self.strands[i];
        strand->arrived = mep_shifted(scratch, (ptrdiff_t)(i * room));
        strand->step = strand->step_count = 0;
        mep_wire_clear(&strand->send);
        mep_wire_clear(&strand->receive);
    }

    for (size_t block = 0; block < blocks + self.slot_count; block++) {
        if (block >= self.slot_count)
            end_block(&self, block - self.slot_count);
        if (block < blocks)
            begin_block(&self, block);
    }
    return self.error;
}
