#include "rma/outbox.h"

#include "memory/gpu/copy.h"
#include "p2p/damage.h"
#include "p2p/typemap.h"
#include "rma/batch.h"
#include "rma/remote.h"
#include <errno.h>
#include <stdlib.h>

/* Past these, a target that has any operation under way gets no more. */
enum { MOST_TARGET_OPS = 1024, MOST_WINDOW_OPS = 8192 };

static struct mep_rma_op *first_op(const struct mep_list *ops)
{
    return MEP_CONTAINER(ops->next, struct mep_rma_op, link);
}

static struct mep_rma_op *first_queued(const struct mep_outbox *outbox)
{
    return MEP_CONTAINER(outbox->queue.next, struct mep_rma_op, queued);
}

static void drop_first(struct mep_list *list)
{
    list->next = list->next->next;
    list->next->prev = list;
}

static void unlink_once(struct mep_list *link)
{
    if (link->next)
        mep_list_remove(link);
    link->next = NULL;
}

static bool has_reached(uint32_t mark, uint32_t goal)
{
    return (int32_t)(mark - goal) >= 0;
}

/* Returns the serial of what is about to be added. */
static uint64_t note_work(struct mep_target *target)
{
    struct mep_window *window = target->window;
    if (!target->outbox.busy.next) {
        mep_list_append(&window->busy, &target->outbox.busy);
        mep_count_add(&window->busy_count, 1);
        atomic_store_explicit(&target->is_busy, true, memory_order_relaxed);
    }
    return target->outbox.last = ++window->serial;
}

static void settle(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    struct mep_window *window = target->window;
    if (has_reached(outbox->answered, outbox->flushed_mark))
        outbox->confirmed = outbox->flushed;
    if (!outbox->busy.next || outbox->op_count || outbox->batch_bytes || outbox->flags ||
        outbox->closing ||
        outbox->answered != (outbox->is_completing ? outbox->asked : outbox->sent))
        return;
    /* The target's MPI_Win_wait sees to what came before a completion. */
    outbox->is_completing = false;
    outbox->answered = outbox->asked = outbox->flushed_mark = outbox->sent;
    outbox->confirmed = outbox->flushed = outbox->last;
    mep_task_cancel(window->endpoint, &outbox->retry);
    unlink_once(&outbox->busy);
    /* Releases, paired with the acquires of a flush, for what has been fetched. */
    atomic_store_explicit(&target->is_busy, false, memory_order_release);
    atomic_store_explicit(&window->busy_count, mep_count_of(&window->busy_count) - 1,
                          memory_order_release);
}

static void hold_layouts(struct mep_rma_op *op)
{
    const struct mep_layout **layouts[] = {&op->access.layout, &op->access.operand.layout,
                                           &op->access.result.layout};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        op->layouts[i].typemap = NULL;
        if (!*layouts[i])
            continue;
        op->layouts[i] = **layouts[i];
        mep_typemap_hold(op->layouts[i].typemap);
        *layouts[i] = &op->layouts[i];
    }
}

static void release(struct mep_rma_op *op)
{
    for (size_t i = 0; i < sizeof op->layouts / sizeof *op->layouts; i++) {
        if (op->layouts[i].typemap)
            mep_layout_destroy(&op->layouts[i]);
    }
    op->is_released = true;
    if (op->notify.call)
        op->notify.call(op->notify.argument);
}

/* After any step of an operation's. */
static void review(struct mep_rma_op *op)
{
    struct mep_outbox *outbox = &op->target->outbox;
    struct mep_window *window = op->target->window;
    if (op->sent < op->access.bytes || op->is_awaiting ||
        (op->transfers && !mep_remote_copies(&op->access)))
        return;
    mep_list_remove(&op->link);
    if (!op->is_released)
        release(op);
    if (op->transfers) {
        mep_list_append(&outbox->landing, &op->link);
        return;
    }
    outbox->op_count--;
    window->op_count--;
    free(window->spare_op);
    window->spare_op = op;
}

/* Only its target can check a dynamic window, and it must refuse a write before its first piece. */
static int check_first(struct mep_rma_op *op)
{
    struct mep_rma_access check = op->access;
    check.action = MEP_CHECK;
    check.fetches = false;
    check.changed_bytes = 0;
    int error = 0;
    while (!error && op->checked < check.bytes)
        error = mep_batch_add(op->target, &check, &op->checked);
    return error;
}

static int send_pieces(struct mep_rma_op *op)
{
    int error = op->checked < op->access.bytes ? check_first(op) : 0;
    if (op->access.fetches && !op->is_awaiting) {
        op->is_awaiting = true;
        mep_list_append(&op->target->outbox.awaiting, &op->awaiting);
    }
    while (!error && op->sent < op->access.bytes)
        error = mep_batch_add(op->target, &op->access, &op->sent);
    return error;
}

