#include "p2p/migrate.h"

#include "engine/errand.h"
#include "p2p/receive.h"
#include "p2p/rendezvous.h"
#include <stdlib.h>

/* The lock of the connection's endpoint guards all but `holder`. */
struct mep_moved_rts {
    struct mep_list link;
    struct mep_conn *conn;
    uint64_t sender_op;
    /* Whose queue has the message, or had it last. It changes under that endpoint's lock. */
    _Atomic(struct mep_endpoint *) holder;
};

struct proxy {
    struct mep_op op;
    struct mep_op *original;
    struct mep_endpoint *origin, *place; /* of the original, and of `op` */
    struct mep_message *message;         /* that it is on its way to */
    struct mep_errand journey, cancellation;
};

struct withdrawal {
    struct mep_errand errand;
    struct mep_conn *conn;
    uint64_t sender_op;
};

static struct mep_endpoint *holder_of(const struct mep_moved_rts *moved)
{
    return atomic_load_explicit(&moved->holder, memory_order_relaxed);
}

static void forget_move(struct mep_message *message)
{
    mep_list_remove(&message->moved->link);
    free(message->moved);
    message->moved = NULL;
}

static void complete_original(struct mep_errand *errand)
{
    struct proxy *proxy = MEP_CONTAINER(errand, struct proxy, journey);
    struct mep_op *op = proxy->original;
    mep_task_cancel(proxy->origin, &proxy->cancellation.task);
    mep_receive_pair(op, proxy->op.entry.key, proxy->op.error_bits, proxy->op.total);
    op->state = proxy->op.state;
    free(proxy);
    op->done(op);
}

static void proxy_done(struct mep_op *op)
{
    struct proxy *proxy = MEP_CONTAINER(op, struct proxy, op);
    mep_errand_post(&proxy->journey, proxy->place, proxy->origin, complete_original);
}

static struct proxy *make_proxy(struct mep_op *op, struct mep_endpoint *origin,
                                struct mep_endpoint *place)
{
    struct proxy *proxy = mep_alloc(sizeof *proxy);
    *proxy = (struct proxy){
        .op = {.data = op->data, .bytes = op->bytes, .layout = op->layout, .done = proxy_done},
        .original = op,
        .origin = origin,
        .place = place};
    if (mep_op_device(op))
        mep_op_device(op)->follow(mep_op_device(op), &proxy->op);
    return proxy;
}

static void receive_at_source(struct mep_errand *errand)
{
    struct proxy *proxy = MEP_CONTAINER(errand, struct proxy, journey);
    forget_move(proxy->message);
    mep_receive_message_lazily(&proxy->op, proxy->message);
}

void mep_migrate_receive_at_source(struct mep_op *op, struct mep_message *message)
{
    struct proxy *proxy = make_proxy(op, holder_of(message->moved), message->conn->endpoint);
    proxy->message = message;
    mep_errand_post(&proxy->journey, proxy->origin, proxy->place, receive_at_source);
}

static void cancel_proxy(struct mep_errand *errand)
{
    struct proxy *proxy = MEP_CONTAINER(errand, struct proxy, cancellation);
    mep_receive_cancel(proxy->place, &proxy->op);
}

void mep_migrate_cancel(struct mep_op *op)
{
    struct proxy *proxy = MEP_CONTAINER(op->proxy, struct proxy, op);
    if (!mep_task_is_posted(&proxy->cancellation.task))
        mep_errand_post(&proxy->cancellation, proxy->origin, proxy->place, cancel_proxy);
    mep_errand_try(&proxy->cancellation);
}

static struct mep_moved_rts *find_moved(const struct mep_conn *conn, uint64_t sender_op)
{
    const struct mep_list *end = &conn->endpoint->moved_rts;
    for (struct mep_list *link = end->next; link != end; link = link->next) {
        struct mep_moved_rts *moved = MEP_CONTAINER(link, struct mep_moved_rts, link);
        if (moved->conn == conn && moved->sender_op == sender_op)
            return moved;
    }
    return NULL;
}

static void withdraw_moved(struct mep_errand *errand)
{
    struct withdrawal *withdrawal = MEP_CONTAINER(errand, struct withdrawal, errand);
    struct mep_conn *conn = withdrawal->conn;
    uint64_t sender_op = withdrawal->sender_op;
    struct mep_endpoint *holder = errand->to;
    free(withdrawal);
    const struct mep_moved_rts *moved = find_moved(conn, sender_op);
    if (!moved || holder_of(moved) != holder) {
        /* It has moved on, or come back. */
        mep_rendezvous_withdraw(conn, sender_op);
        return;
    }
    struct mep_message *message = mep_message_find_rts(holder, conn, sender_op);
    if (message && !message->rts.taker) {
        mep_message_claim(holder, message);
        forget_move(message);
        mep_rendezvous_give_back(message);
    }
}

