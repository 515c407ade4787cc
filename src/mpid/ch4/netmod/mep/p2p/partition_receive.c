#include "p2p/partition.h"

#include "engine/background.h"
#include "memory/gpu/copy.h"
#include "memory/gpu/message.h"
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include <stdlib.h>

struct mep_precv {
    struct mep_partitions *partitions; /* NULL once it has been freed */
    struct mep_conn *conn;
    struct mep_op match; /* receives the offer */
    struct mep_offer offer;
    uint64_t handle; /* 0 until it has matched */
    size_t partition_bytes;
    bool is_active;
    /* Bytes of the round. Any thread reads those that each partition has got. */
    size_t announced, arrived;
    atomic_size_t filled[];
};

/* A run whose data comes as a message. */
struct run {
    struct mep_op op;
    struct mep_precv *receive;
    size_t offset, length;
    char *stage; /* if it begins within an element, where no receive can */
};

static void clear_round(struct mep_precv *receive)
{
    mep_send_control(receive->conn, MEP_PACKET_CLEAR,
                     (struct mep_control){.sender_op = receive->offer.sender_op,
                                          .receiver_op = receive->handle});
}

static void matched(struct mep_op *op)
{
    struct mep_precv *receive = MEP_CONTAINER(op, struct mep_precv, match);
    if (!receive->partitions) {
        receive->conn->endpoint->abandoned_receives--;
        free(receive);
        return;
    }
    mep_require(receive->conn,
                op->total == sizeof receive->offer && receive->offer.bytes <= MEP_MAX_MESSAGE_BYTES,
                "the length of its message is wrong");
    receive->handle = mep_handle_open(receive->conn, MEP_HANDLE_PARTITIONED_RECEIVE, receive);
    if (receive->is_active)
        clear_round(receive);
}

struct mep_precv *mep_precv_create(struct mep_partitions *partitions, uint32_t peer,
                                   struct mep_key key)
{
    struct mep_precv *receive =
        calloc(1, sizeof *receive + partitions->count * sizeof *receive->filled);
    if (!receive)
        return NULL;
    receive->partitions = partitions;
    receive->conn = mep_endpoint_conn(partitions->endpoint, peer);
    receive->partition_bytes = partitions->buffer.bytes / partitions->count;
    receive->match = (struct mep_op){
        .data = (char *)&receive->offer, .bytes = sizeof receive->offer, .done = matched};
    mep_receive(partitions->endpoint, &receive->match, key);
    return receive;
}

void mep_precv_start(struct mep_precv *receive)
{
    struct mep_endpoint *endpoint = receive->conn->endpoint;
    mep_endpoint_enter(endpoint);
    receive->is_active = true;
    receive->announced = receive->arrived = 0;
    if (receive->handle)
        clear_round(receive);
    memset(receive->filled, 0, receive->partitions->count * sizeof *receive->filled);
    mep_endpoint_retain(endpoint);
    mep_endpoint_leave(endpoint);
}

void mep_precv_free(struct mep_precv *receive)
{
    struct mep_endpoint *endpoint = receive->conn->endpoint;
    mep_endpoint_enter(endpoint);
    if (receive->handle) {
        mep_handle_close(receive->conn, receive->handle);
        free(receive);
    } else {
        receive->partitions = NULL;
        endpoint->abandoned_receives++;
    }
    mep_endpoint_leave(endpoint);
}

void mep_precv_sweep(struct mep_endpoint *endpoint, bool (*is_past)(uint32_t context))
{
    struct mep_list *end = &endpoint->posted.entries;
    for (struct mep_list *link = end->next, *next; endpoint->abandoned_receives && link != end;
         link = next) {
        struct mep_op *op = mep_op_of(link);
        next = link->next;
        if (op->done == matched && !MEP_CONTAINER(op, struct mep_precv, match)->partitions &&
            (!is_past || is_past(op->entry.key.context))) {
            mep_queue_remove(&endpoint->posted, &op->entry);
            matched(op);
        }
    }
}

bool mep_precv_has_arrived(const struct mep_precv *receive, uint32_t partition)
{
    /* Acquire, paired with the release in count_run, for the data. */
    size_t filled = atomic_load_explicit(&receive->filled[partition], memory_order_acquire);
    return receive->partition_bytes ? filled == receive->partition_bytes : filled;
}

