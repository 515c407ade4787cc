/* What one rank does in a collective, as a list of steps. No I/O happens here: algorithms/ adds the
 * steps, and request.c carries them out. One thread at a time may use it.
 *
 * Steps run in order. A send or receive only starts, and a later step waits for its slot. Messages
 * between two ranks match in order. A loop adds the steps of a turn when that turn comes, so a
 * schedule's memory does not grow with their number. */
#ifndef MEP_COLL_SCHEDULE_H
#define MEP_COLL_SCHEDULE_H

#include "coll/call.h"
#include "coll/group.h"
#include "coll/workspace.h"
#include "memory/gpu/mirror.h"

/* Pipelines take the slots from 1 on. Whatever runs within them takes slot 0, and waits for it. */
enum { MEP_PIPELINE_SLOTS = 8, MEP_SLOTS = 1 + MEP_PIPELINE_SLOTS };

struct mep_schedule;

/* Adds the steps of one turn. The memory that it takes lasts until they have run. */
typedef void mep_turn_fn(struct mep_schedule *schedule, const void *argument, size_t turn);

/* A collective within a node: one of `move` and `reduction`, or neither if this member has no part
 * in it. All members make the same number of these. */
struct mep_node_call {
    const struct mep_move *move;
    const struct mep_reduction *reduction;
    const struct mep_group *group;
    enum mep_algorithm algorithm;
};

enum mep_step_kind {
    MEP_STEP_SEND,
    MEP_STEP_RECEIVE,
    MEP_STEP_WAIT,
    MEP_STEP_NODE,
    MEP_STEP_LOOP,
    /* The rest are local. */
    MEP_STEP_COPY,
    MEP_STEP_PACK,
    MEP_STEP_UNPACK,
    MEP_STEP_REDUCE,
};

struct mep_step {
    enum mep_step_kind kind;
    unsigned slot;
    union {
        struct {
            struct mep_span data;
            unsigned rank;
            bool may_be_shorter;
        } message;
        struct mep_node_call node;
        struct mep_loop {
            mep_turn_fn *add_turn;
            const void *argument;
            size_t turns;
        } loop;
        struct {
            struct mep_span to, from;
        } copy;
        struct {
            struct mep_span block, packed;
            size_t offset; /* in the block */
        } pack;
        struct { /* see mep_reduce_terms */
            const struct mep_operation *operation;
            const char *const *terms;
            unsigned count;
            size_t bytes;
            char *out, *scratch;
            const char *own;
        } reduce;
    };
};

/* It starts zeroed. */
struct mep_schedule {
    /* The steps of the turns that are under way follow those that they interrupt. */
    struct mep_step *steps;
    unsigned count, room, next;
    struct mep_open_loop *loop; /* the innermost */
    struct mep_workspace workspace;
    /* If buffers are on their way from and to a device. It is set before any step is added. */
    struct mep_mirror *mirror;
    bool writes_once; /* what a step writes to those is final */
};

/* Forgets all steps, and keeps the memory. */
void mep_schedule_clear(struct mep_schedule *schedule);
void mep_schedule_destroy(struct mep_schedule *schedule);
size_t mep_schedule_bytes(const struct mep_schedule *schedule);

/* ---- For whoever carries it out ---- */

const struct mep_step *mep_schedule_unfold(struct mep_schedule *schedule);

/* The step that is due, which is no loop, or NULL at the end. */
MEP_INLINE const struct mep_step *mep_schedule_step(struct mep_schedule *schedule)
{
    if (schedule->next == schedule->count)
        return schedule->loop ? mep_schedule_unfold(schedule) : NULL;
    const struct mep_step *step = &schedule->steps[schedule->next];
    return step->kind == MEP_STEP_LOOP ? mep_schedule_unfold(schedule) : step;
}

MEP_INLINE void mep_schedule_pass(struct mep_schedule *schedule)
{
    schedule->next++;
}

/* Has one that has ended run again. */
MEP_INLINE void mep_schedule_rewind(struct mep_schedule *schedule)
{
    schedule->next = 0;
}

/* Has the loop run ahead of the step that is due. */
void mep_schedule_interrupt(struct mep_schedule *schedule, struct mep_loop loop);

/* With a mirror: returns whether the data of a step has been loaded. One within the node sees to
 * that itself. */