void mep_migrate_withdraw(struct mep_conn *conn, uint64_t sender_op)
{
    const struct mep_moved_rts *moved = find_moved(conn, sender_op);
    if (!moved)
        return;
    struct withdrawal *withdrawal = mep_alloc(sizeof *withdrawal);
    *withdrawal = (struct withdrawal){.conn = conn, .sender_op = sender_op};
    mep_errand_post(&withdrawal->errand, conn->endpoint, holder_of(moved), withdraw_moved);
}

void mep_migrate_drop_all(struct mep_endpoint *endpoint)
{
    for (struct mep_list *link = endpoint->moved_rts.next, *next; link != &endpoint->moved_rts;
         link = next) {
        next = link->next;
        free(MEP_CONTAINER(link, struct mep_moved_rts, link));
    }
}

static struct mep_message *message_of(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_message, entry.link);
}

static bool is_selected(const struct mep_selection *selection, struct mep_key key)
{
    return key.context == selection->context && key.source == selection->source &&
           (!selection->has_tag || selection->has_tag(selection, key.tag));
}

/* Appends them to `taken`, oldest first, and returns how many. */
static size_t take(struct mep_queue *queue, const struct mep_selection *selection,
                   struct mep_list *taken)
{
    size_t count = 0;
    for (struct mep_list *link = queue->entries.next, *next; link != &queue->entries; link = next) {
        next = link->next;
        if (is_selected(selection, mep_entry_of(link)->key)) {
            mep_queue_remove(queue, mep_entry_of(link));
            mep_list_append(taken, link);
            count++;
        }
    }
    return count;
}

void mep_migrate_number(struct mep_endpoint *endpoint, const struct mep_selection *selection)
{
    const struct mep_list *end = &endpoint->unexpected.entries;
    uint64_t number = 0;
    for (struct mep_list *link = end->next; link != end; link = link->next) {
        if (is_selected(selection, mep_entry_of(link)->key))
            message_of(link)->stamp = ++number;
    }
}

static void hand_over(struct mep_message *message, struct mep_endpoint *from,
                      struct mep_endpoint *to)
{
    if (!message->stamp)
        message->stamp = UINT64_MAX;
    if (!message->moved && !message->rts.sender_op) {
        MEP_ASSERT(message->held == message->total);
        mep_message_move(message, mep_endpoint_conn(to, message->conn->peer));
        return;
    }
    if (!message->moved) {
        message->moved = mep_alloc(sizeof *message->moved);
        *message->moved =
            (struct mep_moved_rts){.conn = message->conn, .sender_op = message->rts.sender_op};
        mep_list_append(&from->moved_rts, &message->moved->link);
    }
    atomic_store_explicit(&message->moved->holder, to, memory_order_relaxed);
    if (message->conn->endpoint == to)
        forget_move(message);
}

struct ranked {
    uint64_t stamp;
    size_t place;
    struct mep_entry *entry;
};

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    if (first->stamp != second->stamp)
        return first->stamp < second->stamp ? -1 : 1;
    return first->place < second->place ? -1 : 1;
}

static void append_in_order(struct mep_queue *queue, struct mep_list *messages, size_t count)
{
    struct ranked *all = mep_alloc(count * sizeof *all);
    struct mep_list *link = messages->next;
    /* No stamp wraps around to the greatest. */
    for (size_t i = 0; i < count; i++, link = link->next)
        all[i] = (struct ranked){message_of(link)->stamp - 1, i, mep_entry_of(link)};
    qsort(all, count, sizeof *all, compare_ranked);
    for (size_t i = 0; i < count; i++)
        mep_queue_append(queue, all[i].entry);
    free(all);
}

static void move_messages(struct mep_endpoint *from, struct mep_endpoint *to,
                          const struct mep_selection *selection)
{
    struct mep_list messages;
    mep_list_init(&messages);
    size_t count = take(&from->unexpected, selection, &messages);
    if (!count)
        return;
    for (struct mep_list *link = messages.next; link != &messages; link = link->next)
        hand_over(message_of(link), from, to);
    count += take(&to->unexpected, selection, &messages);
    append_in_order(&to->unexpected, &messages, count);
}

void mep_migrate(struct mep_endpoint *from, struct mep_endpoint *to,
                 const struct mep_selection *selection)
{
    MEP_ASSERT(mep_lock_is_held(&from->lock) && mep_lock_is_held(&to->lock));
    move_messages(from, to, selection);

    struct mep_list receives;
    mep_list_init(&receives);
    take(&from->posted, selection, &receives);
    for (struct mep_list *link = receives.next; link != &receives; link = link->next) {
        struct mep_op *op = mep_op_of(link);
        bool is_cancelled = op->state != MEP_OP_POSTED && mep_receive_recall(op);
        op->state = MEP_OP_MOVED;
        op->proxy = &make_proxy(op, from, to)->op;
        mep_receive_lazily(to, op->proxy, op->entry.key);
        if (is_cancelled)
            mep_receive_cancel(to, op->proxy);
    }
}
