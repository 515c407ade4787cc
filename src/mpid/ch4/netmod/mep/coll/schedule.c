#include "coll/schedule.h"

#include <stdlib.h>

/* It lies in the workspace, below all that its turns take. */
struct mep_open_loop {
    struct mep_loop loop;
    size_t turn;
    unsigned first, resumed; /* the steps with which a turn begins, and that follow the last */
    struct mep_workspace_mark before, within;
    struct mep_open_loop *outer;
};

void mep_schedule_clear(struct mep_schedule *schedule)
{
    schedule->count = schedule->next = 0;
    schedule->loop = NULL;
    schedule->mirror = NULL;
    mep_workspace_clear(&schedule->workspace);
}

void mep_schedule_destroy(struct mep_schedule *schedule)
{
    free(schedule->steps);
    mep_workspace_destroy(&schedule->workspace);
    *schedule = (struct mep_schedule){0};
}

size_t mep_schedule_bytes(const struct mep_schedule *schedule)
{
    return schedule->room * sizeof *schedule->steps + schedule->workspace.bytes;
}

void mep_schedule_grow(struct mep_schedule *schedule)
{
    schedule->room = schedule->room ? 2 * schedule->room : 8;
    struct mep_step *steps = mep_alloc_lines(schedule->room * sizeof *steps);
    if (schedule->count)
        memcpy(steps, schedule->steps, schedule->count * sizeof *steps);
    free(schedule->steps);
    schedule->steps = steps;
}

void mep_schedule_interrupt(struct mep_schedule *schedule, struct mep_loop loop)
{
    struct mep_workspace_mark before = schedule->workspace.mark;
    struct mep_open_loop *open = mep_schedule_take(schedule, sizeof *open);
    *open = (struct mep_open_loop){.loop = loop,
                                   .first = schedule->count,
                                   .resumed = schedule->next,
                                   .before = before,
                                   .within = schedule->workspace.mark,
                                   .outer = schedule->loop};
    schedule->loop = open;
    schedule->next = schedule->count;
}

static void end_turn(struct mep_schedule *schedule)
{
    struct mep_open_loop *open = schedule->loop;
    schedule->count = schedule->next = open->first;
    if (open->turn < open->loop.turns) {
        schedule->workspace.mark = open->within;
        open->loop.add_turn(schedule, open->loop.argument, open->turn++);
    } else {
        schedule->workspace.mark = open->before;
        schedule->next = open->resumed;
        schedule->loop = open->outer;
    }
}

const struct mep_step *mep_schedule_unfold(struct mep_schedule *schedule)
{
    for (;;) {
        if (schedule->next == schedule->count && !schedule->loop)
            return NULL;
        if (schedule->next == schedule->count)
            end_turn(schedule);
        else if (schedule->steps[schedule->next].kind == MEP_STEP_LOOP)
            mep_schedule_interrupt(schedule, schedule->steps[schedule->next++].loop);
        else
            return &schedule->steps[schedule->next];
    }
}

struct mep_span mep_step_output(const struct mep_step *step)
{
    struct mep_span block = step->pack.block;
    switch (step->kind) {
    case MEP_STEP_COPY:
        block = step->copy.to;
        block.bytes = mep_min(block.bytes, step->copy.from.bytes);
        return block;
    case MEP_STEP_PACK:
        return step->pack.packed;
    case MEP_STEP_UNPACK:
        return block.layout ? block
                            : mep_bytes_at(block.start, step->pack.offset, step->pack.packed.bytes);
    default:
        return mep_bytes_at(step->reduce.out, 0, step->reduce.bytes);
    }
}

