/* A call within the node by messages: for a communicator's first calls, and whenever the boards are
 * lacking or do not suit. As on the boards, whoever reduces an element has all of its terms. */
#include "coll/algorithms/algorithms.h"

enum {
    /* For the terms that one member has at a time. */
    ROOM_BYTES = 1 << 20,
    /* Up to these, one member reduces for all, or each for itself. */
    UNDIVIDED_BYTES = 4096,
    REPEATING_MEMBERS = 4,
};

/* Along a binomial tree. */
static void broadcast(struct mep_schedule *schedule, const struct mep_group *group,
                      struct mep_span data, unsigned root)
{
    unsigned place = mep_ring_before(group->self, root, group->count), span = 1;
    while (span < group->count && !(place & span))
        span *= 2;
    if (place) {
        unsigned parent = mep_ring_before(group->self, span, group->count);
        mep_schedule_receive(schedule, 0, mep_group_rank(group, parent), data);
        mep_schedule_wait(schedule, 0);
    }
    while (span /= 2) {
        if (place + span < group->count)
            mep_schedule_send(
                schedule, 0, mep_group_rank(group, mep_ring_after(group->self, span, group->count)),
                data);
    }
    mep_schedule_wait(schedule, 0);
}

struct direct_reduction {
    const struct mep_group *group;
    struct mep_reduction reduction;
    size_t slice_bytes;
};

/* Finds the own terms of what a member reduces in this turn. Returns false if that is nothing. */
static bool find_slice(const struct direct_reduction *self, unsigned member, size_t turn,
                       struct mep_span *slice)
{
    const struct mep_reduction *reduction = &self->reduction;
    struct mep_span part = reduction->to == MEP_OWNERS
                               ? mep_reduction_part(reduction, reduction->in, member)
                               : mep_bytes_at(reduction->in, 0, reduction->bytes);
    size_t offset = turn * self->slice_bytes;
    *slice = mep_bytes_at(part.start, offset, mep_part_of(part.bytes, offset, self->slice_bytes));
    if (reduction->to == MEP_OWNERS)
        return slice->bytes != 0;
    return mep_reduction_terms(reduction, member, self->group->count) != 0;
}

static void reduce_slice(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct direct_reduction *self = argument;
    const struct mep_group *group = self->group;
    struct mep_span slice;
    for (unsigned distance = 1; distance < group->count; distance++) {
        unsigned member = mep_ring_after(group->self, distance, group->count);
        if (find_slice(self, member, turn, &slice) &&
            group->self < mep_reduction_terms(&self->reduction, member, group->count))
            mep_schedule_send(schedule, 0, mep_group_rank(group, member), slice);
    }
    if (!find_slice(self, group->self, turn, &slice)) {
        mep_schedule_wait(schedule, 0);
        return;
    }
    unsigned count = mep_reduction_terms(&self->reduction, group->self, group->count);
    const char **terms = mep_schedule_take(schedule, count * sizeof *terms);
    char *room = mep_schedule_take(schedule, group->count * slice.bytes);
    for (unsigned member = 0; member < count; member++) {
        struct mep_span term = mep_bytes_at(room, member * slice.bytes, slice.bytes);
        terms[member] = member == group->self ? slice.start : term.start;
        if (member != group->self)
            mep_schedule_receive(schedule, 0, mep_group_rank(group, member), term);
    }
    mep_schedule_wait(schedule, 0);
    struct mep_step *step = mep_schedule_add(schedule, MEP_STEP_REDUCE, 0);
    step->reduce.operation = self->reduction.operation;
    step->reduce.terms = terms;
    step->reduce.count = count;
    step->reduce.bytes = slice.bytes;
    step->reduce.out = mep_shifted(self->reduction.out, (ptrdiff_t)(turn * self->slice_bytes));
    step->reduce.own = slice.start;
    step->reduce.scratch = room + group->self * slice.bytes;
}

static void reduce_directly(struct mep_schedule *schedule, const struct mep_group *group,
                            const struct mep_reduction *reduction)
{
    size_t longest =
        reduction->to == MEP_OWNERS ? mep_reduction_longest(reduction) : reduction->bytes;
    struct direct_reduction self = {
        group, *reduction, mep_whole_elements(reduction->operation, ROOM_BYTES / group->count)};
    mep_schedule_repeat(schedule, mep_part_count(longest, self.slice_bytes), reduce_slice,
                        MEP_KEEP(schedule, &self));
}

static void reduce_and_spread(struct mep_schedule *schedule, const struct mep_group *group,
                              struct mep_reduction reduction)
{
    char *out = reduction.out;
    if (reduction.bytes <= UNDIVIDED_BYTES) {
        reduction.to = 0;
        reduce_directly(schedule, group, &reduction);
        broadcast(schedule, group, mep_bytes_at(out, 0, reduction.bytes), 0);
        return;
    }
    reduction.to = MEP_OWNERS;
    mep_reduction_divide(&reduction, group->count);
    size_t *offsets = mep_schedule_take(schedule, (group->count + 1) * sizeof *offsets);
    for (unsigned member = 0; member <= group->count; member++)
        offsets[member] = mep_reduction_bound(&reduction, member);
    reduction.out = mep_reduction_part(&reduction, out, group->self).start;
    reduce_directly(schedule, group, &reduction);
    mep_schedule_allgather_packed(schedule, group, out, offsets);
}

void mep_schedule_without_boards(struct mep_schedule *schedule, const struct mep_node_call *call)
{
    const struct mep_group *group = call->group;
    const struct mep_reduction *reduction = call->reduction;
    if (call->move && mep_move_is_broadcast(call->move))
        broadcast(schedule, group, call->move->in.unit, call->move->from);
    else if (call->move)
        mep_schedule_pairwise_move(schedule, group, call->move, 0);
    if (!reduction)
        return;
    bool repeats = group->count <= (reduction->bytes <= UNDIVIDED_BYTES ? REPEATING_MEMBERS : 2);
    if (reduction->to != MEP_EVERYONE || repeats)
        reduce_directly(schedule, group, reduction);
    else
        reduce_and_spread(schedule, group, *reduction);
}