/* How much of a run lies within the buffer. */
static size_t fitting(const struct mep_precv *receive, size_t offset, size_t length)
{
    size_t room = receive->partitions->buffer.bytes;
    return offset < room ? mep_min(length, room - offset) : 0;
}

static void count_run(struct mep_precv *receive, size_t offset, size_t length)
{
    size_t each = receive->partition_bytes, end = offset + fitting(receive, offset, length);
    for (size_t index = offset < end ? offset / each : 0; offset < end; index++) {
        size_t part = mep_min(end, (index + 1) * each) - offset;
        size_t filled = atomic_load_explicit(&receive->filled[index], memory_order_relaxed) + part;
        mep_require(receive->conn, filled <= each, "its partition has come before");
        atomic_store_explicit(&receive->filled[index], filled, memory_order_release);
        offset += part;
    }
    receive->arrived += length;
    if (receive->arrived < receive->offer.bytes)
        return;
    receive->is_active = false;
    receive->partitions->total = receive->arrived;
    mep_endpoint_release(receive->conn->endpoint);
    receive->partitions->done(receive->partitions);
}

static void store(const struct mep_precv *receive, size_t offset, const char *data, size_t length)
{
    struct mep_span buffer = receive->partitions->buffer;
    struct mep_gpu_buffer device;
    size_t bytes = fitting(receive, offset, length);
    if (!bytes)
        return;
    if (mep_gpu_suspected() && mep_gpu_find(buffer.start, buffer.bytes, buffer.layout, &device))
        mep_gpu_write(&device, offset, data, bytes);
    else if (buffer.layout)
        mep_layout_unpack(buffer.layout, buffer.start, offset, data, bytes);
    else
        mep_copy_part(buffer.start + offset, data, bytes, buffer.bytes);
}

static void message_arrived(struct mep_op *op)
{
    struct run *run = MEP_CONTAINER(op, struct run, op);
    mep_require(run->receive->conn, op->total == run->length, "the length of its message is wrong");
    if (run->stage)
        store(run->receive, run->offset, run->stage, run->length);
    count_run(run->receive, run->offset, run->length);
    free(run->stage);
    free(run);
}

static void expect_message(struct mep_precv *receive, const struct mep_control *packet)
{
    const struct mep_partitions *partitions = receive->partitions;
    struct run *run = mep_alloc(sizeof *run);
    *run = (struct run){.receive = receive, .offset = packet->offset, .length = packet->length};
    struct mep_span room = {.bytes = fitting(receive, run->offset, run->length)};
    if (room.bytes && partitions->buffer.layout && run->offset % partitions->element_bytes)
        room.start = run->stage = mep_alloc(room.bytes);
    else if (room.bytes)
        room = mep_partitions_span(partitions, run->offset, room.bytes);
    run->op = (struct mep_op){
        .data = room.start, .bytes = room.bytes, .layout = room.layout, .done = message_arrived};
    struct mep_gpu_buffer device;
    if (mep_gpu_suspected() && mep_gpu_find(room.start, room.bytes, room.layout, &device))
        mep_gpu_adopt(&run->op, &device);
    mep_receive_post(partitions->endpoint, &run->op, mep_run_key(packet));
}

void mep_precv_run_arrived(struct mep_conn *conn, const struct mep_control *packet, size_t bytes)
{
    struct mep_precv *receive =
        mep_handle_follow(conn, MEP_HANDLE_PARTITIONED_RECEIVE, packet->sender_op);
    size_t total = receive->offer.bytes;
    mep_require(conn, receive->is_active, "it comes out of turn for the receive that it names");
    mep_require(conn,
                mep_lies_within(packet->offset, packet->length, total) &&
                    mep_lies_within(receive->announced, packet->length, total),
                "it runs past the end of its message");
    mep_require(conn, (packet->length || !total) && (!bytes || bytes == packet->length),
                "the length of its message is wrong");
    if (!total && packet->header.error_bits == MEP_RUN_BEGUN) {
        for (size_t i = 0; !receive->partition_bytes && i < receive->partitions->count; i++)
            atomic_store_explicit(&receive->filled[i], 1, memory_order_relaxed);
        return;
    }
    receive->announced += packet->length;
    if (bytes < packet->length) {
        expect_message(receive, packet);
    } else {
        store(receive, packet->offset, (const char *)(packet + 1), bytes);
        count_run(receive, packet->offset, bytes);
    }
}
