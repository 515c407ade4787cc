#include "rma/remote.h"

#include "memory/gpu/copy.h"
#include "p2p/runs.h"
#include "transport/net/conn.h"
#include "transport/net/memory/registry.h"
#include "util/trace.h"
#include <errno.h>
#include <stdlib.h>

enum {
    COPIED_BYTES = 1024,
    /* Shorter blocks are packed into packets faster than the NIC takes them one by one. */
    LONG_BLOCK_BYTES = 8 << 10,
    MOST_TRANSFERS = 256, /* to one target */
};

static struct mep_network *network_of(const struct mep_window *window)
{
    return window->endpoint->job->network;
}

/* Others' accesses are then served by our polls, which do not report them. A target that took
 * itself for idle would sleep, and answer one access in each half millisecond. */
static bool is_emulated(const struct mep_window *window)
{
    return !network_of(window)->rma_for_messages;
}

void mep_remote_register(struct mep_window *window)
{
    if (!network_of(window)->rma_for_windows ||
        !mep_mr_acquire(network_of(window), mep_net_open_port(window->endpoint), window->base,
                        window->bytes, MEP_MR_REMOTE_READ | MEP_MR_REMOTE_WRITE, &window->mr))
        return;
    window->endpoint->needs_polling += is_emulated(window);
}

void mep_remote_deregister(struct mep_window *window)
{
    if (window->mr)
        window->endpoint->needs_polling -= is_emulated(window);
    mep_mr_release(window->mr);
}

void mep_remote_forget(struct mep_target *target)
{
    if (target->has_key)
        mep_port_drop_key(mep_net_open_port(target->window->endpoint), target->card->key);
    free(target->card);
}

bool mep_remote_has_atomics(struct mep_window *window)
{
    return window->is_exposed && network_of(window)->rma_for_windows && !window->is_dynamic &&
           (window->mr || !window->bytes) && (uintptr_t)window->base % sizeof(uint64_t) == 0 &&
           mep_port_has_atomics(mep_net_open_port(window->endpoint));
}

static const struct mep_gpu_buffer *buffer_of(const struct mep_rma_access *access)
{
    return access->fetches ? &access->result : &access->operand;
}

/* The block at an offset, or as much of it as `bytes`. */
static struct mep_run block_at(const struct mep_layout *layout, size_t offset, size_t bytes)
{
    struct mep_runs runs = mep_runs_of(layout, offset, bytes);
    struct mep_run run;
    mep_runs_next(&runs, &run);
    return run;
}

static bool has_long_blocks(const struct mep_layout *layout, size_t bytes)
{
    return !layout || block_at(layout, 0, bytes).block_bytes >= mep_min(bytes, LONG_BLOCK_BYTES);
}

static bool is_own(const struct mep_target *target)
{
    return target->rank == target->window->rank;
}

static struct mep_port *port_of(const struct mep_target *target)
{
    return mep_net_open_port(target->window->endpoint);
}

/* A window's memory is registered on its endpoint's own port, to which there may be none yet. */
static mep_route route_to(const struct mep_target *target)
{
    if (!is_own(target)) {
        struct mep_net_conn *conn = mep_net_conn_of(mep_target_conn(target));
        mep_wireup_begin(conn);
        return conn->route;
    }
    struct mep_net_link *link = network_of(target->window)->links[target->window->endpoint->index];
    if (!link->has_loop)
        link->loop =
            mep_port_insert(port_of(target), target->peer, mep_port_address(port_of(target)));
    link->has_loop = true;
    return link->loop;
}

/* Returns the driver's result. */
static int make_key(struct mep_target *target)
{
    if (!network_of(target->window)->driver->make_key || target->has_key)
        return 0;
    int error = mep_port_make_key(port_of(target), route_to(target), &target->card->rkey,
                                  &target->card->key);
    target->has_key = !error;
    return error;
}

static bool is_ready(struct mep_target *target)
{
    if (!is_own(target)) {
        mep_target_inquire(target);
    } else if (!target->card) {
        target->card = mep_alloc(sizeof *target->card);
        *target->card = mep_window_card(target->window);
    }
    return target->card && route_to(target) != MEP_NO_ROUTE && !target->outbox.lock_state &&
           make_key(target) != -EAGAIN;
}

