/* The alltoall in which all short blocks from one node to another travel as one message.
 *
 * The members of a node take turns at the other nodes, for which they are the aggregators. Blocks
 * go from their rank to its aggregator, from there to that of the other node, and on to their rank.
 * Longer blocks go straight. Where lengths vary, the members first tell their aggregators. */
#include "coll/algorithms/algorithms.h"

enum { SHORT_BYTES = 1024, MESSAGE_BYTES = 1 << 20 };

/* The blocks that leave, and those that arrive, whose way is the same backwards. */
enum side { OUT, IN, SIDES };

struct lengths {
    uint16_t bytes[SIDES];
};

struct aggregate {
    const struct mep_topology *topology;
    struct mep_blocks blocks[SIDES];
    size_t short_bytes;
    unsigned served;               /* ranks on the nodes that this member is the aggregator for */
    const struct lengths *lengths; /* if they vary: by member, and then by those ranks */

    /* The stations on the way, each a buffer in parts. */
    struct mep_span *own[SIDES];      /* by aggregator: this rank's blocks */
    struct mep_span *members[SIDES];  /* by member: the same, at the aggregator */
    struct mep_span *messages[SIDES]; /* by node served: by receiver, and then by sender */
    char **next;                      /* by member, while blocks are sorted */
};

static unsigned member_count(const struct aggregate *self)
{
    return self->topology->members.count;
}

/* Its others follow at intervals of the number of members. */
static unsigned first_node_of(const struct aggregate *self, unsigned aggregator)
{
    unsigned count = member_count(self);
    return mep_ring_before(aggregator, self->topology->node % count, count);
}

static unsigned nodes_of(const struct aggregate *self, unsigned aggregator)
{
    unsigned count = member_count(self);
    return (self->topology->map->node_count + count - 1 - first_node_of(self, aggregator)) / count;
}

/* An aggregator's ranks, node by node. */
struct walk {
    unsigned node, member;
};

static bool next_rank(const struct aggregate *self, struct walk *walk, unsigned *rank)
{
    const struct mep_node_map *map = self->topology->map;
    if (walk->node >= map->node_count)
        return false;
    *rank = mep_node_map_rank(map, walk->node, walk->member++);
    if (walk->member == mep_node_map_size(map, walk->node))
        *walk = (struct walk){walk->node + member_count(self), 0};
    return true;
}

/* It is empty if the block is long. */
static struct mep_span short_block(const struct aggregate *self, enum side side, unsigned rank)
{
    struct mep_span block = mep_block(&self->blocks[side], rank);
    block.bytes = block.bytes <= self->short_bytes ? block.bytes : 0;
    return block;
}

static size_t length_of(const struct aggregate *self, enum side side, unsigned member,
                        unsigned index)
{
    return self->lengths ? self->lengths[(size_t)member * self->served + index].bytes[side]
                         : short_block(self, side, 0).bytes;
}

/* Returns how many bytes this rank has for or from an aggregator, and copies them if it `copies`.
 */
static size_t copy_own(const struct aggregate *self, enum side side, unsigned aggregator,
                       bool copies)
{
    size_t bytes = 0;
    unsigned rank;
    for (struct walk walk = {first_node_of(self, aggregator), 0}; next_rank(self, &walk, &rank);) {
        struct mep_span block = short_block(self, side, rank);
        if (copies && block.bytes && side == OUT)
            mep_block_read(block, 0, self->own[side][aggregator].start + bytes, block.bytes);
        else if (copies && block.bytes)
            mep_block_write(block, 0, self->own[side][aggregator].start + bytes, block.bytes);
        bytes += block.bytes;
    }
    return bytes;
}

/* Copies between the members' parts and one message, whose node has `size` ranks from `index` on.
 */
static void sort_message(const struct aggregate *self, enum side side, char *message,
                         unsigned index, unsigned size)
{
    unsigned receivers = side == OUT ? size : member_count(self),
             senders = side == OUT ? member_count(self) : size;
    for (unsigned receiver = 0; receiver < receivers; receiver++) {
        for (unsigned sender = 0; sender < senders; sender++) {
            unsigned member = side == OUT ? sender : receiver;
            size_t bytes = length_of(self, side, member, index + (side == OUT ? receiver : sender));
            mep_copy(side == OUT ? message : self->next[member],
                     side == OUT ? self->next[member] : message, bytes);
            message += bytes;
            self->next[member] += bytes;
        }
    }
}

static void sort(const struct aggregate *self, enum side side)
{
    const struct mep_topology *topology = self->topology;
    unsigned node = first_node_of(self, topology->members.self), index = 0;
    for (unsigned member = 0; member < member_count(self); member++)
        self->next[member] = self->members[side][member].start;
    for (unsigned i = 0; i < nodes_of(self, topology->members.self);
         i++, node += member_count(self)) {
        unsigned size = mep_node_map_size(topology->map, node);
        sort_message(self, side, self->messages[side][i].start, index, size);
        index += size;
    }
}

