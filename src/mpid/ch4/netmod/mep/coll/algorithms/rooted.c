/* Gathers and scatters between nodes, in which the blocks of a node travel as one message. A
 * scatter is a gather run backwards. */
#include "coll/algorithms/algorithms.h"

enum {
    /* Where lengths vary, a longer block goes straight between its rank and the root. */
    SHORT_BYTES = 1024,
    NODES_AT_A_TIME = 16,
};

struct rooted {
    const struct mep_topology *topology;
    bool gathers;
    unsigned root, root_node;
    struct mep_span own;
    struct mep_blocks all;       /* the root's */
    enum mep_step_kind up, down; /* what a rank does with its parent, and with its children */
    enum mep_step_kind copy;     /* and the root with its buffer */
    size_t short_bytes;
    const size_t *lengths; /* where they vary: of the members' short blocks */
};

/* `leader` has the members' blocks in `blocks`. It leaves its own alone if that is empty. */
static void move_on_node(struct mep_schedule *schedule, const struct rooted *self, unsigned leader,
                         struct mep_span own, struct mep_blocks blocks, bool varies)
{
    struct mep_move gather = {MEP_EVERYONE, (int)leader,     false,       varies,
                              !own.bytes,   .out.unit = own, .in = blocks};
    struct mep_move scatter = {(int)leader, MEP_EVERYONE,  true,          varies,
                               !own.bytes,  .out = blocks, .in.unit = own};
    mep_schedule_node_move(schedule, self->topology, self->gathers ? &gather : &scatter, MEP_SHM);
}

/* ---- Blocks of one length go along a binomial tree. ---- */

/* The nodes from `first` on. The root holds their blocks if it is among them, or else the first. */
struct run {
    unsigned first, count;
};

static struct run run_around(unsigned node, unsigned count)
{
    return (struct run){node / count * count, count};
}

static bool has_root(const struct rooted *self, struct run run)
{
    return self->root_node - run.first < run.count;
}

static unsigned holder_of(const struct rooted *self, struct run run)
{
    return has_root(self, run) ? self->root : mep_node_map_rank(self->topology->map, run.first, 0);
}

/* In the blocks of the nodes from `held` on, which lie in `room`. */
static struct mep_span blocks_of(const struct rooted *self, struct run run, unsigned held,
                                 const char *room)
{
    const struct mep_node_map *map = self->topology->map;
    size_t bytes = self->topology->rank == self->root ? self->all.unit.bytes : self->own.bytes;
    unsigned start = mep_node_map_start(map, run.first),
             end = mep_node_map_start(map, mep_min(run.first + run.count, map->node_count));
    return mep_bytes_at(room, (start - mep_node_map_start(map, held)) * bytes,
                        (end - start) * bytes);
}

static void serve_subtree(struct mep_schedule *schedule, const struct rooted *self, struct run held,
                          const char *room, struct mep_span own)
{
    const struct mep_topology *topology = self->topology;
    for (unsigned count = held.count / 2; count; count /= 2) {
        struct run child = run_around(topology->node ^ count, count);
        if (child.first < topology->map->node_count)
            mep_schedule_block(schedule, self->down, holder_of(self, child),
                               blocks_of(self, child, held.first, room));
    }
    struct mep_span here = blocks_of(self, run_around(topology->node, 1), held.first, room);
    here.bytes /= topology->members.count;
    move_on_node(schedule, self, topology->members.self, own,
                 (struct mep_blocks){here, (ptrdiff_t)here.bytes, NULL}, false);
    mep_schedule_wait(schedule, 0);
}

