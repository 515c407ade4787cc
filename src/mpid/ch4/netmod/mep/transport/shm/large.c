/* Chooses how each large message moves: by CMA, or by a pipelined copy through the
 * sender's lane. */
#include "engine/background.h"
#include "p2p/rendezvous.h"
#include "transport/shm/conn.h"

/* A sender inside MPI delivers a piece every microsecond or two. After this long it has left. */
enum { STALL_NS = 40000, SENDER_CACHE_BYTES = 2 << 20 };
/* Or it was only interrupted, and reading alone takes four times as long. So a long rest is worth a
 * longer wait. */
enum { REST_BYTES_PER_STALL_NS = 128 };

/* Reads by CMA what a stalled pipeline still lacks. Returns how many receives it finished. */
static int take_over(struct mep_shm_conn *conn)
{
    int finished = 0;
    for (; !mep_list_empty(&conn->base.arriving); finished++) {
        struct mep_op *op = mep_op_of(conn->base.arriving.next);
        if (op->layout || !op->peer_address || !mep_direct_read_rest(op, op->moved))
            break;
        mep_list_remove(&op->entry.link);
        mep_rendezvous_fin(op);
    }
    return finished;
}

static void watch(struct mep_shm_conn *conn);

static int rescue(struct mep_task *task)
{
    struct mep_shm_conn *conn = MEP_CONTAINER(task, struct mep_shm_conn, rescue);
    const struct mep_op *op = mep_op_of(conn->base.arriving.next);
    bool stalled = op->ticket == conn->seen_ticket && op->moved == conn->seen_moved;
    int finished = stalled ? take_over(conn) : 0;
    /* What could not be read will come in pieces, and its end starts the watch again. */
    if (!stalled)
        watch(conn);
    return finished;
}

static void watch(struct mep_shm_conn *conn)
{
    if (mep_list_empty(&conn->base.arriving) || conn->cma != MEP_CMA_WORKS) {
        mep_task_cancel(conn->base.endpoint, &conn->rescue);
    } else if (!mep_task_is_posted(&conn->rescue)) {
        const struct mep_op *op = mep_op_of(conn->base.arriving.next);
        conn->seen_ticket = op->ticket;
        conn->seen_moved = op->moved;
        conn->rescue.run = rescue;
        uint64_t ns = (mep_op_accepted(op) - op->moved) / REST_BYTES_PER_STALL_NS;
        mep_task_post_at(conn->base.endpoint, &conn->rescue,
                         mep_now_ns() + (ns > STALL_NS ? ns : STALL_NS));
    }
}

void mep_shm_fetch(struct mep_op *op)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(op->conn);
    if (!mep_direct_is_allowed(conn)) {
        mep_rendezvous_cts(op);
        return;
    }
    const struct mep_endpoint *endpoint = conn->base.endpoint;
    op->occasion = endpoint->is_leaving         ? MEP_OCCASION_LEAVING
                   : endpoint->rendezvous_sends ? MEP_OCCASION_EXCHANGE
                                                : MEP_OCCASION_ALONE;
    /* With no user here, the sender is likely to be computing too. */
    if (mep_settings.shm_lmt == MEP_LMT_DIRECT || mep_direct_is_mapped(op) ||
        mep_is_background_thread) {
        mep_direct_fetch(op);
        return;
    }

    if (!conn->choosers)
        conn->choosers = mep_alloc_lines(MEP_OCCASIONS * sizeof *conn->choosers);
    op->was_far = conn->distance.is_far;
    op->method = mep_chooser_pick(&conn->choosers[op->occasion], mep_op_accepted(op), op->was_far);
    op->started_ns = mep_now_ns();
    if (op->method == MEP_METHOD_DIRECT) {
        mep_direct_fetch(op);
    } else {
        mep_rendezvous_cts(op);
        watch(conn);
    }
}

void mep_shm_fetched(struct mep_op *op)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(op->conn);
    watch(conn);
    if (!op->started_ns || op->was_far != conn->distance.is_far)
        return;
    /* Time spent behind the sender's previous message is not this one's. */
    uint64_t now = mep_now_ns(), start = op->started_ns;
    if (op->method != MEP_METHOD_DIRECT) {
        start = start > conn->last_fetched_ns ? start : conn->last_fetched_ns;
        conn->last_fetched_ns = now;
    } else if (op->moved && mep_op_accepted(op) <= SENDER_CACHE_BYTES) {
        /* What the sender wrote lies in its cache, and the program will pay again to read it. With
         * half written so, that was measured at half as much again. */
        size_t bytes = mep_op_accepted(op);
        start -= (uint64_t)((double)(now - start) * (double)(bytes - op->moved) / (double)bytes);
    }
    mep_chooser_learn(&conn->choosers[op->occasion], mep_op_accepted(op), op->was_far, op->method,
                      now - start);
}