static void lay_out(struct mep_schedule *schedule, struct aggregate *self, enum side side)
{
    const struct mep_topology *topology = self->topology;
    unsigned count = member_count(self), nodes = nodes_of(self, topology->members.self);
    size_t bytes = (2 * count + nodes) * sizeof(struct mep_span);
    struct mep_span *own = self->own[side] = memset(mep_schedule_take(schedule, bytes), 0, bytes);
    struct mep_span *members = self->members[side] = own + count;
    struct mep_span *messages = self->messages[side] = members + count;
    for (unsigned member = 0; member < count; member++) {
        own[member].bytes = copy_own(self, side, member, false);
        unsigned node = first_node_of(self, topology->members.self), index = 0;
        for (unsigned i = 0; i < nodes; i++, node += count) {
            for (unsigned end = index + mep_node_map_size(topology->map, node); index < end;
                 index++) {
                members[member].bytes += length_of(self, side, member, index);
                messages[i].bytes += length_of(self, side, member, index);
            }
        }
    }
    mep_schedule_lay_out(schedule, own, count);
    mep_schedule_lay_out(schedule, members, count);
    mep_schedule_lay_out(schedule, messages, nodes);
}

static void exchange_on_node(struct mep_schedule *schedule, const struct aggregate *self,
                             const struct mep_span *out, const struct mep_span *in)
{
    struct mep_move move = {MEP_EVERYONE,   MEP_EVERYONE,     .personalised = true,
                            .varies = true, .out.spans = out, .in.spans = in};
    mep_schedule_node_move(schedule, self->topology, &move, MEP_BY_DEFAULT);
}

static void exchange_messages(struct mep_schedule *schedule, const struct aggregate *self)
{
    const struct mep_topology *topology = self->topology;
    unsigned node = first_node_of(self, topology->members.self);
    for (unsigned i = 0; i < nodes_of(self, topology->members.self);
         i++, node += member_count(self)) {
        unsigned member = (topology->node + node) % mep_node_map_size(topology->map, node);
        unsigned rank = mep_node_map_rank(topology->map, node, member);
        if (node == topology->node) {
            mep_schedule_copy(schedule, self->messages[IN][i], self->messages[OUT][i]);
        } else {
            mep_schedule_block(schedule, MEP_STEP_SEND, rank, self->messages[OUT][i]);
            mep_schedule_block(schedule, MEP_STEP_RECEIVE, rank, self->messages[IN][i]);
        }
    }
    mep_schedule_wait(schedule, 0);
}

enum stage { TO_AGGREGATORS, BETWEEN_NODES, FROM_AGGREGATORS, TO_BUFFER, STAGES };

static void add_stage(struct mep_schedule *schedule, const void *argument, size_t stage)
{
    const struct aggregate *self = argument;
    enum side side = stage <= BETWEEN_NODES ? OUT : IN;
    if (stage == BETWEEN_NODES || stage == FROM_AGGREGATORS)
        sort(self, side);
    else
        for (unsigned aggregator = 0; aggregator < member_count(self); aggregator++)
            copy_own(self, side, aggregator, true);
    if (stage == TO_AGGREGATORS)
        exchange_on_node(schedule, self, self->own[OUT], self->members[OUT]);
    else if (stage == BETWEEN_NODES)
        exchange_messages(schedule, self);
    else if (stage == FROM_AGGREGATORS)
        exchange_on_node(schedule, self, self->members[IN], self->own[IN]);
}

/* The lengths are known by now. */
static void add_stages(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    struct aggregate *self = MEP_KEEP(schedule, (const struct aggregate *)argument);
    (void)turn;
    lay_out(schedule, self, OUT);
    lay_out(schedule, self, IN);
    self->next = mep_schedule_take(schedule, member_count(self) * sizeof *self->next);
    mep_schedule_defer(schedule, STAGES, add_stage, self);
}

static void tell_lengths(struct mep_schedule *schedule, struct aggregate *self)
{
    unsigned count = member_count(self), rank;
    struct mep_span *told = mep_schedule_take(schedule, count * sizeof *told);
    struct mep_span *heard = mep_schedule_take(schedule, count * sizeof *heard);
    struct lengths *next =
        mep_schedule_take(schedule, self->topology->map->rank_count * sizeof *next);
    for (unsigned member = 0; member < count; member++) {
        struct lengths *first = next;
        for (struct walk walk = {first_node_of(self, member), 0}; next_rank(self, &walk, &rank);)
            *next++ = (struct lengths){
                {short_block(self, OUT, rank).bytes, short_block(self, IN, rank).bytes}};
        told[member] = mep_bytes_at(first, 0, (next - first) * sizeof *next);
        heard[member].bytes = self->served * sizeof *next;
    }
    self->lengths = (void *)mep_schedule_lay_out(schedule, heard, count).start;
    exchange_on_node(schedule, self, told, heard);
}

void mep_schedule_aggregate(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_move *move)
{
    size_t most = topology->map->most;
    size_t longest = mep_topology_is_of_groups(topology) ? MEP_LEAST_PIECE_BYTES - 1 : SHORT_BYTES;
    struct aggregate self = {topology,
                             {move->out, move->in},
                             .short_bytes = mep_min(longest, MESSAGE_BYTES / most / most)};
    unsigned rank;
    for (struct walk walk = {first_node_of(&self, topology->members.self), 0};
         next_rank(&self, &walk, &rank);)
        self.served++;
    if (move->varies)
        tell_lengths(schedule, &self);
    bool has_short = move->varies || move->in.unit.bytes <= self.short_bytes;
    if (has_short)
        mep_schedule_defer(schedule, 1, add_stages, MEP_KEEP(schedule, &self));
    if (has_short && !move->varies)
        return;

    if (mep_block(&move->out, topology->rank).bytes > self.short_bytes)
        mep_schedule_own_block(schedule, move, topology->rank);
    struct mep_group all = mep_topology_all(topology);
    mep_schedule_pairwise(schedule, &(struct mep_pairwise){all, all.count, 1, move->out, move->in,
                                                           move->in_place, self.short_bytes, 0});
}
