#include "p2p/buffer.h"

#include "engine/background.h"
#include <stdlib.h>

enum {
    /* A receiver that takes nothing for this long is likely to be waiting for a later message. If
     * we refuse somebody too, it is likely to be sending. */
    PATIENCE_MS = 3000,
    MUTUAL_PATIENCE_MS = 100,
    LEAST_DATA_BYTES = 4,
};

struct copy {
    struct mep_op op;
    struct mep_list link;
    char data[];
};

static size_t data_bytes(const struct mep_op *op)
{
    return op->bytes > LEAST_DATA_BYTES ? op->bytes : LEAST_DATA_BYTES;
}

static bool has_lost_patience(struct mep_conn *conn)
{
    uint64_t now = mep_now_ns();
    if (!conn->stuck_ns)
        conn->stuck_ns = now;
    return (now - conn->stuck_ns) / 1000000 >=
           (conn->endpoint->refused_peers ? MUTUAL_PATIENCE_MS : PATIENCE_MS);
}

static bool has_room(struct mep_conn *conn, enum mep_need need)
{
    const struct mep_job *job = conn->endpoint->job;
    /* Nobody else could post the receive. */
    if (need == MEP_NEED_BLOCKING && conn->peer == job->rank && !job->threaded)
        return true;
    size_t room = (size_t)conn->credit.buffer_bytes / MEP_NEED_BLOCKING * need;
    if (conn->buffered_bytes < room) {
        conn->counts_only_data = false;
        return true;
    }
    /* A few megabytes of tiny messages take far more memory, which is only spent to avoid a hang.
     */
    conn->counts_only_data = conn->counts_only_data || has_lost_patience(conn);
    return conn->counts_only_data && conn->buffered_data_bytes < room / 2;
}

static void copy_waiting(struct mep_conn *conn);

static void copy_sent(struct mep_op *op)
{
    struct copy *copy = MEP_CONTAINER(op, struct copy, op);
    struct mep_conn *conn = op->conn;
    conn->buffered_bytes -= sizeof *copy + op->bytes;
    conn->buffered_data_bytes -= data_bytes(op);
    conn->stuck_ns = 0;
    conn->endpoint->dynamic_dues -= mep_conn_is_dynamic(conn);
    mep_endpoint_release(conn->endpoint);
    mep_list_remove(&copy->link);
    free(copy);
    copy_waiting(conn);
}

static void replace_by_copy(struct mep_op *send)
{
    MEP_ASSERT(send->state == MEP_OP_RTS_SENT && !send->moved && !send->registration);
    struct mep_conn *conn = send->conn;
    struct copy *copy = mep_alloc(sizeof *copy + send->bytes);
    mep_buffer_forbid(send);
    mep_op_read(send, copy->data, send->bytes, false);
    copy->op = (struct mep_op){.entry.key = send->entry.key,
                               .data = copy->data,
                               .bytes = send->bytes,
                               .done = copy_sent,
                               .total = send->bytes,
                               .state = MEP_OP_RTS_SENT,
                               .conn = conn,
                               .handle = send->handle};
    mep_handle_move(conn, send->handle, &copy->op);
    mep_list_append(&conn->copies, &copy->link);
    conn->buffered_bytes += sizeof *copy + send->bytes;
    conn->buffered_data_bytes += data_bytes(send);
    conn->endpoint->dynamic_dues += mep_conn_is_dynamic(conn);
    mep_endpoint_retain(conn->endpoint);
    send->done(send);
}

static void copy_waiting(struct mep_conn *conn)
{
    while (!mep_list_empty(&conn->uncopied) && has_room(conn, MEP_NEED_TESTED))
        replace_by_copy(mep_op_of(conn->uncopied.next));
}

static bool is_wanted(const struct mep_op *send)
{
    return atomic_load_explicit(&send->buffering, memory_order_relaxed) == MEP_BUFFERING_WANTED;
}

void mep_buffer_want(struct mep_op *send, enum mep_need need)
{
    if (!mep_buffer_is_possible(send))
        return;
    struct mep_conn *conn = send->conn;
    MEP_ASSERT(mep_lock_is_held(&conn->endpoint->lock));
    bool refused = send->state == MEP_OP_RTS_SENT;
    if (refused && !is_wanted(send))
        mep_list_append(&conn->uncopied, &send->entry.link);
    mep_buffer_set(send, MEP_BUFFERING_WANTED);
    if (refused && has_room(conn, need)) {
        replace_by_copy(send);
        mep_endpoint_wake_waiters(conn->endpoint);
    }
}

void mep_buffer_note_refused(struct mep_op *send)
{
    if (is_wanted(send)) {
        mep_list_append(&send->conn->uncopied, &send->entry.link);
        copy_waiting(send->conn);
    }
}

void mep_buffer_forbid(struct mep_op *send)
{
    if (is_wanted(send) && send->state == MEP_OP_RTS_SENT)
        mep_list_remove(&send->entry.link);
    mep_buffer_set(send, MEP_BUFFERING_NEVER);
}

void mep_buffer_drop_all(struct mep_endpoint *endpoint)
{
    for (struct mep_conn *conn = endpoint->first_conn; conn; conn = conn->next) {
        for (struct mep_list *link = conn->copies.next, *next; link != &conn->copies; link = next) {
            next = link->next;
            free(MEP_CONTAINER(link, struct copy, link));
        }
    }
}