bool mep_step_load(const struct mep_step *step, struct mep_mirror *mirror, bool waits);
/* What a local step writes. */
struct mep_span mep_step_output(const struct mep_step *step);

/* Returns the result of a local step. */
int mep_step_run(const struct mep_step *step);
/* The length of a local step or one within the node, as a measure of its time. */
size_t mep_step_bytes(const struct mep_step *step);

/* ---- For algorithms ---- */

MEP_INLINE void *mep_schedule_take(struct mep_schedule *schedule, size_t bytes)
{
    return mep_workspace_take(&schedule->workspace, bytes);
}

/* A copy that steps may refer to. */
#define MEP_KEEP(schedule, pointer)                                                                \
    memcpy(mep_schedule_take(schedule, sizeof *(pointer)), pointer, sizeof *(pointer))

void mep_schedule_grow(struct mep_schedule *schedule);

MEP_INLINE struct mep_step *mep_schedule_add(struct mep_schedule *schedule, enum mep_step_kind kind,
                                             unsigned slot)
{
    if (MEP_UNLIKELY(schedule->count == schedule->room))
        mep_schedule_grow(schedule);
    struct mep_step *step = &schedule->steps[schedule->count++];
    step->kind = kind;
    step->slot = slot;
    return step;
}

MEP_INLINE void mep_schedule_message(struct mep_schedule *schedule, enum mep_step_kind kind,
                                     unsigned slot, unsigned rank, struct mep_span data,
                                     bool may_be_shorter)
{
    struct mep_step *step = mep_schedule_add(schedule, kind, slot);
    step->message.data = data;
    step->message.rank = rank;
    step->message.may_be_shorter = may_be_shorter;
}

MEP_INLINE void mep_schedule_send(struct mep_schedule *schedule, unsigned slot, unsigned rank,
                                  struct mep_span data)
{
    mep_schedule_message(schedule, MEP_STEP_SEND, slot, rank, data, false);
}

MEP_INLINE void mep_schedule_receive(struct mep_schedule *schedule, unsigned slot, unsigned rank,
                                     struct mep_span data)
{
    mep_schedule_message(schedule, MEP_STEP_RECEIVE, slot, rank, data, false);
}

MEP_INLINE void mep_schedule_wait(struct mep_schedule *schedule, unsigned slot)
{
    mep_schedule_add(schedule, MEP_STEP_WAIT, slot);
}

MEP_INLINE void mep_schedule_loop(struct mep_schedule *schedule, struct mep_loop loop)
{
    mep_schedule_add(schedule, MEP_STEP_LOOP, 0)->loop = loop;
}

/* The turns are added when the steps before have run, so they may use and change data. */
MEP_INLINE void mep_schedule_defer(struct mep_schedule *schedule, size_t turns,
                                   mep_turn_fn *add_turn, const void *argument)
{
    if (MEP_UNLIKELY(schedule->mirror))
        mep_mirror_stop_pipelining(schedule->mirror);
    mep_schedule_loop(schedule, (struct mep_loop){add_turn, argument, turns});
}

/* The same for turns that only add steps. A single one is added at once. */
MEP_INLINE void mep_schedule_repeat(struct mep_schedule *schedule, size_t turns,
                                    mep_turn_fn *add_turn, const void *argument)
{
    if (turns == 1)
        add_turn(schedule, argument, 0);
    else
        mep_schedule_loop(schedule, (struct mep_loop){add_turn, argument, turns});
}

/* A hint that the steps so far complete this part of a reduction, which may go to its device. */
void mep_schedule_settle(struct mep_schedule *schedule, struct mep_span result);

void mep_schedule_copy(struct mep_schedule *schedule, struct mep_span to, struct mep_span from);
/* `kind` is MEP_STEP_PACK or MEP_STEP_UNPACK, of as many bytes as `packed` has. */
void mep_schedule_pack(struct mep_schedule *schedule, enum mep_step_kind kind,
                       struct mep_span block, size_t offset, struct mep_span packed);
/* out = left op right. `out` is one of the two or overlaps neither. If it is the left, the right is
 * lost. */
void mep_schedule_combine(struct mep_schedule *schedule, const struct mep_operation *operation,
                          char *out, const char *left, const char *right, size_t bytes);

#endif