static void by_tree(struct mep_schedule *schedule, const struct rooted *self)
{
    const struct mep_topology *topology = self->topology;
    const struct mep_node_map *map = topology->map;
    struct run held = run_around(topology->node, 1);
    unsigned leader = holder_of(self, held);
    if (leader != topology->rank) {
        move_on_node(schedule, self, mep_node_map_member(map, leader), self->own,
                     (struct mep_blocks){0}, false);
        return;
    }
    while (held.count < map->node_count &&
           holder_of(self, run_around(topology->node, 2 * held.count)) == leader)
        held = run_around(topology->node, 2 * held.count);
    struct mep_span room = blocks_of(self, held, held.first, NULL);

    if (leader == self->root) {
        bool copies = !mep_schedule_room_for(schedule, map, &self->all, room.bytes, &room.start);
        if (copies && !self->gathers)
            mep_schedule_pack_blocks(schedule, self->copy, map, &self->all, (int)leader,
                                     room.start);
        serve_subtree(schedule, self, held, room.start, (struct mep_span){0});
        if (copies && self->gathers)
            mep_schedule_pack_blocks(schedule, self->copy, map, &self->all, (int)leader,
                                     room.start);
        return;
    }
    bool is_leaf = held.count == 1 && topology->members.count == 1;
    room =
        is_leaf ? self->own : mep_bytes_at(mep_schedule_take(schedule, room.bytes), 0, room.bytes);
    if (!is_leaf && self->gathers)
        serve_subtree(schedule, self, held, room.start, self->own);
    mep_schedule_block(schedule, self->up,
                       holder_of(self, run_around(topology->node, 2 * held.count)), room);
    mep_schedule_wait(schedule, 0);
    if (!is_leaf && !self->gathers)
        serve_subtree(schedule, self, held, room.start, self->own);
}

/* ---- Only the root knows all lengths that vary, so it serves each node itself. ---- */

static bool has_leader(const struct rooted *self, unsigned node)
{
    return node != self->root_node && mep_node_map_size(self->topology->map, node) > 1;
}

static struct mep_span if_short(const struct rooted *self, struct mep_span block)
{
    block.bytes = block.bytes <= self->short_bytes ? block.bytes : 0;
    return block;
}

/* Returns how many bytes the node's short blocks have, and copies them if `room` is not NULL. */
static size_t copy_short(struct mep_schedule *schedule, const struct rooted *self, unsigned node,
                         const char *room)
{
    const struct mep_node_map *map = self->topology->map;
    size_t bytes = 0;
    for (unsigned i = 0; has_leader(self, node) && i < mep_node_map_size(map, node); i++) {
        struct mep_span block =
            if_short(self, mep_block(&self->all, mep_node_map_rank(map, node, i)));
        if (room)
            mep_schedule_pack(schedule, self->copy, block, 0,
                              mep_bytes_at(room, bytes, block.bytes));
        bytes += block.bytes;
    }
    return bytes;
}

static void serve_nodes(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct rooted *self = argument;
    const struct mep_node_map *map = self->topology->map;
    unsigned first = turn * NODES_AT_A_TIME,
             end = mep_min(first + NODES_AT_A_TIME, map->node_count);
    char *rooms[NODES_AT_A_TIME];
    for (unsigned node = first; node < end; node++) {
        size_t bytes = copy_short(schedule, self, node, NULL);
        char *room = rooms[node - first] = mep_schedule_take(schedule, bytes);
        if (!self->gathers)
            copy_short(schedule, self, node, room);
        mep_schedule_block(schedule, self->down, mep_node_map_rank(map, node, 0),
                           mep_bytes_at(room, 0, bytes));
        for (unsigned member = 0; member < mep_node_map_size(map, node); member++) {
            unsigned rank = mep_node_map_rank(map, node, member);
            struct mep_span block = mep_block(&self->all, rank);
            if (rank != self->root && (!has_leader(self, node) || block.bytes > self->short_bytes))
                mep_schedule_block(schedule, self->down, rank, block);
        }
    }
    mep_schedule_wait(schedule, 0);
    for (unsigned node = first; self->gathers && node < end; node++)
        copy_short(schedule, self, node, rooms[node - first]);
}

