/* The reductions between nodes, and the barrier.
 *
 * The vector is cut into blocks. A block is reduced within each node, then between the nodes, and
 * is then spread within each node. Between the nodes it may be cut into stripes: member i of every
 * node then takes stripe i of the block, on its own endpoint. A batch of blocks goes through the
 * rounds together, so one is reduced, while it is still in the cache, as the others travel. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/rounds.h"

enum {
    BATCH_BLOCKS = 4,
    MOST_STRIPES = 8,
    /* A stripe grows with the nodes, whose shares of it would get too short. */
    SEGMENT_BYTES_PER_NODE = 512 << 10,
    MOST_SEGMENT_BYTES = 2 << 20,
    LEAST_STRIPE_BYTES = 8 << 10,
};

struct pipeline {
    const struct mep_topology *topology;
    struct mep_reduction reduction;
    bool halves;
    unsigned stripes, first_member; /* that has a stripe */
    size_t block_bytes, blocks;
};

/* This member's part of one block, on its way through the rounds. */
struct stripe {
    unsigned slot;
    struct mep_reduction block;
    const char *terms; /* its data so far: `sum`, but for the user's own terms at first */
    char *sum, *arrived;
    unsigned round_count;
    struct mep_round rounds[MEP_MAX_ROUNDS];
};

static struct mep_span span_of(const struct pipeline *self, const char *start, struct mep_part part)
{
    size_t element_bytes = self->reduction.operation->element_bytes;
    return mep_bytes_at(start, part.first * element_bytes, part.count * element_bytes);
}

static unsigned rank_on(const struct pipeline *self, unsigned node)
{
    const struct mep_node_map *map = self->topology->map;
    int root = self->reduction.to;
    if (root == MEP_EVERYONE)
        return mep_node_map_rank(map, node, self->topology->members.self);
    return mep_node_map_node(map, root) == node ? (unsigned)root : mep_node_map_rank(map, node, 0);
}

/* Where a round's data arrives. Until there is a sum its place will do for terms, which spares the
 * cache a temporary. Only a kernel can replace its left operand and leave the right alone. */
static struct mep_span room_for(const struct pipeline *self, const struct stripe *stripe,
                                const struct mep_round *round)
{
    struct mep_span room = span_of(self, stripe->sum, round->received);
    bool is_free = stripe->terms != stripe->sum &&
                   (round->gets == MEP_GETS_RIGHT || self->reduction.operation->kernel);
    if (round->gets != MEP_GETS_RESULT && !is_free)
        room.start = stripe->arrived;
    return room;
}

static void begin_round(struct mep_schedule *schedule, const struct pipeline *self,
                        const struct stripe *stripe, const struct mep_round *round)
{
    unsigned rank = rank_on(self, round->node);
    if (round->sends)
        mep_schedule_send(schedule, stripe->slot, rank, span_of(self, stripe->terms, round->sent));
    if (round->gets != MEP_GETS_NOTHING)
        mep_schedule_receive(schedule, stripe->slot, rank, room_for(self, stripe, round));
}

static void end_round(struct mep_schedule *schedule, const struct pipeline *self,
                      struct stripe *stripe, const struct mep_round *round)
{
    mep_schedule_wait(schedule, stripe->slot);
    if (round->gets != MEP_GETS_LEFT && round->gets != MEP_GETS_RIGHT)
        return;
    struct mep_span sum = span_of(self, stripe->sum, round->received);
    const char *own = span_of(self, stripe->terms, round->received).start;
    const char *arrived = room_for(self, stripe, round).start;
    bool left = round->gets == MEP_GETS_LEFT;
    mep_schedule_combine(schedule, self->reduction.operation, sum.start, left ? arrived : own,
                         left ? own : arrived, sum.bytes);
    stripe->terms = stripe->sum;
}

static void begin_block(struct mep_schedule *schedule, const struct pipeline *self,
                        struct stripe *stripe, size_t block)
{
    const struct mep_topology *topology = self->topology;
    unsigned index = topology->members.self - self->first_member;
    stripe->block =
        mep_reduction_slice(self->reduction, block * self->block_bytes, self->block_bytes);
    mep_reduction_divide(&stripe->block, self->stripes);
    struct mep_span sum =
        mep_reduction_part(&stripe->block, stripe->block.out, mep_min(index, self->stripes));
    int root = self->reduction.to;
    if (root != MEP_EVERYONE && root != (int)topology->rank)
        sum.start = mep_schedule_take(schedule, sum.bytes);

