/* Many ranks in one thread, on a transport that buffers without end. A test decides when there is
 * room, and how many packets a poll delivers. */
#ifndef TEST_QUEUED_RANKS_H
#define TEST_QUEUED_RANKS_H

#include "harness.h"
#include "p2p/receive.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include "util/settings.h"
#include <limits.h>
#include <stdlib.h>

enum { MAX_RANKS = 40, PACKET_BYTES = 16 << 10, EAGER_BYTES = 2 * PACKET_BYTES };

struct packet {
    struct mep_list link;
    unsigned sender;
    size_t bytes;
    struct mep_header header[];
};

static struct {
    unsigned count;
    bool apart; /* each is a job of its own */
    struct mep_job jobs[MAX_RANKS];
    struct mep_list inboxes[MAX_RANKS];
    struct packet *reserved;
    bool full;
    unsigned deliveries; /* that a poll may make */
    unsigned credit_packets;
} ranks;

static uint32_t peer_of(unsigned rank)
{
    return rank + ranks.apart;
}

static unsigned rank_of(const struct mep_endpoint *endpoint)
{
    return (unsigned)(endpoint->job - ranks.jobs);
}

static struct mep_endpoint *endpoint_of(unsigned rank)
{
    return ranks.jobs[rank].endpoints[0];
}

static bool queue_reaches(const struct mep_job *job, uint32_t peer)
{
    (void)job, (void)peer;
    return true;
}

static struct mep_link *queue_attach(struct mep_endpoint *endpoint)
{
    (void)endpoint;
    return mep_alloc_lines(sizeof(struct mep_link));
}

static void queue_detach(struct mep_link *link)
{
    free(link);
}

static struct mep_conn *queue_connect(struct mep_link *link, uint32_t peer)
{
    (void)link, (void)peer;
    struct mep_conn *conn = mep_alloc_lines(sizeof *conn);
    conn->eager_threshold = EAGER_BYTES;
    conn->packet_bytes = PACKET_BYTES;
    return conn;
}

static void *queue_reserve(struct mep_conn *conn, size_t bytes)
{
    if (ranks.full)
        return NULL;
    ranks.reserved = mep_alloc(sizeof *ranks.reserved + bytes);
    *ranks.reserved = (struct packet){.sender = rank_of(conn->endpoint), .bytes = bytes};
    return ranks.reserved->header;
}

static int queue_commit(struct mep_conn *conn, size_t bytes)
{
    (void)bytes;
    unsigned kind = ranks.reserved->header->kind;
    ranks.credit_packets += kind == MEP_PACKET_CREDIT_REQUEST || kind == MEP_PACKET_CREDIT;
    mep_list_append(&ranks.inboxes[conn->peer - ranks.apart], &ranks.reserved->link);
    return 0;
}

/* The receiver then reads the sender's buffer, so a send that ends too soon is noticed. */
static void queue_register(struct mep_op *op, struct mep_control *rts)
{
    rts->address = (uintptr_t)op->data;
}

static void queue_fetch(struct mep_op *op)
{
    memcpy(op->data, (const void *)(uintptr_t)op->peer_address, mep_op_accepted(op));
    mep_rendezvous_fin(op);
}

static int queue_poll(struct mep_link *link)
{
    struct mep_list *inbox = &ranks.inboxes[rank_of(link->endpoint)];
    unsigned count = 0;
    for (; count < ranks.deliveries && !mep_list_empty(inbox); count++) {
        struct packet *packet = MEP_CONTAINER(inbox->next, struct packet, link);
        inbox->next = packet->link.next;
        inbox->next->prev = inbox;
        mep_packet_arrived(mep_endpoint_conn(link->endpoint, peer_of(packet->sender)),
                           packet->header, packet->bytes);
        free(packet);
    }
    return (int)count;
}

static void ranks_start(unsigned count, bool apart, int64_t limit_bytes)
{
    static const struct mep_transport transport = {.reaches = queue_reaches,
                                                   .attach = queue_attach,
                                                   .connect = queue_connect,
                                                   .reserve = queue_reserve,
                                                   .commit = queue_commit,
                                                   .register_memory = queue_register,
                                                   .fetch = queue_fetch,
                                                   .poll = queue_poll,
                                                   .detach = queue_detach};
    mep_settings.unreceived_limit = limit_bytes;
    mep_lock_setup();
    ranks.count = count;
    ranks.apart = apart;
    ranks.full = false;
    ranks.credit_packets = 0;
    for (unsigned rank = 0; rank < count; rank++) {
        mep_list_init(&ranks.inboxes[rank]);
        ranks.jobs[rank] = (struct mep_job){.rank = apart ? 0 : rank,
                                            .size = apart ? 1 : count,
                                            .endpoint_count = 1,
                                            .transport_count = 1,
                                            .transports = {&transport}};
        mep_job_start(&ranks.jobs[rank]);
    }
}

static int rank_poll(unsigned rank, unsigned deliveries)
{
    ranks.deliveries = deliveries;
    mep_endpoint_enter(endpoint_of(rank));
    int events = mep_endpoint_poll(endpoint_of(rank), true);
    mep_endpoint_leave(endpoint_of(rank));
    return events;
}

/* Polls all until nothing happens. */
static void ranks_settle(void)
{
    ranks.full = false;
    for (int events = 1; events;) {
        events = 0;
        for (unsigned rank = 0; rank < ranks.count; rank++)
            events += rank_poll(rank, UINT_MAX);
    }
}

static void ranks_stop(void)
{
    for (unsigned rank = 0; rank < ranks.count; rank++) {
        CHECK(mep_list_empty(&ranks.inboxes[rank]));
        mep_job_stop(&ranks.jobs[rank]);
    }
}

#endif