bool mep_step_load(const struct mep_step *step, struct mep_mirror *mirror, bool waits)
{
    bool is_there = true;
    switch (step->kind) {
    case MEP_STEP_SEND:
    case MEP_STEP_RECEIVE:
        return mep_mirror_load(mirror, step->message.data, waits);
    case MEP_STEP_COPY:
        is_there = mep_mirror_load(mirror, step->copy.from, waits);
        break;
    case MEP_STEP_PACK:
        is_there = mep_mirror_load(mirror, step->pack.block, waits);
        break;
    case MEP_STEP_UNPACK:
        is_there = mep_mirror_load(mirror, step->pack.packed, waits);
        break;
    case MEP_STEP_REDUCE:
        for (unsigned i = 0; i < step->reduce.count; i++)
            is_there &= mep_mirror_load(
                mirror, mep_bytes_at(step->reduce.terms[i], 0, step->reduce.bytes), waits);
        break;
    default:
        return true;
    }
    /* A load that landed later would undo the write. */
    return mep_mirror_load(mirror, mep_step_output(step), waits) && is_there;
}

int mep_step_run(const struct mep_step *step)
{
    if (step->kind == MEP_STEP_COPY)
        return mep_block_copy(step->copy.to, step->copy.from);
    if (step->kind == MEP_STEP_PACK)
        mep_block_read(step->pack.block, step->pack.offset, step->pack.packed.start,
                       step->pack.packed.bytes);
    else if (step->kind == MEP_STEP_UNPACK)
        mep_block_write(step->pack.block, step->pack.offset, step->pack.packed.start,
                        step->pack.packed.bytes);
    else
        mep_reduce_terms(step->reduce.operation, step->reduce.terms, step->reduce.count,
                         step->reduce.bytes, step->reduce.out, step->reduce.own,
                         step->reduce.scratch);
    return 0;
}

static size_t node_call_bytes(const struct mep_node_call *call)
{
    if (!call->move)
        return call->reduction ? call->reduction->bytes : 0;
    return mep_move_longest(call->move, call->group->count);
}

size_t mep_step_bytes(const struct mep_step *step)
{
    switch (step->kind) {
    case MEP_STEP_NODE:
        return node_call_bytes(&step->node);
    case MEP_STEP_COPY:
        return step->copy.from.bytes;
    case MEP_STEP_REDUCE:
        return step->reduce.bytes;
    default:
        return step->pack.packed.bytes;
    }
}

static void settle(struct mep_schedule *schedule, const void *result, size_t turn)
{
    (void)turn;
    mep_mirror_wrote(schedule->mirror, *(const struct mep_span *)result, true);
}

void mep_schedule_settle(struct mep_schedule *schedule, struct mep_span result)
{
    if (MEP_UNLIKELY(schedule->mirror))
        mep_schedule_loop(schedule, (struct mep_loop){settle, MEP_KEEP(schedule, &result), 1});
}

void mep_schedule_copy(struct mep_schedule *schedule, struct mep_span to, struct mep_span from)
{
    if (!from.bytes || (to.start == from.start && to.layout == from.layout))
        return;
    struct mep_step *step = mep_schedule_add(schedule, MEP_STEP_COPY, 0);
    step->copy.to = to;
    step->copy.from = from;
}

void mep_schedule_pack(struct mep_schedule *schedule, enum mep_step_kind kind,
                       struct mep_span block, size_t offset, struct mep_span packed)
{
    if (!packed.bytes)
        return;
    struct mep_step *step = mep_schedule_add(schedule, kind, 0);
    step->pack.block = block;
    step->pack.packed = packed;
    step->pack.offset = offset;
}

void mep_schedule_combine(struct mep_schedule *schedule, const struct mep_operation *operation,
                          char *out, const char *left, const char *right, size_t bytes)
{
    if (!bytes)
        return;
    const char **terms = mep_schedule_take(schedule, 2 * sizeof *terms);
    terms[0] = left;
    terms[1] = right;
    struct mep_step *step = mep_schedule_add(schedule, MEP_STEP_REDUCE, 0);
    step->reduce.operation = operation;
    step->reduce.terms = terms;
    step->reduce.count = 2;
    step->reduce.bytes = bytes;
    step->reduce.out = out;
    step->reduce.own = left;
    step->reduce.scratch = (char *)right;
}