    struct mep_reduction on_node = stripe->block;
    on_node.to = self->stripes > 1 ? MEP_OWNERS : (int)self->first_member;
    on_node.out = stripe->sum = sum.start;
    stripe->terms = topology->members.count > 1 ? sum.start : on_node.in;
    if (topology->members.count > 1)
        mep_schedule_node_reduce(schedule, topology, &on_node, MEP_BY_DEFAULT);
    stripe->round_count = 0;
    if (index >= self->stripes)
        return;
    stripe->arrived = mep_schedule_take(schedule, sum.bytes);
    stripe->round_count = mep_rounds_for(
        stripe->rounds, topology->node, topology->map->node_count,
        sum.bytes / on_node.operation->element_bytes,
        root == MEP_EVERYONE ? -1 : (int)mep_node_map_node(topology->map, root), self->halves);
}

static void end_block(struct mep_schedule *schedule, const struct pipeline *self,
                      const struct mep_reduction *block)
{
    for (unsigned i = 0; self->reduction.to == MEP_EVERYONE && i < self->stripes; i++)
        mep_schedule_node_broadcast(schedule, self->topology,
                                    mep_reduction_part(block, block->out, i), i);
    mep_schedule_settle(schedule, mep_bytes_at(block->out, 0, block->bytes));
}

/* Members without a stripe have no rounds, and must still make the node's calls in the same order.
 */
static void add_batch(struct mep_schedule *schedule, const void *argument, size_t batch)
{
    const struct pipeline *self = argument;
    /* Not zeroed: their rounds would take longer than a short reduction. */
    struct stripe stripes[BATCH_BLOCKS];
    unsigned count = mep_min(self->blocks - batch * BATCH_BLOCKS, BATCH_BLOCKS), rounds = 0;
    for (unsigned i = 0; i < count; i++) {
        stripes[i].slot = 1 + i;
        begin_block(schedule, self, &stripes[i], batch * BATCH_BLOCKS + i);
        if ((rounds = stripes[i].round_count))
            begin_round(schedule, self, &stripes[i], &stripes[i].rounds[0]);
    }
    for (unsigned round = 1; round < rounds; round++) {
        for (struct stripe *stripe = stripes; stripe < stripes + count; stripe++) {
            end_round(schedule, self, stripe, &stripe->rounds[round - 1]);
            begin_round(schedule, self, stripe, &stripe->rounds[round]);
        }
    }
    for (struct stripe *stripe = stripes; stripe < stripes + count; stripe++) {
        if (rounds)
            end_round(schedule, self, stripe, &stripe->rounds[rounds - 1]);
        end_block(schedule, self, &stripe->block);
    }
}

static void cut(struct pipeline *self, const struct mep_choice *choice)
{
    const struct mep_node_map *map = self->topology->map;
    size_t bytes = self->reduction.bytes;
    size_t stripes =
        choice->senders ? choice->senders : mep_min(bytes / LEAST_STRIPE_BYTES, MOST_STRIPES);
    bool has_stripes = self->halves && stripes && self->reduction.to == MEP_EVERYONE;
    self->stripes = has_stripes ? mep_min(stripes, map->fewest) : 1;

    size_t segment = choice->segment_bytes;
    if (!segment)
        segment = mep_min(map->node_count * (size_t)SEGMENT_BYTES_PER_NODE, MOST_SEGMENT_BYTES);
    self->block_bytes = mep_whole_elements(self->reduction.operation, segment) * self->stripes;
    self->blocks = mep_part_count(bytes, self->block_bytes);
}

void mep_schedule_reduce(struct mep_schedule *schedule, const struct mep_topology *topology,
                         const struct mep_reduction *reduction, const struct mep_choice *choice)
{
    struct pipeline *self = mep_schedule_take(schedule, sizeof *self);
    *self = (struct pipeline){topology, *reduction, .halves = choice->algorithm == MEP_PIPELINE};
    int root = reduction->to;
    if (root != MEP_EVERYONE && mep_node_map_node(topology->map, root) == topology->node)
        self->first_member = mep_node_map_member(topology->map, root);
    cut(self, choice);
    mep_schedule_repeat(schedule, mep_part_count(self->blocks, BATCH_BLOCKS), add_batch, self);
}
