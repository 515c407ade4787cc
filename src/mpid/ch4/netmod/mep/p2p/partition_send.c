#include "p2p/partition.h"

#include "engine/background.h"
#include "memory/gpu/message.h"
#include "p2p/damage.h"
#include "p2p/send.h"
#include <stdlib.h>

enum {
    /* While this many are on their way, further partitions wait, and so merge. */
    MAX_RUNS = 16,
    /* Partitions are merged up to this length, which also bounds what a receiver may stage. */
    MAX_RUN_BYTES = 1 << 20,
    /* The receiver is known to be ready, so on a node packets beat a rendezvous for longer. */
    NODE_EAGER_FACTOR = 4,
    /* After a longer gap the sender has time for a packet, and the next partition may be far off.
     */
    MAX_GAP_NS = 3000,
};

enum state { FILLING, READY, TAKEN };

struct mep_psend {
    /* These do not change. */
    struct mep_partitions *partitions;
    struct mep_conn *conn;
    size_t partition_bytes;
    size_t packed_bytes; /* the longest run that goes in RUN packets */
    uint32_t batch;      /* how many partitions fit one of those */
    bool is_threaded;
    _Atomic uint8_t *states;
    _Atomic uint32_t *log; /* the partitions in the order of their marking, plus one; then zeros */

    /* What marking threads write. Counts are of the round. */
    alignas(MEP_LINE_BYTES) _Atomic uint32_t marked;
    _Atomic uint32_t pushed;    /* their threads have no more use for the send */
    _Atomic uint64_t pushed_ns; /* of the start, or the last push that was not held back */

    /* The endpoint's lock guards the rest. */
    alignas(MEP_LINE_BYTES) struct mep_handoff handoff;
    _Atomic uint32_t read; /* of the log; marking threads take it as a hint */
    unsigned runs;
    bool is_active, is_advancing;
    uint64_t started, cleared; /* rounds */
    uint64_t handle, receiver_handle;
};

struct run {
    struct mep_op op;
    struct mep_psend *send;
};