static enum mep_way await_atomics(struct mep_target *target)
{
    if (!is_ready(target))
        return MEP_BY_EITHER;
    if (make_key(target))
        mep_die("%s makes no key for the window of rank %u", network_of(target->window)->title,
                target->peer);
    return MEP_BY_NIC;
}

enum mep_way mep_remote_choose(struct mep_target *target, const struct mep_rma_access *access)
{
    const struct mep_window *window = target->window;
    if (access->is_for_nic)
        return await_atomics(target);
    if (!window->is_exposed || !network_of(window)->rma_for_windows || window->is_dynamic ||
        mep_action_is_atomic(access->action) || buffer_of(access)->context)
        return MEP_BY_PACKETS;
    const struct mep_conn *conn = mep_target_conn(target);
    if (!conn->link->transport->is_network)
        return MEP_BY_PACKETS;
    bool is_long = access->bytes > conn->packet_bytes;
    if ((!is_long && is_emulated(window)) || !has_long_blocks(access->layout, access->bytes) ||
        !has_long_blocks(buffer_of(access)->layout, access->bytes))
        return MEP_BY_PACKETS;
    if (is_ready(target))
        return make_key(target) ? MEP_BY_PACKETS : MEP_BY_NIC;
    return is_long && (target->card || !target->is_known) ? MEP_BY_EITHER : MEP_BY_PACKETS;
}

bool mep_remote_copies(const struct mep_rma_access *access)
{
    return !access->fetches && access->bytes <= COPIED_BYTES;
}

static void release(const struct mep_rma_op *op, struct mep_net_transfer *transfer)
{
    if (op->access.is_for_nic && transfer->data != (char *)transfer->frame)
        mep_port_return_frame(port_of(op->target),
                              MEP_CONTAINER(transfer->data, struct mep_net_transfer, frame));
    mep_mr_release(transfer->mr);
    free(transfer);
}

static void ended(struct mep_net_transfer *transfer)
{
    struct mep_rma_op *op = transfer->owner;
    if (op->access.is_for_nic && op->access.fetches) {
        const struct mep_net_atomic *words = (void *)transfer->data;
        mep_gpu_write(&op->access.result, op->received, &words->result, transfer->bytes);
        op->received += transfer->bytes;
    }
    release(op, transfer);
    op->target->window->endpoint->needs_polling--;
    mep_outbox_transfer_ended(op);
}

/* Its data is `room` bytes of its own. */
static struct mep_net_transfer *new_transfer(struct mep_rma_op *op, enum mep_net_transfer_kind kind,
                                             ptrdiff_t start, size_t bytes, size_t room)
{
    const struct mep_target *target = op->target;
    struct mep_net_transfer *transfer = mep_alloc(sizeof *transfer + room);
    *transfer = (struct mep_net_transfer){.kind = kind,
                                          .peer = target->peer,
                                          .bytes = bytes,
                                          .ended = ended,
                                          .owner = op,
                                          .data = (char *)transfer->frame,
                                          .endpoint = target->window->endpoint->index,
                                          .tag = target->card->key,
                                          .remote_address = target->card->address +
                                                            (uint64_t)(op->access.place + start)};
    return transfer;
}

static struct mep_net_transfer *next_block(struct mep_rma_op *op)
{
    const struct mep_rma_access *access = &op->access;
    const struct mep_gpu_buffer *buffer = buffer_of(access);
    size_t most =
        mep_min(access->bytes - op->sent, network_of(op->target->window)->largest_transfer);
    struct mep_run there = block_at(access->layout, op->sent, most);
    struct mep_run here = block_at(buffer->layout, op->sent, there.block_bytes);
    char *data = (char *)((uintptr_t)buffer->start + (uintptr_t)here.start);
    bool copies = mep_remote_copies(access);
    struct mep_net_transfer *transfer =
        new_transfer(op, access->fetches ? MEP_BULK_READ : MEP_BULK_WRITE, there.start,
                     here.block_bytes, copies ? here.block_bytes : 0);
    transfer->data = copies ? memcpy(transfer->data, data, transfer->bytes) : data;
    return transfer;
}

