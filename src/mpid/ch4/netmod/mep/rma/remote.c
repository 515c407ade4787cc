#include "rma/remote.h"

#include "p2p/runs.h"
#include "transport/net/conn.h"
#include <errno.h>
#include <stdlib.h>

enum {
    COPIED_BYTES = 1024,
    /* Shorter blocks are packed into packets faster than the NIC takes them one by one. */
    LONG_BLOCK_BYTES = 8 << 10,
    MOST_TRANSFERS = 256, /* to one target */
};

static const struct mep_network *network_of(const struct mep_window *window)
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
    if (network_of(window)->rma_for_windows &&
        mep_port_register(mep_net_open_port(window->endpoint), window->base, window->bytes, true,
                          &window->registration))
        window->endpoint->needs_polling += is_emulated(window);
}

void mep_remote_deregister(struct mep_window *window)
{
    if (!window->registration.handle)
        return;
    window->endpoint->needs_polling -= is_emulated(window);
    mep_port_deregister(mep_net_open_port(window->endpoint), &window->registration);
}

void mep_remote_forget(struct mep_target *target)
{
    if (target->has_key)
        mep_port_drop_key(mep_net_open_port(target->window->endpoint), target->card->key);
    free(target->card);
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

/* A window's memory is registered on its endpoint's own port. */
static bool has_route(struct mep_target *target)
{
    struct mep_net_conn *conn = mep_net_conn_of(mep_target_conn(target));
    mep_wireup_begin(conn);
    return conn->route != MEP_NO_ROUTE;
}

static bool has_key(struct mep_target *target)
{
    struct mep_net_conn *conn = mep_net_conn_of(mep_target_conn(target));
    if (!network_of(target->window)->driver->make_key || target->has_key)
        return true;
    return target->has_key = mep_port_make_key(mep_net_port(conn->base.link), conn->route,
                                               &target->card->rkey, &target->card->key);
}

enum mep_way mep_remote_choose(struct mep_target *target, const struct mep_rma_access *access)
{
    const struct mep_window *window = target->window;
    const struct mep_conn *conn = mep_target_conn(target);
    if (!window->is_exposed || !network_of(window)->rma_for_windows || window->is_dynamic ||
        !conn->link->transport->poll_is_syscall || target->seat != MEP_NO_SEAT ||
        mep_action_is_atomic(access->action) || buffer_of(access)->context)
        return MEP_BY_PACKETS;
    bool is_long = access->bytes > conn->packet_bytes;
    if ((!is_long && is_emulated(window)) || !has_long_blocks(access->layout, access->bytes) ||
        !has_long_blocks(buffer_of(access)->layout, access->bytes))
        return MEP_BY_PACKETS;

    mep_target_inquire(target);
    if (target->is_known && !target->card)
        return MEP_BY_PACKETS;
    if (!target->is_known || !has_route(target) || target->outbox.lock_state)
        return is_long ? MEP_BY_EITHER : MEP_BY_PACKETS;
    return has_key(target) ? MEP_BY_NIC : MEP_BY_PACKETS;
}

bool mep_remote_copies(const struct mep_rma_access *access)
{
    return access->action == MEP_PUT && access->bytes <= COPIED_BYTES;
}

static void ended(struct mep_net_transfer *transfer)
{
    struct mep_rma_op *op = transfer->owner;
    free(transfer);
    op->target->window->endpoint->needs_polling--;
    mep_outbox_transfer_ended(op);
}

static struct mep_net_transfer *next_transfer(struct mep_rma_op *op)
{
    const struct mep_rma_access *access = &op->access;
    const struct mep_target *target = op->target;
    const struct mep_gpu_buffer *buffer = buffer_of(access);
    size_t most = mep_min(access->bytes - op->sent, network_of(target->window)->largest_transfer);
    struct mep_run there = block_at(access->layout, op->sent, most);
    struct mep_run here = block_at(buffer->layout, op->sent, there.block_bytes);
    char *data = (char *)((uintptr_t)buffer->start + (uintptr_t)here.start);
    bool copies = mep_remote_copies(access);
    struct mep_net_transfer *transfer =
        mep_alloc(sizeof *transfer + (copies ? here.block_bytes : 0));
    *transfer = (struct mep_net_transfer){
        .kind = access->fetches ? MEP_BULK_READ : MEP_BULK_WRITE,
        .peer = target->peer,
        .bytes = here.block_bytes,
        .ended = ended,
        .owner = op,
        .data = copies ? (char *)transfer->frame : data,
        .endpoint = target->window->endpoint->index,
        .tag = target->card->key,
        .remote_address = target->card->address + (uint64_t)(access->place + there.start)};
    if (copies)
        memcpy(transfer->data, data, transfer->bytes);
    return transfer;
}

int mep_remote_post(struct mep_rma_op *op)
{
    struct mep_target *target = op->target;
    struct mep_net_conn *conn = mep_net_conn_of(mep_target_conn(target));
    while (op->sent < op->access.bytes) {
        if (target->outbox.transfers == MOST_TRANSFERS)
            return -EBUSY;
        struct mep_net_transfer *transfer = next_transfer(op);
        size_t bytes = transfer->bytes;
        if (mep_port_post_bulk(mep_net_port(conn->base.link), transfer, conn->route)) {
            free(transfer);
            return -EAGAIN;
        }
        op->sent += bytes;
        op->transfers++;
        target->outbox.transfers++;
        conn->base.endpoint->needs_polling++;
    }
    return 0;
}
