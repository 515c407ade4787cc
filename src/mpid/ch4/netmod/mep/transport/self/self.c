/* The transport from a process to itself. */
#include "p2p/receive.h"
#include "p2p/rendezvous.h"
#include <errno.h>
#include <stdlib.h>

enum { DEFAULT_THRESHOLD = 64 << 10, PACKET_BYTES = 1 << 20 };

struct queued {
    struct mep_list link;
    size_t bytes;
    struct mep_header packet[];
};

struct self_link {
    struct mep_link base;
    /* Packets wait for a poll, because a handler may send and must not be entered twice. */
    struct mep_list packets;
    struct mep_task delivery;
    struct queued *reserved;
};

static struct self_link *self_of(struct mep_link *link)
{
    return MEP_CONTAINER(link, struct self_link, base);
}

static bool reaches(const struct mep_job *job, uint32_t peer)
{
    return peer == job->rank;
}

static struct queued *pop(struct self_link *self)
{
    struct queued *queued = MEP_CONTAINER(self->packets.next, struct queued, link);
    self->packets.next = queued->link.next;
    self->packets.next->prev = &self->packets;
    return queued;
}

static int deliver(struct mep_task *task)
{
    struct self_link *self = MEP_CONTAINER(task, struct self_link, delivery);
    struct mep_endpoint *endpoint = self->base.endpoint;
    int events = 0;
    for (; !mep_list_empty(&self->packets); events++) {
        struct queued *queued = pop(self);
        mep_packet_arrived(endpoint->conns[endpoint->job->rank], queued->packet, queued->bytes);
        free(queued);
    }
    mep_task_cancel(endpoint, task);
    return events;
}

static struct mep_link *attach(struct mep_endpoint *endpoint)
{
    (void)endpoint;
    struct self_link *self = mep_alloc_lines(sizeof *self);
    mep_list_init(&self->packets);
    self->delivery.run = deliver;
    return &self->base;
}

static struct mep_conn *connect_to(struct mep_link *link, uint32_t peer)
{
    (void)link, (void)peer;
    int64_t threshold = mep_settings.shm_eager_threshold;
    struct mep_conn *conn = mep_alloc_lines(sizeof *conn);
    conn->eager_threshold = threshold == MEP_AUTO ? DEFAULT_THRESHOLD : (size_t)threshold;
    conn->packet_bytes = PACKET_BYTES;
    return conn;
}

static void *reserve(struct mep_conn *conn, size_t bytes)
{
    struct self_link *self = self_of(conn->link);
    self->reserved = mep_alloc(sizeof *self->reserved + bytes);
    return self->reserved->packet;
}

static int commit(struct mep_conn *conn, size_t bytes)
{
    struct self_link *self = self_of(conn->link);
    self->reserved->bytes = bytes;
    mep_list_append(&self->packets, &self->reserved->link);
    mep_task_post(conn->endpoint, &self->delivery);
    mep_endpoint_wake_waiters(conn->endpoint);
    return 0;
}

static int send_eager(struct mep_conn *conn, uint32_t context, int32_t source, int32_t tag,
                      const void *data, size_t bytes)
{
    /* It must not overtake what is queued. */
    if (MEP_UNLIKELY(!mep_list_empty(&self_of(conn->link)->packets)))
        return -EAGAIN;
    mep_eager_arrived(conn, (struct mep_key){context, source, tag}, 0, data, bytes);
    mep_endpoint_wake_waiters(conn->endpoint);
    return 0;
}

static void register_memory(struct mep_op *op, struct mep_control *rts)
{
    rts->address = (uintptr_t)op->data;
}

static void fetch(struct mep_op *op)
{
    memcpy(op->data, (const void *)(uintptr_t)op->peer_address, mep_op_accepted(op));
    mep_rendezvous_fin(op);
}

static void detach(struct mep_link *link)
{
    struct self_link *self = self_of(link);
    while (!mep_list_empty(&self->packets))
        free(pop(self));
    free(self);
}

const struct mep_transport mep_self_transport = {
    .reaches = reaches,
    .attach = attach,
    .connect = connect_to,
    .reserve = reserve,
    .commit = commit,
    .send_eager = send_eager,
    .register_memory = register_memory,
    .fetch = fetch,
    .detach = detach,
};