/* The first member has the lengths by now. */
static void pass_short(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct rooted *self = argument;
    const struct mep_group *members = &self->topology->members;
    struct mep_span *blocks = NULL, room = {0};
    (void)turn;
    if (!members->self) {
        blocks = mep_schedule_take(schedule, members->count * sizeof *blocks);
        for (unsigned member = 0; member < members->count; member++)
            blocks[member].bytes = self->lengths[member];
        room = mep_schedule_lay_out(schedule, blocks, members->count);
    }
    struct mep_span own = if_short(self, self->own);
    if (self->gathers)
        move_on_node(schedule, self, 0, own, (struct mep_blocks){.spans = blocks}, true);
    mep_schedule_block(schedule, self->up, self->root, room);
    if (!own.bytes)
        mep_schedule_block(schedule, self->up, self->root, self->own);
    mep_schedule_wait(schedule, 0);
    if (!self->gathers)
        move_on_node(schedule, self, 0, own, (struct mep_blocks){.spans = blocks}, true);
}

static void through_leader(struct mep_schedule *schedule, struct rooted *self)
{
    const struct mep_topology *topology = self->topology;
    size_t *lengths = mep_schedule_take(schedule, topology->members.count * sizeof *lengths);
    lengths[0] = if_short(self, self->own).bytes;
    self->lengths = lengths;
    struct mep_span length = mep_bytes_at(lengths, 0, sizeof *lengths);
    struct mep_move gather = {MEP_EVERYONE, 0, .in_place = true, .out.unit = length,
                              .in = {length, sizeof *lengths, NULL}};
    mep_schedule_node_move(schedule, topology, &gather, MEP_SHM);
    mep_schedule_defer(schedule, 1, pass_short, self);
}

static void without_leader(struct mep_schedule *schedule, const struct rooted *self)
{
    const struct mep_topology *topology = self->topology;
    /* Groups keep in step with those that have a leader, whose messages follow one call or both. */
    bool skips = mep_topology_is_of_groups(topology);
    if (skips)
        mep_schedule_skip(schedule);
    if (skips && self->gathers)
        mep_schedule_skip(schedule);
    if (topology->rank == self->root) {
        mep_schedule_repeat(schedule, mep_part_count(topology->map->node_count, NODES_AT_A_TIME),
                            serve_nodes, self);
    } else {
        mep_schedule_block(schedule, self->up, self->root, self->own);
        mep_schedule_wait(schedule, 0);
    }
    if (skips && !self->gathers)
        mep_schedule_skip(schedule);
}

void mep_schedule_rooted(struct mep_schedule *schedule, const struct mep_topology *topology,
                         const struct mep_move *move)
{
    bool gathers = move->to != MEP_EVERYONE, of_groups = mep_topology_is_of_groups(topology);
    unsigned root = gathers ? move->to : move->from;
    struct rooted self = {.topology = topology,
                          .gathers = gathers,
                          .root = root,
                          .root_node = mep_node_map_node(topology->map, root),
                          .own = gathers ? move->out.unit : move->in.unit,
                          .all = gathers ? move->in : move->out,
                          .up = gathers ? MEP_STEP_SEND : MEP_STEP_RECEIVE,
                          .down = gathers ? MEP_STEP_RECEIVE : MEP_STEP_SEND,
                          .copy = gathers ? MEP_STEP_UNPACK : MEP_STEP_PACK,
                          .short_bytes = of_groups ? MEP_LEAST_PIECE_BYTES - 1 : SHORT_BYTES};
    mep_schedule_own_block(schedule, move, topology->rank);
    /* Between groups, a tree would take a block over some borders twice. */
    if (!move->varies && !of_groups)
        by_tree(schedule, &self);
    else if (has_leader(&self, topology->node))
        through_leader(schedule, MEP_KEEP(schedule, &self));
    else
        without_leader(schedule, MEP_KEEP(schedule, &self));
}