static uint32_t count_of(const _Atomic uint32_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static void end_if_sent(struct mep_psend *send)
{
    if (send->runs || count_of(&send->read) < send->partitions->count)
        return;
    send->is_active = false;
    mep_endpoint_release(send->conn->endpoint);
    send->partitions->done(send->partitions);
}

static void run_left(void *argument)
{
    struct mep_psend *send = argument;
    if (send->runs-- == MAX_RUNS && !send->is_advancing)
        mep_task_post(send->conn->endpoint, &send->handoff.task);
    if (!send->is_advancing)
        end_if_sent(send);
}

static void message_left(struct mep_op *op)
{
    struct run *run = MEP_CONTAINER(op, struct run, op);
    struct mep_psend *send = run->send;
    free(run);
    run_left(send);
}

static size_t packet_room(const struct mep_conn *conn)
{
    return conn->packet_bytes - sizeof(struct mep_control);
}

static void send_in_packets(struct mep_psend *send, struct mep_control packet, const char *data)
{
    size_t left = packet.length;
    send->conn->endpoint->bytes_sent += left;
    for (;; packet.offset += packet.length, data += packet.length) {
        packet.length = mep_min(left, packet_room(send->conn));
        send->runs++;
        mep_send_packet(send->conn, &packet, sizeof packet, data, packet.length, run_left, send);
        if (!(left -= packet.length))
            return;
    }
}

static void send_run(struct mep_psend *send, uint32_t first, uint32_t count)
{
    struct mep_conn *conn = send->conn;
    struct mep_control packet = {.header.kind = MEP_PACKET_RUN,
                                 .sender_op = send->receiver_handle,
                                 .offset = first * send->partition_bytes,
                                 .length = count * send->partition_bytes};
    struct mep_span data = mep_partitions_span(send->partitions, packet.offset, packet.length);
    struct mep_gpu_buffer device;
    bool on_device =
        mep_gpu_suspected() && mep_gpu_find(data.start, data.bytes, data.layout, &device);
    if (!data.bytes || (!on_device && !data.layout && data.bytes <= send->packed_bytes)) {
        send_in_packets(send, packet, data.start);
        return;
    }
    send->runs++;
    packet.header.tag = (int32_t)first;
    mep_send_control(conn, MEP_PACKET_RUN, packet);
    struct run *run = mep_alloc(sizeof *run);
    *run = (struct run){{.entry.key = mep_run_key(&packet),
                         .data = data.start,
                         .bytes = data.bytes,
                         .layout = data.layout,
                         .done = message_left},
                        send};
    if (on_device)
        mep_gpu_send(conn->endpoint, conn->peer, &run->op, &device);
    else
        mep_send(conn->endpoint, conn->peer, &run->op);
}

static bool take(struct mep_psend *send, uint32_t partition)
{
    /* Acquire, paired with the release in mep_psend_mark, for the partition's data. */
    if (atomic_load_explicit(&send->states[partition], memory_order_acquire) != READY)
        return false;
    atomic_store_explicit(&send->states[partition], TAKEN, memory_order_relaxed);
    return true;
}

/* Sends a partition with the neighbours that are ready too, unless it has left as one of those. */
static void send_around(struct mep_psend *send, uint32_t partition)
{
    if (!take(send, partition))
        return;
    uint32_t first = partition, end = partition + 1;
    size_t most = MAX_RUN_BYTES / send->partition_bytes;
    while (end - first < most && end < send->partitions->count && take(send, end))
        end++;
    while (end - first < most && first && take(send, first - 1))
        first--;
    send_run(send, first, end - first);
}

/* Returns how many partitions it has seen to. */
static int advance(struct mep_psend *send)
{
    if (!send->is_active || send->cleared < send->started)
        return 0;
    uint32_t before = count_of(&send->read), read = before, count = send->partitions->count;
    send->is_advancing = true;
    for (; read < count && send->runs < MAX_RUNS; read++) {
        /* Acquire, paired with the release in mep_psend_mark, for the partition's state. */
        uint32_t entry = atomic_load_explicit(&send->log[read], memory_order_acquire);
        if (!entry)
            break;
        if (send->partition_bytes)
            send_around(send, entry - 1);
        else if (read + 1 == count)
            send_run(send, 0, count);
        else if (!read)
            mep_send_control(send->conn, MEP_PACKET_RUN,
                             (struct mep_control){.header.error_bits = MEP_RUN_BEGUN,
                                                  .sender_op = send->receiver_handle});
    }
    send->is_advancing = false;
    atomic_store_explicit(&send->read, read, memory_order_relaxed);
    end_if_sent(send);
    return (int)(read - before);
}

static int advance_later(struct mep_task *task)
{
    return advance(MEP_CONTAINER(task, struct mep_psend, handoff.task)) != 0;
}

static void discard(struct mep_psend *send)
{
    free(send->states);
    free(send->log);
    free(send);
}

struct mep_psend *mep_psend_create(struct mep_partitions *partitions, struct mep_conn *conn,
                                   struct mep_key key)
{
    struct mep_psend *send = mep_alloc_lines(sizeof *send);
    send->partitions = partitions;
    send->conn = conn;
    send->partition_bytes = partitions->buffer.bytes / partitions->count;
    send->is_threaded = partitions->endpoint->job->threaded;
    send->handoff.task.run = advance_later;
    send->states = calloc(partitions->count, sizeof *send->states);
    send->log = calloc(partitions->count, sizeof *send->log);
    if (!send->states || !send->log) {
        discard(send);
        return NULL;
    }
    if (!conn)
        return send;

    send->packed_bytes = mep_min(conn->eager_threshold, MAX_RUN_BYTES) *
                         (conn->link->transport->is_network ? 1 : NODE_EAGER_FACTOR);
    send->batch = send->partition_bytes ? packet_room(conn) / send->partition_bytes : UINT32_MAX;
    send->handle = mep_handle_open(conn, MEP_HANDLE_PARTITIONED_SEND, send);
    struct {
        struct mep_header header;
        struct mep_offer offer;
    } message = {{MEP_PACKET_EAGER, MEP_URGENT, key.context, key.source, key.tag},
                 {send->handle, partitions->buffer.bytes}};
    /* Like an RTS, it takes no credit. */
    mep_send_packet(conn, &message, sizeof message, NULL, 0, NULL, NULL);
    return send;
}

/* A round may end before the thread that marked its last partition has returned. */
static void await_pushes(const struct mep_psend *send)
{
    /* Acquire, paired with the release in mep_psend_push. */
    for (unsigned spins = 0;
         atomic_load_explicit(&send->pushed, memory_order_acquire) != count_of(&send->marked);)
        mep_back_off(&spins);
}

void mep_psend_start(struct mep_psend *send)
{
    struct mep_endpoint *endpoint = send->partitions->endpoint;
    await_pushes(send);
    mep_endpoint_enter(endpoint);
    memset(send->states, FILLING, send->partitions->count * sizeof *send->states);
    memset(send->log, 0, send->partitions->count * sizeof *send->log);
    atomic_store_explicit(&send->marked, 0, memory_order_relaxed);
    atomic_store_explicit(&send->pushed, 0, memory_order_relaxed);
    atomic_store_explicit(&send->pushed_ns, send->batch > 1 ? mep_now_ns() : 0,
                          memory_order_relaxed);
    atomic_store_explicit(&send->read, 0, memory_order_relaxed);
    if (send->conn) {
        send->started++;
        send->is_active = true;
        mep_endpoint_retain(endpoint);
    }
    mep_endpoint_leave(endpoint);
}

void mep_psend_free(struct mep_psend *send)
{
    await_pushes(send);
    if (send->conn) {
        struct mep_endpoint *endpoint = send->conn->endpoint;
        mep_endpoint_enter(endpoint);
        mep_tasks_take_handoffs(endpoint);
        mep_task_cancel(endpoint, &send->handoff.task);
        mep_handle_close(send->conn, send->handle);
        mep_endpoint_leave(endpoint);
    }
    discard(send);
}

bool mep_psend_is_ready(const struct mep_psend *send, uint32_t partition)
{
    return atomic_load_explicit(&send->states[partition], memory_order_relaxed) != FILLING;
}

/* An atomic operation would wait until the last packet has reached the ring, so one thread alone
 * does without. Returns the count as it was. */
static uint32_t add(const struct mep_psend *send, _Atomic uint32_t *count, uint32_t amount)
{
    if (send->is_threaded)
        return atomic_fetch_add_explicit(count, amount, memory_order_release);
    uint32_t before = count_of(count);
    atomic_store_explicit(count, before + amount, memory_order_release);
    return before;
}

bool mep_psend_mark(struct mep_psend *send, uint32_t partition)
{
    _Atomic uint8_t *state = &send->states[partition];
    uint8_t filling = FILLING;
    /* Both ways release, paired with the acquire in `take`. */
    if (send->is_threaded ? !atomic_compare_exchange_strong(state, &filling, READY)
                          : mep_psend_is_ready(send, partition))
        return false;
    if (!send->is_threaded)
        atomic_store_explicit(state, READY, memory_order_release);
    atomic_store_explicit(&send->log[add(send, &send->marked, 1)], partition + 1,
                          memory_order_release);
    return true;
}

/* Short partitions that follow each other closely wait for more. Any poll ends that, and so within
 * a millisecond does the background thread. */
static bool should_hold(const struct mep_psend *send)
{
    uint32_t marked = count_of(&send->marked);
    if (marked == send->partitions->count || marked - count_of(&send->read) >= send->batch ||
        !mep_background_is_running(send->conn->endpoint->job))
        return false;
    return mep_task_is_handed_off(&send->handoff) ||
           mep_now_ns() - atomic_load_explicit(&send->pushed_ns, memory_order_relaxed) < MAX_GAP_NS;
}

static void send_marked(struct mep_psend *send)
{
    struct mep_endpoint *endpoint = send->conn->endpoint;
    if (should_hold(send) || !mep_endpoint_try(endpoint)) {
        mep_task_hand_off(endpoint, &send->handoff);
        return;
    }
    mep_count_add(&endpoint->visits, 1);
    if (send->cleared < send->started || send->runs >= MAX_RUNS)
        mep_endpoint_poll(endpoint, true);
    if (advance(send))
        mep_endpoint_wake_waiters(endpoint);
    mep_endpoint_leave(endpoint);
    if (send->batch > 1 && count_of(&send->marked) < send->partitions->count)
        atomic_store_explicit(&send->pushed_ns, mep_now_ns(), memory_order_relaxed);
}

void mep_psend_push(struct mep_psend *send, uint32_t marked)
{
    if (send->conn)
        send_marked(send);
    add(send, &send->pushed, marked);
}

void mep_psend_cleared(struct mep_conn *conn, const struct mep_control *packet)
{
    struct mep_psend *send =
        mep_handle_follow(conn, MEP_HANDLE_PARTITIONED_SEND, packet->sender_op);
    mep_require(conn, send->cleared <= send->started,
                "it comes out of turn for the send that it names");
    send->cleared++;
    send->receiver_handle = packet->receiver_op;
    advance(send);
}
