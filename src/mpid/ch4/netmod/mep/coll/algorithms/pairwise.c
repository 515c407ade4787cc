/* Moves in which every block is a message of its own. Sends start before receives, since a peer
 * waits for them and no poll comes between the two. */
#include "coll/algorithms/algorithms.h"

enum {
    WINDOW = 32,
    /* In place, the blocks that are on their way are copies. */
    COPIED_BYTES = 1 << 20,
};

void mep_schedule_block(struct mep_schedule *schedule, enum mep_step_kind kind, unsigned rank,
                        struct mep_span block)
{
    /* As in MPICH, only a broadcast objects to room that is left over. */
    if (block.bytes)
        mep_schedule_message(schedule, kind, 0, rank, block, true);
}

void mep_schedule_own_block(struct mep_schedule *schedule, const struct mep_move *move,
                            unsigned self)
{
    if (!move->in_place && mep_move_joins(move, self, self))
        mep_schedule_copy(schedule, mep_block(&move->in, self), mep_block(&move->out, self));
}

static void add_block(struct mep_schedule *schedule, const struct mep_pairwise *self,
                      enum mep_step_kind kind, unsigned peer)
{
    if (peer >= self->peers.count)
        return;
    struct mep_span block = mep_block(kind == MEP_STEP_SEND ? &self->out : &self->in, peer);
    if (block.bytes > self->longer_than)
        mep_schedule_block(schedule, kind, mep_group_rank(&self->peers, peer), block);
}

static void add_window(struct mep_schedule *schedule, const struct mep_pairwise *self,
                       enum mep_step_kind kind, size_t turn)
{
    unsigned first = self->first_distance + turn * self->window, count = self->ring_count;
    unsigned end = mep_min(first + self->window, count), own = self->peers.self;
    for (unsigned distance = first; distance < end; distance++)
        add_block(schedule, self, kind,
                  kind == MEP_STEP_SEND ? mep_ring_after(own, distance, count)
                                        : mep_ring_before(own, distance, count));
}

static void exchange_window(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    /* A send from a mirror waits for its data, and blocks can arrive meanwhile. */
    if (MEP_UNLIKELY(schedule->mirror))
        add_window(schedule, argument, MEP_STEP_RECEIVE, turn);
    add_window(schedule, argument, MEP_STEP_SEND, turn);
    if (MEP_LIKELY(!schedule->mirror))
        add_window(schedule, argument, MEP_STEP_RECEIVE, turn);
    mep_schedule_wait(schedule, 0);
}

/* A block must leave before another takes its place. So ranks meet in pairs, in the order of the
 * sums of their numbers. */
static void swap_window(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct mep_pairwise *self = argument;
    unsigned first = turn * self->window, end = mep_min(first + self->window, self->ring_count);
    for (unsigned sum = first; sum < end; sum++) {
        unsigned peer = mep_ring_before(sum, self->peers.self, self->ring_count);
        struct mep_span block = mep_block(&self->in, peer);
        if (peer == self->peers.self || block.bytes <= self->longer_than)
            continue;
        struct mep_span copy =
            mep_bytes_at(mep_schedule_take(schedule, block.bytes), 0, block.bytes);
        mep_schedule_copy(schedule, copy, block);
        mep_schedule_send(schedule, 0, mep_group_rank(&self->peers, peer), copy);
        add_block(schedule, self, MEP_STEP_RECEIVE, peer);
    }
    mep_schedule_wait(schedule, 0);
}

void mep_schedule_pairwise(struct mep_schedule *schedule, const struct mep_pairwise *pairwise)
{
    struct mep_pairwise *self = MEP_KEEP(schedule, pairwise);
    self->window = self->window ? self->window : WINDOW;
    if (!self->in_place) {
        mep_schedule_repeat(schedule,
                            mep_part_count(self->ring_count - self->first_distance, self->window),
                            exchange_window, self);
        return;
    }
    size_t longest = mep_blocks_longest(&self->in, self->peers.count, self->peers.self);
    self->window = mep_min(self->window, 1 + COPIED_BYTES / (longest + 1));
    mep_schedule_repeat(schedule, mep_part_count(self->ring_count, self->window), swap_window,
                        self);
}

void mep_schedule_pairwise_move(struct mep_schedule *schedule, const struct mep_group *group,
                                const struct mep_move *move, unsigned window)
{
    bool gathers = move->to != MEP_EVERYONE;
    int root = gathers ? move->to : move->from;
    if (root != MEP_EVERYONE && root != (int)group->self) {
        mep_schedule_block(schedule, gathers ? MEP_STEP_SEND : MEP_STEP_RECEIVE,
                           mep_group_rank(group, root), gathers ? move->out.unit : move->in.unit);
        mep_schedule_wait(schedule, 0);
        return;
    }
    struct mep_pairwise pairwise = {*group, group->count, 1, .window = window};
    if (!gathers)
        pairwise.out = move->out;
    if (move->from == MEP_EVERYONE)
        pairwise.in = move->in;
    pairwise.in_place = move->in_place && move->personalised && root == MEP_EVERYONE;
    mep_schedule_own_block(schedule, move, group->self);
    mep_schedule_pairwise(schedule, &pairwise);
}

void mep_schedule_neighbours(struct mep_schedule *schedule, const struct mep_neighbours *neighbours,
                             const struct mep_move *move)
{
    for (unsigned i = 0; i < neighbours->target_count; i++) {
        if (neighbours->targets[i] >= 0)
            mep_schedule_block(schedule, MEP_STEP_SEND, neighbours->targets[i],
                               mep_block(&move->out, i));
    }
    for (unsigned n = 0; n < neighbours->source_count; n++) {
        /* Where one rank is both neighbours in a dimension, what it sent left comes from the right.
         */
        unsigned i = n ^ neighbours->cartesian;
        if (neighbours->sources[i] >= 0)
            mep_schedule_block(schedule, MEP_STEP_RECEIVE, neighbours->sources[i],
                               mep_block(&move->in, i));
    }
    mep_schedule_wait(schedule, 0);
}