/* The NIC needs the lock beforehand. */
static int await_grant(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    if (outbox->asked != outbox->answered)
        return -EBUSY;
    outbox->flags |= MEP_RMA_ASK;
    return mep_batch_send(target) ?: -EBUSY;
}

static int send_op(struct mep_rma_op *op)
{
    if (op->way == MEP_BY_EITHER) {
        op->way = mep_remote_choose(op->target, &op->access);
        if (op->way == MEP_BY_EITHER)
            return op->target->outbox.lock_state ? await_grant(op->target) : -EAGAIN;
    }
    return op->way == MEP_BY_NIC ? mep_remote_post(op) : send_pieces(op);
}

/* Asks for the answer that a flush waits for, once all before it has left the queue. */
static int ask(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    uint64_t serial =
        mep_list_empty(&outbox->queue) ? outbox->last : first_queued(outbox)->serial - 1;
    if (outbox->wanted <= outbox->flushed || outbox->wanted > serial || outbox->closing)
        return 0;
    if (outbox->batch_bytes || outbox->flags || outbox->asked != outbox->sent) {
        outbox->flags |= MEP_RMA_ASK;
        int error = mep_batch_send(target);
        if (error)
            return error;
    }
    outbox->flushed = serial;
    outbox->flushed_mark = outbox->sent;
    return 0;
}

/* A fetch leaves at once for its answer to come meanwhile, unless it has a lock to take along,
 * whose unlock may be next, or others are under way. */
static bool is_worth_sending(const struct mep_target *target)
{
    const struct mep_outbox *outbox = &target->outbox;
    return outbox->flags || (outbox->batch_result_bytes && outbox->asked == outbox->answered &&
                             !mep_batch_is_delivered(target) &&
                             (outbox->lock_state != MEP_LOCK_DUE || outbox->lock == MEP_LOCK_ALL));
}

static int send_due(struct mep_target *target, bool hurries)
{
    struct mep_outbox *outbox = &target->outbox;
    int error = ask(target);
    while (!error && !mep_list_empty(&outbox->queue)) {
        struct mep_rma_op *op = first_queued(outbox);
        if (!(error = send_op(op))) {
            drop_first(&outbox->queue);
            review(op);
        }
    }
    if (error)
        return error;
    if (outbox->closing && !outbox->transfers) {
        outbox->flags |= outbox->closing;
        outbox->closing = 0;
    }
    error = ask(target);
    if (!error && (is_worth_sending(target) || (hurries && outbox->batch_bytes)))
        error = mep_batch_send(target);
    return error;
}

/* Returns whether anything has left. */
static bool advance(struct mep_target *target, bool hurries)
{
    struct mep_outbox *outbox = &target->outbox;
    uint32_t sent = outbox->sent;
    size_t batch_bytes = outbox->batch_bytes;
    unsigned transfers = outbox->transfers;
    int error = send_due(target, hurries);
    bool awaits = !error && (outbox->is_lazy ? outbox->batch_result_bytes : outbox->batch_bytes);
    if (error == -EAGAIN || awaits)
        mep_task_post(target->window->endpoint, &outbox->retry);
    else
        mep_task_cancel(target->window->endpoint, &outbox->retry);
    bool has_moved = outbox->sent != sent || outbox->transfers != transfers ||
                     outbox->batch_bytes != batch_bytes;
    settle(target);
    return has_moved;
}

static int retry(struct mep_task *task)
{
    return advance(MEP_CONTAINER(task, struct mep_target, outbox.retry), true);
}

void mep_outbox_init(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    outbox->retry.run = retry;
    mep_list_init(&outbox->ops);
    mep_list_init(&outbox->landing);
    mep_list_init(&outbox->queue);
    mep_list_init(&outbox->awaiting);
}

void mep_outbox_destroy(struct mep_target *target)
{
    MEP_ASSERT(!target->outbox.op_count);
    mep_task_cancel(target->window->endpoint, &target->outbox.retry);
    mep_batch_drop(target);
}

bool mep_outbox_has_room(const struct mep_target *target)
{
    unsigned count = target->outbox.op_count;
    return !count || (count < MOST_TARGET_OPS && target->window->op_count < MOST_WINDOW_OPS);
}

