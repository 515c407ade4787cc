#include "memory/gpu/message.h"

#include "memory/gpu/copy.h"
#include "memory/gpu/pinned.h"
#include "p2p/send.h"
#include "transport/net/network.h"
#include <stdlib.h>

struct adopted {
    struct mep_device_data device;
    struct mep_layout stand_in;
    struct mep_gpu_buffer buffer;
    struct mep_op *op;
    void (*done)(struct mep_op *op);
    char *parts; /* of a message that comes in several packets */
};

/* A short send, which leaves from a copy. */
struct staged {
    void (*done)(struct mep_op *op);
    char data[];
};

static struct adopted *adopted_of(const struct mep_device_data *device)
{
    return MEP_CONTAINER(device, struct adopted, device);
}

static void read_part(const struct mep_device_data *device, size_t offset, void *to, size_t bytes)
{
    mep_gpu_read(&adopted_of(device)->buffer, offset, to, bytes);
}

/* One copy for the whole message costs little more than one for a packet. */
static void write_part(const struct mep_device_data *device, size_t offset, const void *from,
                       size_t bytes)
{
    struct adopted *adopted = adopted_of(device);
    size_t total = mep_op_accepted(adopted->op);
    if (!bytes)
        return;
    if (bytes < total) {
        if (!adopted->parts)
            adopted->parts = mep_alloc(total);
        memcpy(adopted->parts + offset, from, bytes);
        from = adopted->parts;
    }
    if (offset + bytes == total)
        mep_gpu_write(&adopted->buffer, 0, from, total);
}

static void follow(const struct mep_device_data *device, struct mep_op *op)
{
    adopted_of(device)->op = op;
}

static void adopted_done(struct mep_op *op)
{
    struct adopted *adopted = adopted_of(mep_op_device(op));
    op->layout = adopted->buffer.layout;
    op->done = adopted->done;
    free(adopted->parts);
    free(adopted);
    op->done(op);
}

void mep_gpu_adopt(struct mep_op *op, const struct mep_gpu_buffer *buffer)
{
    struct adopted *adopted = mep_alloc(sizeof *adopted);
    *adopted = (struct adopted){.device = {.read = read_part,
                                           .write = write_part,
                                           .follow = follow,
                                           .ordinal = buffer->ordinal},
                                .stand_in.device = &adopted->device,
                                .buffer = *buffer,
                                .op = op,
                                .done = op->done};
    op->layout = &adopted->stand_in;
    op->done = adopted_done;
}

struct mep_gpu_buffer mep_gpu_buffer_of(const struct mep_op *op)
{
    const struct mep_device_data *device = mep_op_device(op);
    return device ? adopted_of(device)->buffer
                  : (struct mep_gpu_buffer){.start = op->data, .layout = op->layout};
}

/* Omni-Path's is PSM2's own threshold for staging. For other NICs, MEP_AUTO is no limit. */
static int64_t longest_direct_send(const struct mep_network *network)
{
    enum { OMNI_PATH_BYTES = 30000 };
    if (mep_settings.gpudirect_send_thresh != MEP_AUTO)
        return mep_settings.gpudirect_send_thresh;
    bool is_omni_path = !strcmp(network->provider, "psm2") || !strcmp(network->provider, "opx");
    return is_omni_path ? OMNI_PATH_BYTES : MEP_AUTO;
}

static bool suits_nic(struct mep_conn *conn, const struct mep_gpu_buffer *buffer,
                      enum mep_direction direction, size_t bytes)
{
    const struct mep_transport *transport = conn->link->transport;
    if (mep_settings.gpudirect == MEP_SWITCH_OFF || !transport->takes_device)
        return false;
    int64_t most = direction == MEP_TO_BUFFER ? mep_settings.gpudirect_recv_thresh
                                              : longest_direct_send(conn->endpoint->job->network);
    if ((most != MEP_AUTO && bytes > (size_t)most) || mep_gpu_runtime.suits_cpu(direction, bytes) ||
        buffer->layout || buffer->driver_only)
        return false;
    /* The network's library calls the driver too. */
    mep_gpu_runtime.enter(buffer->context);
    bool takes = transport->takes_device(conn, buffer->start, bytes, buffer->ordinal);
    mep_gpu_runtime.leave();
    return takes;
}

bool mep_gpu_is_direct(struct mep_conn *conn, const struct mep_op *op, enum mep_direction direction,
                       size_t bytes)
{
    const struct mep_device_data *device = mep_op_device(op);
    return device && suits_nic(conn, &adopted_of(device)->buffer, direction, bytes);
}

static void staged_done(struct mep_op *op)
{
    struct staged *staged = MEP_CONTAINER(op->data, struct staged, data);
    op->done = staged->done;
    free(staged);
    op->done(op);
}

void mep_gpu_send(struct mep_endpoint *endpoint, uint32_t peer, struct mep_op *op,
                  const struct mep_gpu_buffer *buffer)
{
    struct mep_conn *conn = mep_endpoint_conn(endpoint, peer);
    /* The shortest stay eager even without GDRCopy: a rendezvous would cost them more. */
    bool direct = op->bytes > (size_t)mep_settings.gdr_copy_send_thresh &&
                  suits_nic(conn, buffer, MEP_FROM_BUFFER, op->bytes);
    if (direct || op->bytes > mep_min(conn->eager_threshold, MEP_CHUNK_BYTES)) {
        mep_gpu_adopt(op, buffer);
        struct mep_device_data *device = &adopted_of(mep_op_device(op))->device;
        device->direct = direct;
        device->eager = !op->synchronous && op->bytes <= conn->eager_threshold;
        /* So that it takes a rendezvous, whatever the eager threshold. */
        op->synchronous = true;
    } else if (!conn->quick_bytes || !mep_credit_is_left(conn)) {
        /* It has to wait, and a flood of copies would fill the host's memory. */
        mep_gpu_adopt(op, buffer);
    } else {
        struct staged *staged = mep_alloc(sizeof *staged + op->bytes);
        mep_gpu_read(buffer, 0, staged->data, op->bytes);
        staged->done = op->done;
        op->data = staged->data;
        op->layout = NULL;
        op->done = staged_done;
    }
    mep_send(endpoint, peer, op);
}
