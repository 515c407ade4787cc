/* Collectives within a node: one call on the boards or, to reduce on a wide node, one for each
 * level of its hierarchy.
 *
 * On the way up, each group reduces what its members have, and some of them become the owners of a
 * part each. Those go on to the next level. On the way down the groups gather the results. The
 * terms are grouped by the levels alone, however many the owners are. */
#include "coll/algorithms/algorithms.h"

enum {
    /* From here on, the copies that splitting saves take longer than its second round. */
    SPLIT_BYTES = MEP_LEAST_PIECE_BYTES,
    /* Up to here, a short reduction is faster in one round than in levels. */
    FLAT_MEMBERS = 16,
    /* It stays in the caches on its way, and still gives 256 members a part of SPLIT_BYTES. */
    BLOCK_BYTES = 1 << 20,
};

static void add_call(struct mep_schedule *schedule, struct mep_node_call call)
{
    mep_schedule_add(schedule, MEP_STEP_NODE, 0)->node = call;
}

void mep_schedule_skip(struct mep_schedule *schedule)
{
    add_call(schedule, (struct mep_node_call){0});
}

void mep_schedule_group_move(struct mep_schedule *schedule, const struct mep_group *group,
                             const struct mep_move *move, enum mep_algorithm algorithm)
{
    if (group->count == 1) {
        mep_schedule_own_block(schedule, move, 0);
        mep_schedule_skip(schedule);
    } else {
        add_call(schedule,
                 (struct mep_node_call){MEP_KEEP(schedule, move), NULL, group, algorithm});
    }
}

static void reduce_alone(struct mep_schedule *schedule, const struct mep_reduction *reduction)
{
    mep_schedule_copy(schedule, mep_bytes_at(reduction->out, 0, reduction->bytes),
                      mep_bytes_at(reduction->in, 0, reduction->bytes));
}

static void add_reduction(struct mep_schedule *schedule, const struct mep_group *group,
                          const struct mep_reduction *reduction, enum mep_algorithm algorithm)
{
    if (group->count == 1) {
        reduce_alone(schedule, reduction);
        mep_schedule_skip(schedule);
    } else {
        add_call(schedule,
                 (struct mep_node_call){NULL, MEP_KEEP(schedule, reduction), group, algorithm});
    }
}

void mep_schedule_node_move(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_move *move, enum mep_algorithm algorithm)
{
    bool is_broadcast = mep_move_is_broadcast(move);
    if (algorithm == MEP_BY_DEFAULT)
        algorithm = is_broadcast ? MEP_SHM_TREE : move->varies ? MEP_ADAPTIVE : MEP_SHM;
    if (topology->members.count == 1 && !mep_topology_is_of_groups(topology))
        mep_schedule_own_block(schedule, move, 0);
    else
        mep_schedule_group_move(schedule, &topology->members, move, algorithm);
}

void mep_schedule_node_broadcast(struct mep_schedule *schedule, const struct mep_topology *topology,
                                 struct mep_span data, unsigned root)
{
    struct mep_move move = mep_broadcast_of(data, (int)root);
    mep_schedule_node_move(schedule, topology, &move, MEP_BY_DEFAULT);
}

static enum mep_algorithm flat_or_split(size_t bytes, unsigned members)
{
    return members > 2 && bytes >= SPLIT_BYTES ? MEP_SHM_SPLIT : MEP_SHM;
}

struct by_levels {
    const struct mep_topology *topology;
    struct mep_reduction reduction;
    size_t block_bytes;
    enum mep_algorithm algorithm;
    unsigned root[MEP_MAX_LEVELS]; /* its coordinates, if there is one */
};

/* For one group. The cores of level 0 share a cache, so streaming stores would not help them. */
static enum mep_algorithm algorithm_at(const struct by_levels *self, unsigned level, size_t bytes)
{
    bool adapts = self->algorithm == MEP_ADAPTIVE && level && bytes >= SPLIT_BYTES;
    return adapts ? MEP_ADAPTIVE : MEP_SHM;
}

/* Leaves in `reduction` what this member takes to the next level. Returns false if nothing. */
static bool go_up(struct mep_schedule *schedule, const struct mep_group *group, unsigned owners,
                  struct mep_reduction *reduction, enum mep_algorithm algorithm)
{
    mep_reduction_divide(reduction, owners);
    struct mep_span part = mep_reduction_part(reduction, reduction->out, group->self);
    struct mep_reduction step = *reduction;
    step.to = owners > 1 ? MEP_OWNERS : 0;
    step.out = part.start;
    add_reduction(schedule, group, &step, algorithm);
    reduction->in = reduction->out = part.start;
    reduction->bytes = part.bytes;
    return group->self < owners;
}

