/* Moves a large message by CMA, with both sides copying if both are inside MPI.
 *
 * The message is cut into chunks. The receiver reads them from the front, and the sender, if it
 * sees the SHARE packet in time, writes them from the back. They claim each chunk in one word of
 * the receiver's inbox, so the receiver never waits for a sender that is not copying. */
#include "memory/arena.h"
#include "p2p/damage.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include "transport/shm/cma.h"
#include "transport/shm/conn.h"

enum { MIN_SHARED_BYTES = 32 << 10, CHUNK_BYTES = 512 << 10, MAX_CHUNKS = 1 << 15 };

/* The word in the inbox. `share` keeps a late sender from claiming part of a later message. */
union claims {
    struct {
        uint32_t share;
        uint16_t front, back;
    };
    uint64_t word;
};

static size_t chunk_bytes(size_t bytes)
{
    size_t chunk = mep_min(bytes / 2 + 1, CHUNK_BYTES);
    return mep_round_up(chunk > bytes / MAX_CHUNKS ? chunk : bytes / MAX_CHUNKS + 1, 4096);
}

/* Returns the chunk, or -1 if none is left. The packets order the data, so this need not. */
static int claim(_Atomic uint64_t *word, uint32_t share, bool from_front)
{
    union claims before = {.word = atomic_load_explicit(word, memory_order_relaxed)}, after;
    do {
        if (before.share != share || before.front == before.back)
            return -1;
        after = before;
        if (from_front)
            after.front++;
        else
            after.back--;
    } while (!atomic_compare_exchange_weak_explicit(word, &before.word, after.word,
                                                    memory_order_relaxed, memory_order_relaxed));
    return from_front ? before.front : after.back;
}

/* The length of a chunk whose number came from the shared word. */
static size_t part_bytes(const struct mep_op *op, size_t bytes, int number)
{
    size_t chunk = chunk_bytes(bytes);
    mep_require(op->conn, number * chunk < bytes, "its chunk lies past the end of the message");
    return mep_min(chunk, bytes - number * chunk);
}

void mep_direct_register(struct mep_op *op, struct mep_control *rts)
{
    mep_lane_gauge(mep_shm_conn_of(op->conn), op->bytes);
    rts->address = op->conn->endpoint->job->segment->secret ? (uintptr_t)op->data : 0;
}

bool mep_direct_is_allowed(struct mep_shm_conn *conn)
{
    if (conn->cma == MEP_CMA_UNTRIED)
        conn->cma =
            mep_cma_probe(mep_shm_segment_of(conn), conn->member) ? MEP_CMA_WORKS : MEP_CMA_DENIED;
    return conn->cma == MEP_CMA_WORKS;
}

bool mep_direct_is_mapped(const struct mep_op *op)
{
    const struct mep_shm_conn *conn = mep_shm_conn_of(op->conn);
    return mep_arena_view(mep_shm_segment_of(conn), conn->member, op->peer_address,
                          mep_op_accepted(op)) != NULL;
}

static bool read_part(struct mep_op *op, size_t offset, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(op->conn);
    if (conn->cma == MEP_CMA_WORKS &&
        mep_cma_read(mep_shm_segment_of(conn), conn->member, op->data + offset,
                     op->peer_address + offset, bytes))
        conn->cma = MEP_CMA_DENIED;
    return conn->cma == MEP_CMA_WORKS;
}

bool mep_direct_read_rest(struct mep_op *op, size_t offset)
{
    return read_part(op, offset, mep_op_accepted(op) - offset);
}

/* If the kernel refused any part, the pipeline moves the whole message. */
static void conclude(struct mep_op *op, bool whole)
{
    if (whole)
        mep_rendezvous_fin(op);
    else
        mep_rendezvous_cts(op);
}

void mep_direct_fetch(struct mep_op *op)
{
    size_t bytes = mep_op_accepted(op), chunk = chunk_bytes(bytes);
    /* A sender that needs the kernel, or has a message of its own to copy, would take longer for
     * half than we take for all. */
    bool faster_alone = bytes <= 2 * (size_t)CHUNK_BYTES &&
                        (op->occasion != MEP_OCCASION_ALONE ||
                         (!mep_arena_holds(op->data) && mep_direct_is_mapped(op)));
    if (bytes < MIN_SHARED_BYTES || faster_alone) {
        conclude(op, read_part(op, 0, bytes));
        return;
    }

    struct mep_shm_link *link = mep_shm_link_of(op->conn->link);
    _Atomic uint64_t *word = &link->inbox.ring->chunks;
    union claims all = {.share = ++link->last_share, .back = (bytes + chunk - 1) / chunk};
    atomic_store_explicit(word, all.word, memory_order_relaxed);
    uint64_t handle = mep_handle_open(op->conn, MEP_HANDLE_RECEIVE, op);
    mep_send_control(op->conn, MEP_PACKET_SHARE,
                     (struct mep_control){.sender_op = op->peer_op,
                                          .receiver_op = handle,
                                          .bytes = bytes,
                                          .address = (uintptr_t)op->data,
                                          .ticket = all.share});
    int claimed = 0;
    for (int i; (i = claim(word, all.share, true)) >= 0; claimed++) {
        size_t part = part_bytes(op, bytes, i);
        op->moved += read_part(op, i * chunk, part) ? part : 0;
    }
    if (claimed == all.back) {
        mep_handle_close(op->conn, handle);
        conclude(op, op->moved == bytes);
    }
}

static void write_share(struct mep_shm_conn *conn, const struct mep_control *share)
{
    const struct mep_op *op = mep_send_asked_for(&conn->base, share, share->bytes);
    mep_require(&conn->base, !op->layout, "it asks for data that was not registered");
    if (!mep_direct_is_allowed(conn))
        return;
    _Atomic uint64_t *word =
        &mep_segment_inbox(mep_shm_segment_of(conn), conn->member, conn->base.endpoint->index)
             ->chunks;
    size_t chunk = chunk_bytes(share->bytes), written = 0;
    bool claimed = false;
    for (int i; conn->cma == MEP_CMA_WORKS && (i = claim(word, share->ticket, false)) >= 0;) {
        size_t offset = i * chunk, part = part_bytes(op, share->bytes, i);
        claimed = true;
        if (mep_cma_write(mep_shm_segment_of(conn), conn->member, share->address + offset,
                          op->data + offset, part))
            conn->cma = MEP_CMA_DENIED;
        else
            written += part;
    }
    if (claimed)
        mep_send_control(&conn->base, MEP_PACKET_SHARED,
                         (struct mep_control){.receiver_op = share->receiver_op, .bytes = written});
}

void mep_direct_control(struct mep_conn *conn, const struct mep_control *packet, size_t bytes)
{
    mep_require(conn, packet->header.kind != MEP_PACKET_BULK && !bytes,
                "it does not belong in shared memory");
    if (packet->header.kind == MEP_PACKET_SHARE) {
        write_share(mep_shm_conn_of(conn), packet);
    } else {
        struct mep_op *op = mep_handle_follow(conn, MEP_HANDLE_RECEIVE, packet->receiver_op);
        mep_handle_close(conn, packet->receiver_op);
        conclude(op, op->moved + packet->bytes == mep_op_accepted(op));
    }
}
