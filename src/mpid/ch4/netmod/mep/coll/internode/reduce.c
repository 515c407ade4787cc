/* The reductions between nodes, and the barrier.
 *
 * The vector is cut into blocks. A block is reduced within each node, then between the nodes, and
 * is then spread within each node. Between the nodes it may be cut into stripes: member i of every
 * node then takes stripe i of the block, on its own endpoint. Several blocks are under way at once,
 * so one is reduced, while it is still in the cache, as the others travel. */
#include "coll/internode/steps.h"
#include "coll/internode/wire.h"

enum {
    SLOTS = 4,
    MOST_STRIPES = 8,
    /* A stripe grows with the nodes, whose shares of it would get too short. */
    SEGMENT_BYTES_PER_NODE = 512 << 10,
    MOST_SEGMENT_BYTES = 2 << 20,
    LEAST_STRIPE_BYTES = 8 << 10,
};

/* This member's part of one block, on its way through the steps. */
struct slot {
    const char *terms; /* its data so far: `sum`, but for the user's own terms at first */
    char *sum, *arrived;
    unsigned step, step_count;
    struct mep_wire send, receive;
    struct mep_step steps[MEP_MAX_STEPS];
};

struct pipeline {
    struct mep_team *team;
    const struct mep_node_reduction *reduction;
    bool halves;
    unsigned stripes, first_member; /* that has a stripe */
    size_t segment_bytes, block_bytes;
    unsigned slot_count;
    struct slot slots[SLOTS];
    int error;
};

static struct mep_span span_of(const struct pipeline *self, const char *start, struct mep_part part)
{
    size_t element_bytes = self->reduction->operation->element_bytes;
    return (struct mep_span){.start = mep_shifted(start, (ptrdiff_t)(part.first * element_bytes)),
                             .bytes = part.count * element_bytes};
}

static unsigned rank_on(const struct pipeline *self, unsigned node)
{
    const struct mep_team *team = self->team;
    int root = self->reduction->to;
    if (root == MEP_EVERYONE)
        return mep_node_map_rank(&team->map, node, team->member);
    return team->map.nodes[root] == node ? (unsigned)root : mep_node_map_rank(&team->map, node, 0);
}

static void begin_step(struct pipeline *self, struct slot *slot)
{
    const struct mep_step *step = &slot->steps[slot->step];
    unsigned rank = rank_on(self, step->node), channel = slot - self->slots;
    struct mep_span room = span_of(self, slot->sum, step->received);
    if (step->gets != MEP_GETS_RESULT)
        room.start = slot->arrived;
    if (step->gets != MEP_GETS_NOTHING)
        mep_wire_receive(self->team, &slot->receive, rank, channel, room);
    if (step->sends)
        mep_wire_send(self->team, &slot->send, rank, channel,
                      span_of(self, slot->terms, step->sent));
}

static void end_step(struct pipeline *self, struct slot *slot)
{
    const struct mep_step *step = &slot->steps[slot->step++];
    mep_wire_finish(self->team, &slot->receive, &self->error);
    if (step->gets == MEP_GETS_LEFT || step->gets == MEP_GETS_RIGHT) {
        struct mep_span sum = span_of(self, slot->sum, step->received);
        const char *own = span_of(self, slot->terms, step->received).start;
        bool left = step->gets == MEP_GETS_LEFT;
        const char *terms[] = {left ? slot->arrived : own, left ? own : slot->arrived};
        /* Only a right term may be overwritten, and the own one is the sum or lies apart. */
        mep_node_reduce_terms(self->reduction->operation, terms, 2, sum.bytes, sum.start,
                              left ? NULL : own, slot->arrived);
        slot->terms = slot->sum;
    }
}

static bool is_over(const struct slot *slot)
{
    return slot->step == slot->step_count;
}

