/* The members tell each other where their boards are, and then whether they could map all. Other
 * nodes need not know: with or without boards, a call sends them the same. */
#include "coll/node/open.h"

#include "coll/algorithms/algorithms.h"

enum {
    /* Opening takes as long as a few calls without boards, which a short-lived communicator would
     * not win back. */
    CALLS_TO_OPEN = 4,
    CALLS_TO_RETRY = 1024,
};

struct opening {
    struct mep_boards *boards;
    struct mep_node *node;
    struct mep_board_address *addresses; /* by member, as is the next */
    bool *successes;
};

static void tell_all(struct mep_schedule *schedule, const struct mep_group *members, void *items,
                     size_t item_bytes)
{
    size_t *offsets = mep_schedule_take(schedule, (members->count + 1) * sizeof *offsets);
    for (unsigned member = 0; member <= members->count; member++)
        offsets[member] = member * item_bytes;
    mep_schedule_allgather_packed(schedule, members, items, offsets);
}

static bool map_all(const struct opening *opening, unsigned count)
{
    for (unsigned member = 0; member < count; member++) {
        if (!opening->addresses[member].region)
            return false;
    }
    struct mep_board **boards = opening->node->subgroups[0].boards =
        mep_alloc_lines(count * sizeof(struct mep_board *));
    for (unsigned member = 0; member < count; member++) {
        if (!(boards[member] =
                  mep_board_pool_map(opening->boards->pool, &opening->addresses[member])))
            return false;
    }
    return true;
}

static void add_subgroup(struct mep_node *node, const struct mep_group *group)
{
    struct mep_subgroup *subgroup = &node->subgroups[group->subgroup];
    if (!group->count)
        return;
    subgroup->group = group;
    subgroup->seen = mep_alloc_lines(group->count * sizeof *subgroup->seen);
    /* Phase 0 is that of the posts that were never put up. */
    subgroup->settled = 1;
    if (!group->subgroup)
        return;
    subgroup->boards = mep_alloc_lines(group->count * sizeof(struct mep_board *));
    for (unsigned i = 0; i < group->count; i++)
        subgroup->boards[i] = node->subgroups[0].boards[mep_group_place(group, i)];
}

static void start(const struct opening *opening)
{
    const struct mep_topology *topology = opening->boards->topology;
    struct mep_node *node = opening->boards->node = opening->node;
    unsigned count = topology->members.count;
    node->hierarchy = topology->hierarchy;
    add_subgroup(node, &topology->members);
    for (unsigned i = 0; node->hierarchy && i < node->hierarchy->level_count; i++)
        add_subgroup(node, &topology->levels[i].group);
    for (unsigned place = 0; place < MEP_POSTS; place++)
        node->posted[place].subgroup = &node->subgroups[0];
    node->terms = mep_alloc_lines(count * sizeof *node->terms);
    node->lengths = mep_alloc_lines(count * sizeof *node->lengths);
    node->in_segment = mep_alloc_lines(count * sizeof *node->in_segment);
    for (unsigned member = 0; member < count; member++) {
        const struct mep_board_address *address = &opening->addresses[member];
        node->in_segment[member] = address->member;
        node->call_phase = address->phase > node->call_phase ? address->phase : node->call_phase;
    }
    mep_node_end_call(node);
}

static void after_addresses(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct opening *opening = argument;
    const struct mep_group *members = &opening->boards->topology->members;
    if (!turn) {
        opening->successes[members->self] = opening->node && map_all(opening, members->count);
        tell_all(schedule, members, opening->successes, sizeof *opening->successes);
    } else if (!memchr(opening->successes, false, members->count)) {
        start(opening);
    } else if (opening->node) {
        mep_board_pool_give_back(opening->boards->pool, opening->node);
    }
}

static void open_boards(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    struct mep_boards *boards = (struct mep_boards *)argument;
    const struct mep_group *members = &boards->topology->members;
    struct opening opening = {
        boards, NULL, mep_schedule_take(schedule, members->count * sizeof *opening.addresses),
        mep_schedule_take(schedule, members->count * sizeof(bool))};
    (void)turn;
    opening.node =
        mep_board_pool_take(boards->pool, boards->most, &opening.addresses[members->self]);
    tell_all(schedule, members, opening.addresses, sizeof *opening.addresses);
    mep_schedule_loop(schedule,
                      (struct mep_loop){after_addresses, MEP_KEEP(schedule, &opening), 2});
}

bool mep_boards_consider(struct mep_boards *boards, struct mep_schedule *schedule, bool urgent)
{
    if (urgent && boards->calls < CALLS_TO_OPEN)
        boards->calls = CALLS_TO_OPEN;
    if (boards->calls++ % CALLS_TO_RETRY != CALLS_TO_OPEN || !boards->pool ||
        boards->topology->members.count > MEP_MAX_BOARDS)
        return false;
    mep_schedule_interrupt(schedule, (struct mep_loop){open_boards, boards, 1});
    return true;
}

void mep_boards_close(struct mep_boards *boards)
{
    if (boards->node)
        mep_board_pool_give_back(boards->pool, boards->node);
    boards->node = NULL;
}
