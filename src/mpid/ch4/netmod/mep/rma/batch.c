#include "rma/batch.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* A longer piece is written straight into its packet. A system call is worth a longer copy. */
    SHORT_PIECE_BYTES = 1024,
    SHORT_NETWORK_PIECE_BYTES = 16 << 10,
    /* The room that a window's batches keep while empty, and the most that they take. */
    KEPT_BYTES = 128 << 10,
    MOST_BATCHED_BYTES = 4 << 20,
    LEAST_BATCH_BYTES = 256,
    /* Of pieces, and again of results. */
    DELIVERED_BYTES = MEP_MAILBOX_BYTES / 2,
    /* An answer is asked for in time to keep the stream going. */
    ASKS_PER_LIMIT = 4,
};

/* A piece that follows the batch. */
struct tail {
    const struct mep_rma_access *access;
    size_t offset;
    const struct mep_piece *piece;
};

void mep_batch_drop(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    target->window->batched_bytes -= outbox->batch_room;
    free(outbox->batch);
    outbox->batch = NULL;
    outbox->batch_room = 0;
}

static void empty(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    outbox->flags = 0;
    outbox->batch_bytes = outbox->batch_result_bytes = 0;
    outbox->batch_is_atomic = false;
    if (target->window->batched_bytes > KEPT_BYTES)
        mep_batch_drop(target);
}

static void note_sent(struct mep_target *target, unsigned flags, uint32_t mark)
{
    struct mep_outbox *outbox = &target->outbox;
    outbox->sent = mark;
    if (flags & MEP_RMA_ASK)
        outbox->asked = mark;
    if (outbox->lock_state == MEP_LOCK_DUE)
        outbox->lock_state = MEP_LOCK_SENT;
    empty(target);
}

static int send_packet(struct mep_target *target, struct tail tail)
{
    struct mep_outbox *outbox = &target->outbox;
    struct mep_conn *conn = mep_target_conn(target);
    uint32_t limit = outbox->lock_state ? MEP_RMA_UNGRANTED_BYTES : MEP_RMA_UNANSWERED_BYTES;
    if (outbox->sent - outbox->answered >= limit)
        return -EBUSY;
    size_t tail_bytes = tail.piece ? mep_piece_wire_bytes(tail.piece) : 0;
    size_t bytes = sizeof(struct mep_header) + outbox->batch_bytes + tail_bytes;
    size_t results =
        outbox->batch_result_bytes + (tail.piece ? mep_piece_result_bytes(tail.piece) : 0);
    uint32_t mark = outbox->sent + (uint32_t)(bytes + results);
    unsigned flags = outbox->flags | (outbox->lock_state == MEP_LOCK_DUE ? outbox->lock : 0);
    bool runs_out = mark - outbox->asked >= limit / ASKS_PER_LIMIT;
    if (results || runs_out)
        flags |= MEP_RMA_ASK;
    if (runs_out || results || !outbox->is_lazy)
        flags |= MEP_URGENT;

    struct mep_header *packet = conn->link->transport->reserve(conn, bytes);
    if (!packet)
        return -EAGAIN;
    char *pieces = (char *)(packet + 1);
    mep_copy(pieces, outbox->batch, outbox->batch_bytes);
    if (tail.piece)
        mep_access_write(tail.access, tail.offset, tail.piece, pieces + outbox->batch_bytes,
                         conn->non_temporal);
    *packet = mep_window_header(target->window, flags, mark);
    if (conn->link->transport->commit(conn, bytes))
        return -EAGAIN;
    note_sent(target, flags, mark);
    return 0;
}

bool mep_batch_is_delivered(const struct mep_target *target)
{
    const struct mep_outbox *outbox = &target->outbox;
    return !outbox->is_lazy && outbox->sent == outbox->answered && mep_target_has_cma(target);
}

/* What CMA refuses stays in the batch. */
static void deliver(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    alignas(MEP_LINE_BYTES) char results[DELIVERED_BYTES];
    struct mep_pieces rest = {outbox->batch, outbox->batch_bytes, results};
    mep_target_deliver(target, &rest, outbox->batch_result_bytes, outbox->batch_is_atomic);
    memmove(outbox->batch, rest.start, rest.bytes);
    outbox->batch_bytes = rest.bytes;
    outbox->batch_result_bytes -= (size_t)(rest.results - results);
    mep_outbox_take_results(target, results, (size_t)(rest.results - results));
}

int mep_batch_send(struct mep_target *target)
{
    struct mep_outbox *outbox = &target->outbox;
    if (!mep_batch_is_delivered(target))
        return send_packet(target, (struct tail){0});
    if (outbox->batch_bytes)
        deliver(target);
    if (outbox->batch_bytes)
        return send_packet(target, (struct tail){0});
    empty(target);
    return 0;
}

static void append(struct mep_target *target, struct tail tail)
{
    struct mep_outbox *outbox = &target->outbox;
    size_t end = outbox->batch_bytes + mep_piece_wire_bytes(tail.piece);
    if (end > outbox->batch_room) {
        size_t room = end <= LEAST_BATCH_BYTES ? LEAST_BATCH_BYTES : 2 * end;
        outbox->batch = mep_realloc(outbox->batch, room);
        target->window->batched_bytes += room - outbox->batch_room;
        outbox->batch_room = room;
    }
    mep_access_write(tail.access, tail.offset, tail.piece, outbox->batch + outbox->batch_bytes,
                     false);
    outbox->batch_bytes = end;
    outbox->batch_is_atomic |= mep_action_is_atomic(tail.piece->action);
    outbox->batch_result_bytes += mep_piece_result_bytes(tail.piece);
}

static bool is_short(const struct mep_target *target, const struct mep_conn *conn,
                     const struct mep_piece *piece)
{
    size_t most = conn->link->transport->is_network ? SHORT_NETWORK_PIECE_BYTES : SHORT_PIECE_BYTES;
    return target->window->batched_bytes < MOST_BATCHED_BYTES &&
           mep_piece_wire_bytes(piece) + mep_piece_result_bytes(piece) <= most;
}

int mep_batch_add(struct mep_target *target, const struct mep_rma_access *access, size_t *offset)
{
    struct mep_outbox *outbox = &target->outbox;
    const struct mep_conn *conn = mep_target_conn(target);
    /* The same whether the batch is then delivered or sent. */
    size_t room = target->seat == MEP_NO_SEAT || outbox->is_lazy
                      ? conn->packet_bytes - sizeof(struct mep_header)
                      : mep_min(conn->packet_bytes - sizeof(struct mep_header), DELIVERED_BYTES);
    struct mep_cut cut;
    int error = 0;
    while (!error &&
           !mep_access_cut(access, *offset,
                           access->fetches ? room - outbox->batch_result_bytes : INT32_MAX,
                           room - outbox->batch_bytes, &cut))
        error = mep_batch_send(target);
    if (error)
        return error;
    struct tail tail = {access, *offset, &cut.piece};
    if (mep_batch_is_delivered(target) || is_short(target, conn, &cut.piece))
        append(target, tail);
    else if ((error = send_packet(target, tail)))
        return error;
    *offset += cut.piece.bytes;
    conn->endpoint->bytes_sent += mep_piece_operand_bytes(&cut.piece);
    return 0;
}