static struct mep_net_transfer *next_element(struct mep_rma_op *op)
{
    static const enum mep_net_transfer_kind kinds[] = {[MEP_REPLACE] = MEP_ATOMIC_REPLACE,
                                                       [MEP_ADD] = MEP_ATOMIC_ADD,
                                                       [MEP_SWAP] = MEP_ATOMIC_SWAP};
    const struct mep_rma_access *access = &op->access;
    size_t bytes = access->element_bytes;
    bool changes = op->sent < access->changed_bytes;
    struct mep_net_atomic words = {0};
    if (access->action == MEP_SWAP) {
        memcpy(&words.operand, access->swapped, bytes);
        memcpy(&words.expected, access->swapped + bytes, bytes);
    } else if (changes) {
        mep_gpu_read(&access->operand, op->sent, &words.operand, bytes);
    }
    struct mep_net_transfer *transfer =
        new_transfer(op, changes ? kinds[access->action] : MEP_ATOMIC_READ,
                     block_at(access->layout, op->sent, bytes).start, bytes, sizeof words);
    memcpy(transfer->data, &words, sizeof words);
    return transfer;
}

/* A packet's atomic would not be atomic with those of other ranks, but a port's frames are always
 * registered. Returns false if none is free now. */
static bool move_to_frame(const struct mep_rma_op *op, struct mep_net_transfer *transfer)
{
    static const atomic_uint none_in_flight;
    struct mep_net_transfer *frame = mep_port_take_frame(port_of(op->target), &none_in_flight);
    bool is_registered = frame && !frame->is_spare;
    if (is_registered)
        transfer->data = memcpy(frame->frame, transfer->data, sizeof(struct mep_net_atomic));
    else if (frame)
        mep_port_return_frame(port_of(op->target), frame);
    return is_registered;
}

static bool acquire(const struct mep_rma_op *op, struct mep_net_transfer *transfer)
{
    struct mep_network *network = network_of(op->target->window);
    if (transfer->data == (char *)transfer->frame && !network->registers_locally)
        return true;
    bool is_atomic = op->access.is_for_nic;
    unsigned access = is_atomic            ? MEP_MR_SOURCE | MEP_MR_DESTINATION
                      : op->access.fetches ? MEP_MR_DESTINATION
                                           : MEP_MR_SOURCE;
    return mep_mr_acquire(network, port_of(op->target), transfer->data,
                          is_atomic ? sizeof(struct mep_net_atomic) : transfer->bytes, access,
                          &transfer->mr) ||
           (is_atomic && move_to_frame(op, transfer));
}

/* For the rest of this operation alone. */
static void turn_to_packets(struct mep_rma_op *op)
{
    MEP_TRACE(MEP_TRACE_PROTOCOL, "%zu bytes of a %s go in packets: they are not registered",
              op->access.bytes - op->sent, op->access.fetches ? "get" : "put");
    op->way = MEP_BY_PACKETS;
    op->received = op->sent;
}

int mep_remote_post(struct mep_rma_op *op)
{
    struct mep_target *target = op->target;
    while (op->sent < op->access.bytes) {
        if (target->outbox.transfers >= (op->access.is_for_nic ? 1 : MOST_TRANSFERS))
            return -EBUSY;
        struct mep_net_transfer *transfer =
            op->access.is_for_nic ? next_element(op) : next_block(op);
        size_t bytes = transfer->bytes;
        bool is_acquired = acquire(op, transfer);
        if (!is_acquired && !op->access.is_for_nic)
            turn_to_packets(op);
        if (!is_acquired || mep_port_post_bulk(port_of(target), transfer, route_to(target))) {
            release(op, transfer);
            return -EAGAIN;
        }
        op->sent += bytes;
        op->transfers++;
        target->outbox.transfers++;
        target->window->endpoint->needs_polling++;
    }
    return 0;
}