void mep_outbox_add(struct mep_target *target, const struct mep_rma_access *access, size_t done,
                    bool is_lazy, struct mep_notify notify)
{
    struct mep_window *window = target->window;
    struct mep_outbox *outbox = &target->outbox;
    MEP_ASSERT(mep_lock_is_held(&window->endpoint->lock) && done < access->bytes);
    struct mep_rma_op *op = window->spare_op ?: mep_alloc(sizeof *op);
    bool needs_check = window->is_dynamic && access->changed_bytes &&
                       (access->layout || access->bytes > access->element_bytes);
    window->spare_op = NULL;
    op->target = target;
    op->serial = note_work(target);
    op->checked = needs_check ? done : access->bytes;
    op->sent = op->received = done;
    op->way = MEP_BY_EITHER;
    op->is_awaiting = op->is_released = false;
    op->transfers = 0;
    op->notify = notify;
    op->access = *access;
    hold_layouts(op);
    bool is_next = mep_list_empty(&outbox->queue);
    mep_list_append(&outbox->ops, &op->link);
    mep_list_append(&outbox->queue, &op->queued);
    outbox->op_count++;
    window->op_count++;
    outbox->is_lazy = is_lazy;
    if (is_next)
        advance(target, notify.call && access->fetches);
}

void mep_outbox_lock(struct mep_target *target, enum mep_lock_kind kind)
{
    struct mep_outbox *outbox = &target->outbox;
    outbox->lock = kind;
    outbox->lock_state = MEP_LOCK_DUE;
    outbox->is_lazy = false;
    mep_list_append(&target->window->locked, &outbox->locked);
}

void mep_outbox_close(struct mep_target *target, unsigned flags)
{
    note_work(target);
    target->outbox.closing = flags;
    target->outbox.is_completing = flags & MEP_RMA_COMPLETE;
    advance(target, true);
}

void mep_outbox_unlock(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    unlink_once(&outbox->locked);
    if (outbox->lock_state == MEP_LOCK_DUE && !outbox->busy.next)
        outbox->lock_state = MEP_LOCK_NEEDLESS;
    else
        mep_outbox_close(target, MEP_RMA_UNLOCK | MEP_RMA_ASK);
}

void mep_outbox_flush(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    if (outbox->lock_state == MEP_LOCK_DUE && !outbox->busy.next) {
        note_work(target);
        outbox->flags |= MEP_RMA_ASK;
    }
    outbox->wanted = outbox->last;
    advance(target, true);
}

void mep_outbox_hurry(struct mep_target *target)
{
    if (target->outbox.batch_result_bytes)
        advance(target, true);
}

static bool is_past(const struct mep_list *ops, uint64_t serial)
{
    return mep_list_empty(ops) || first_op(ops)->serial > serial;
}

bool mep_outbox_is_released(const struct mep_target *target, uint64_t serial)
{
    return is_past(&target->outbox.ops, serial);
}

bool mep_outbox_is_flushed(const struct mep_target *target, uint64_t serial)
{
    const struct mep_outbox *outbox = &target->outbox;
    return outbox->confirmed >= mep_min(serial, outbox->wanted) && is_past(&outbox->ops, serial) &&
           is_past(&outbox->landing, serial);
}

void mep_outbox_take_results(struct mep_target *target, const char *results, size_t bytes)
{
    struct mep_list *awaiting = &target->outbox.awaiting;
    while (bytes) {
        struct mep_rma_op *op = MEP_CONTAINER(awaiting->next, struct mep_rma_op, awaiting);
        mep_require(mep_target_conn(target), !mep_list_empty(awaiting) && op->received < op->sent,
                    "it answers what was not asked");
        size_t part = mep_min(bytes, op->sent - op->received);
        mep_gpu_write(&op->access.result, op->received, results, part);
        op->received += part;
        results += part;
        bytes -= part;
        if (op->received == op->access.bytes) {
            drop_first(awaiting);
            op->is_awaiting = false;
            review(op);
        }
    }
}

void mep_outbox_answered(struct mep_target *target, uint32_t mark, const void *results,
                         size_t bytes)
{
    struct mep_outbox *outbox = &target->outbox;
    mep_require(mep_target_conn(target),
                mark != outbox->answered &&
                    mark - outbox->answered <= outbox->asked - outbox->answered,
                "it answers what was not asked");
    mep_outbox_take_results(target, results, bytes);
    outbox->answered = mark;
    if (outbox->lock_state == MEP_LOCK_SENT)
        outbox->lock_state = MEP_LOCK_NEEDLESS;
    settle(target);
    if (outbox->busy.next)
        advance(target, false);
}

void mep_outbox_transfer_ended(struct mep_rma_op *op)
{
    struct mep_target *target = op->target;
    op->transfers--;
    target->outbox.transfers--;
    review(op);
    advance(target, false);
}