/* `reduction` is what the member had on its way up. */
static void go_down(struct mep_schedule *schedule, const struct mep_group *group,
                    struct mep_reduction reduction, unsigned owners, int to,
                    enum mep_algorithm algorithm)
{
    struct mep_move move = mep_broadcast_of(mep_bytes_at(reduction.out, 0, reduction.bytes), 0);
    if (owners > 1 || to != MEP_EVERYONE) {
        struct mep_span *parts = mep_schedule_take(schedule, group->count * sizeof *parts);
        mep_reduction_divide(&reduction, owners);
        for (unsigned member = 0; member < group->count; member++)
            parts[member] = mep_reduction_part(&reduction, reduction.out, member);
        move = (struct mep_move){MEP_EVERYONE, to, .in_place = true, .out.unit = parts[group->self],
                                 .in.spans = parts};
    }
    mep_schedule_group_move(schedule, group, &move, to == MEP_EVERYONE ? algorithm : MEP_SHM);
}

static void reduce_block(struct mep_schedule *schedule, const void *argument, size_t block)
{
    const struct by_levels *self = argument;
    const struct mep_topology *topology = self->topology;
    unsigned top = topology->hierarchy->level_count - 1, owners[MEP_MAX_LEVELS], reached = 0;
    struct mep_reduction at[MEP_MAX_LEVELS];
    at[0] = mep_reduction_slice(self->reduction, block * self->block_bytes, self->block_bytes);
    bool rooted = at[0].to != MEP_EVERYONE;
    if (rooted && at[0].to != (int)topology->members.self)
        at[0].out = mep_schedule_take(schedule, at[0].bytes);

    for (unsigned level = 0; level < top; level++) {
        if (reached < level) {
            mep_schedule_skip(schedule);
            continue;
        }
        size_t parts = self->algorithm != MEP_SHM_TREE ? at[level].bytes / SPLIT_BYTES : 0;
        owners[level] = mep_min(parts ? parts : 1, topology->hierarchy->levels[level].fewest);
        at[level + 1] = at[level];
        reached += go_up(schedule, &topology->levels[level].group, owners[level], &at[level + 1],
                         algorithm_at(self, level, at[level].bytes));
    }

    const struct mep_group *group = &topology->levels[top].group;
    if (reached == top) {
        at[top].to = rooted ? (int)self->root[top] : MEP_EVERYONE;
        bool splits =
            self->algorithm != MEP_SHM_TREE && at[top].bytes >= group->count * (size_t)SPLIT_BYTES;
        add_reduction(schedule, group, &at[top],
                      !splits                           ? MEP_SHM
                      : self->algorithm == MEP_ADAPTIVE ? MEP_ADAPTIVE
                                                        : MEP_SHM_SPLIT);
    } else {
        mep_schedule_skip(schedule);
    }

    /* The result goes down only through the groups that hold the root. */
    bool is_wanted = true;
    for (unsigned level = top; level-- > 0; group = &topology->levels[level].group) {
        is_wanted &= !rooted || group->self == self->root[level + 1];
        if (is_wanted && level <= reached)
            go_down(schedule, &topology->levels[level].group, at[level], owners[level],
                    rooted ? (int)self->root[level] : MEP_EVERYONE,
                    algorithm_at(self, level, at[level].bytes));
        else
            mep_schedule_skip(schedule);
    }
    mep_schedule_settle(schedule, mep_bytes_at(at[0].out, 0, at[0].bytes));
}

static void reduce_by_levels(struct mep_schedule *schedule, const struct mep_topology *topology,
                             const struct mep_reduction *reduction, enum mep_algorithm algorithm)
{
    struct by_levels *self = mep_schedule_take(schedule, sizeof *self);
    *self = (struct by_levels){topology,
                               *reduction,
                               mep_whole_elements(reduction->operation, BLOCK_BYTES),
                               algorithm,
                               {0}};
    if (reduction->to != MEP_EVERYONE)
        mep_hierarchy_locate(topology->hierarchy, reduction->to, self->root);
    mep_schedule_repeat(schedule, mep_part_count(reduction->bytes, self->block_bytes), reduce_block,
                        self);
}

void mep_schedule_node_reduce(struct mep_schedule *schedule, const struct mep_topology *topology,
                              const struct mep_reduction *reduction, enum mep_algorithm algorithm)
{
    const struct mep_group *members = &topology->members;
    if (algorithm == MEP_BY_DEFAULT)
        algorithm = reduction->bytes < SPLIT_BYTES && members->count > FLAT_MEMBERS
                        ? MEP_SHM_TREE
                        : flat_or_split(reduction->bytes, members->count);
    bool has_levels = topology->hierarchy && algorithm != MEP_SHM &&
                      (reduction->operation->commutes || topology->hierarchy->in_order);
    if (members->count == 1)
        reduce_alone(schedule, reduction);
    else if (!has_levels)
        add_reduction(schedule, members, reduction, algorithm);
    else if (reduction->to == MEP_OWNERS)
        mep_schedule_reduce_and_keep(schedule, topology, reduction, algorithm);
    else
        reduce_by_levels(schedule, topology, reduction, algorithm);
}