/* Takes every slot as far as it can go, until this one is through. */
static void finish_slot(struct pipeline *self, const struct slot *awaited)
{
    struct mep_wait wait = {0};
    while (!is_over(awaited)) {
        bool moved = false;
        for (struct slot *slot = self->slots; slot < self->slots + self->slot_count; slot++) {
            if (is_over(slot) || !mep_wire_is_over(&slot->send) ||
                !mep_wire_is_over(&slot->receive))
                continue;
            end_step(self, slot);
            if (!is_over(slot))
                begin_step(self, slot);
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

static struct mep_node_reduction block_of(const struct pipeline *self, size_t block)
{
    struct mep_node_reduction reduction = *self->reduction;
    size_t offset = block * self->block_bytes;
    reduction.in = mep_shifted(reduction.in, (ptrdiff_t)offset);
    reduction.out = mep_shifted(reduction.out, (ptrdiff_t)offset);
    reduction.bytes = mep_min(self->block_bytes, reduction.bytes - offset);
    return reduction;
}

static bool has_stripe(const struct pipeline *self)
{
    return self->team->member - self->first_member < self->stripes;
}

static bool gets_result(const struct pipeline *self)
{
    return self->reduction->to == MEP_EVERYONE || self->reduction->to == (int)self->team->rank;
}

static void end_node_call(struct pipeline *self, int error)
{
    self->error = mep_node_end_call(&self->team->node, error ? error : self->error);
}

static void begin_block(struct pipeline *self, size_t block)
{
    struct mep_team *team = self->team;
    struct slot *slot = &self->slots[block % SLOTS];
    struct mep_node_reduction reduction = block_of(self, block);
    size_t element_bytes = reduction.operation->element_bytes, stripe_bytes = reduction.bytes;
    reduction.to = (int)self->first_member;
    if (self->stripes > 1) {
        const size_t *bounds = &team->node.bounds[has_stripe(self) ? team->member : 0];
        mep_node_reduce_divide(&team->node, reduction.bytes, element_bytes, self->stripes);
        reduction.to = MEP_OWNERS;
        reduction.owners = self->stripes;
        reduction.out = mep_shifted(reduction.out, (ptrdiff_t)bounds[0]);
        stripe_bytes = bounds[1] - bounds[0];
    }
    if (has_stripe(self) && !gets_result(self))
        reduction.out = slot->arrived + self->segment_bytes;
    if (team->member_count > 1)
        end_node_call(self, mep_node_reduce_suitably(&team->node, &reduction));
    if (!has_stripe(self))
        return;

    unsigned nodes = team->map.node_count;
    size_t elements = stripe_bytes / element_bytes;
    slot->sum = reduction.out;
    slot->terms = team->member_count > 1 ? reduction.out : reduction.in;
    slot->step = 0;
    slot->step_count =
        self->reduction->to == MEP_EVERYONE
            ? mep_steps_to_all(slot->steps, team->own_node, nodes, elements, self->halves)
            : mep_steps_to_one(slot->steps, team->own_node, nodes, elements,
                               team->map.nodes[self->reduction->to]);
    if (!is_over(slot))
        begin_step(self, slot);
}

static int spread_stripes(const struct pipeline *self, struct mep_node_reduction block)
{
    struct mep_node *node = &self->team->node;
    ptrdiff_t counts[MEP_MAX_BOARDS], starts[MEP_MAX_BOARDS];
    mep_node_reduce_divide(node, block.bytes, block.operation->element_bytes, self->stripes);
    for (unsigned member = 0; member < node->count; member++) {
        starts[member] = (ptrdiff_t)node->bounds[mep_min(member, self->stripes)];
        counts[member] =
            (ptrdiff_t)node->bounds[mep_min(member + 1, self->stripes)] - starts[member];
    }
    struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .in_place = true,
                            .in = {{.start = block.out, .bytes = 1}, 1, counts, starts}};
    move.out.unit = mep_block(&move.in, node->self);
    return mep_move_flat(node, &move, MEP_FORM_MOVE);
}

static void end_block(struct pipeline *self, size_t block)
{
    finish_slot(self, &self->slots[block % SLOTS]);
    if (self->team->member_count == 1 || self->reduction->to != MEP_EVERYONE)
        return;
    struct mep_node_reduction reduction = block_of(self, block);
    struct mep_span result = {.start = reduction.out, .bytes = reduction.bytes};
    end_node_call(self, self->stripes > 1 ? spread_stripes(self, reduction)
                                          : mep_move_broadcast(&self->team->node, result, 0));
}

static void cut(struct pipeline *self, const struct mep_choice *choice)
{
    const struct mep_node_map *map = &self->team->map;
    size_t bytes = self->reduction->bytes,
           element_bytes = self->reduction->operation->element_bytes;
    size_t stripes =
        choice->senders ? choice->senders : mep_min(bytes / LEAST_STRIPE_BYTES, MOST_STRIPES);
    self->stripes = self->halves && stripes ? mep_min(stripes, map->fewest) : 1;

    size_t segment = choice->segment_bytes;
    if (!segment)
        segment = mep_min(map->node_count * (size_t)SEGMENT_BYTES_PER_NODE, MOST_SEGMENT_BYTES);
    /* So that mep_node_reduce_divide gives no stripe more than that. */
    size_t unit = MEP_LINE_BYTES % element_bytes ? element_bytes : MEP_LINE_BYTES;
    self->segment_bytes = mep_round_up(mep_min(segment, bytes / self->stripes + 1), unit);
    self->block_bytes = self->segment_bytes * self->stripes;
}

int mep_team_reduce(struct mep_team *team, const struct mep_node_reduction *reduction,
                    const struct mep_choice *choice)
{
    /* Not zeroed: the slots' steps would take longer than a short reduction. */
    struct pipeline self;
    self.team = team;
    self.reduction = reduction;
    self.halves = choice->algorithm == MEP_PIPELINE;
    self.error = 0;
    bool has_root =
        reduction->to != MEP_EVERYONE && team->map.nodes[reduction->to] == team->own_node;
    self.first_member = has_root ? mep_node_map_member(&team->map, reduction->to) : 0;
    cut(&self, choice);

    size_t blocks =
        reduction->bytes ? (reduction->bytes + self.block_bytes - 1) / self.block_bytes : 1;
    size_t room = !has_stripe(&self) ? 0 : self.segment_bytes * (gets_result(&self) ? 1 : 2);
    self.slot_count = mep_min(blocks, SLOTS);
    char *scratch = mep_team_scratch(team, self.slot_count * room);
    for (unsigned i = 0; i < self.slot_count; i++) {
        struct slot *slot = &self.slots[i];
        slot->arrived = mep_shifted(scratch, (ptrdiff_t)(i * room));
        slot->step = slot->step_count = 0;
        mep_wire_clear(&slot->send);
        mep_wire_clear(&slot->receive);
    }

    for (size_t block = 0; block < blocks + self.slot_count; block++) {
        if (block >= self.slot_count)
            end_block(&self, block - self.slot_count);
        if (block < blocks)
            begin_block(&self, block);
    }
    return self.error;
}
