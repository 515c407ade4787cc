/* Packets through inboxes and lanes. */
#include "transport/shm/shm.h"

#include "engine/owner.h"
#include "memory/arena.h"
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "transport/shm/cma.h"
#include "transport/shm/conn.h"
#include <errno.h>
#include <stdlib.h>

enum {
    DEFAULT_THRESHOLD = 32 << 10,
    PACKET_BYTES = MEP_RECORD_BYTES - sizeof(struct mep_ring_record),
    OVERLAP_BYTES = 4096,
    /* A sender earns a lane with 64 short messages, or with fewer long ones. */
    MERIT_PER_PACKET = 1024,
    LANE_MERIT = 64 * MERIT_PER_PACKET,
    /* From one ring in one poll, so that no sender shuts out the others. */
    BURST_RECORDS = 64,
};

void mep_shm_start(struct mep_job *job)
{
    struct mep_segment *segment = job->segment;
    if (mep_settings.shm_lmt == MEP_LMT_AUTO || mep_settings.shm_lmt == MEP_LMT_DIRECT)
        mep_cma_publish(segment);
    mep_segment_open_rings(segment, job->endpoint_count);
    job->doorbell = &mep_segment_self(segment)->doorbell;
}

static bool reaches(const struct mep_job *job, uint32_t peer)
{
    return mep_segment_member(job->segment, peer) >= 0;
}

static struct mep_link *attach(struct mep_endpoint *endpoint)
{
    (void)endpoint;
    struct mep_shm_link *link = mep_alloc_lines(sizeof *link);
    return &link->base;
}

static void detach(struct mep_link *link)
{
    for (struct mep_conn *conn = link->endpoint->first_conn; conn; conn = conn->next) {
        if (conn->link == link)
            free(mep_shm_conn_of(conn)->choosers);
    }
    free(mep_shm_link_of(link));
}

static size_t eager_threshold(void)
{
    if (mep_settings.shm_lmt == MEP_LMT_OFF)
        return SIZE_MAX;
    int64_t threshold = mep_settings.shm_eager_threshold;
    return threshold == MEP_AUTO ? DEFAULT_THRESHOLD : (size_t)threshold;
}

static struct mep_conn *connect_to(struct mep_link *link, uint32_t peer)
{
    const struct mep_segment *segment = link->endpoint->job->segment;
    struct mep_shm_conn *conn = mep_alloc_lines(sizeof *conn);
    conn->base.eager_threshold = eager_threshold();
    conn->base.packet_bytes = PACKET_BYTES;
    conn->base.overlap_bytes = OVERLAP_BYTES;
    conn->member = (unsigned)mep_segment_member(segment, peer);
    conn->armed = &segment->directory->members[conn->member].doorbell.armed[link->endpoint->index];
    conn->own_member = segment->self;
    conn->lane = -1;
    return &conn->base;
}

/* The announcement is the sender's last packet in the inbox, which keeps its packets in order. */
static void move_to_lane(struct mep_shm_conn *conn)
{
    const struct mep_segment *segment = mep_shm_segment_of(conn);
    MEP_ASSERT(!conn->in_lane);
    struct mep_header *header = mep_inbox_reserve(&conn->writer, sizeof *header);
    if (!header)
        return;
    *header = (struct mep_header){.kind = MEP_PACKET_LANE, .tag = conn->lane};
    mep_writer_commit(&conn->writer, sizeof *header, conn->own_member);
    conn->writer =
        (struct mep_writer){.ring = mep_segment_lane(segment, conn->writer.ring, conn->lane)};
    conn->in_lane = true;
    mep_owner_add_memory(conn->base.endpoint, conn->writer.ring, sizeof(struct mep_ring));
}

static __attribute__((noinline)) void *reserve_without_lane(struct mep_shm_conn *conn, size_t bytes)
{
    const struct mep_segment *segment = mep_shm_segment_of(conn);
    if (!conn->writer.ring)
        conn->writer.ring =
            mep_segment_open_inbox(segment, conn->member, conn->base.endpoint->index);
    if (conn->lane_merit < LANE_MERIT) {
        conn->lane_merit += MERIT_PER_PACKET + bytes;
        if (conn->lane_merit >= LANE_MERIT)
            conn->lane = mep_segment_claim_lane(segment, conn->writer.ring);
    }
    if (conn->lane >= 0)
        move_to_lane(conn);
    return conn->in_lane ? mep_lane_reserve(&conn->writer, bytes)
                         : mep_inbox_reserve(&conn->writer, bytes);
}

/* Returns 0, so that a send can end in it. */
static __attribute__((noinline, cold)) int wake(struct mep_shm_conn *conn, unsigned sleepers)
{
    mep_doorbell_wake(&mep_shm_segment_of(conn)->directory->members[conn->member].doorbell,
                      conn->base.endpoint->index, sleepers);
    return 0;
}

MEP_INLINE int ring(struct mep_shm_conn *conn, unsigned sleepers)
{
    return mep_doorbell_is_armed(conn->armed, sleepers) ? wake(conn, sleepers) : 0;
}

MEP_INLINE void *find_room(struct mep_shm_conn *conn, size_t bytes)
{
    MEP_ASSERT(mep_lock_is_held(&conn->base.endpoint->lock));
    return MEP_LIKELY(conn->in_lane) ? mep_lane_reserve(&conn->writer, bytes)
                                     : reserve_without_lane(conn, bytes);
}

static void *reserve(struct mep_conn *base, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(base);
    void *room = find_room(conn, bytes);
    if (MEP_UNLIKELY(!room))
        ring(conn, MEP_BELL_WAITER | MEP_BELL_BACKGROUND);
    return room;
}

/* Whether a packet should not wait for its receiver's next call. */
static bool is_urgent(enum mep_packet_kind kind)
{
    return kind != MEP_PACKET_EAGER && kind != MEP_PACKET_FIRST && kind != MEP_PACKET_FIN &&
           kind != MEP_PACKET_SHARE && kind != MEP_PACKET_CREDIT;
}

static int commit(struct mep_conn *base, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(base);
    const struct mep_header *header =
        (void *)mep_ring_at(conn->writer.ring, conn->writer.position)->packet;
    if (header->kind != MEP_PACKET_MORE)
        conn->urgent = is_urgent(header->kind);
    mep_writer_commit(&conn->writer, bytes, conn->own_member);
    return ring(conn, MEP_BELL_WAITER | (conn->urgent ? MEP_BELL_BACKGROUND : 0));
}

static int send_eager(struct mep_conn *base, uint32_t context, int32_t source, int32_t tag,
                      const void *data, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(base);
    struct mep_header *header = find_room(conn, sizeof *header + bytes);
    if (MEP_UNLIKELY(!header))
        return -EAGAIN;
    /* The reader polls the header's line, so write it last and all at once. */
    mep_copy(header + 1, data, bytes);
    *header = (struct mep_header){MEP_PACKET_EAGER, 0, context, source, tag};
    mep_writer_commit(&conn->writer, sizeof *header + bytes, conn->own_member);
    return ring(conn, MEP_BELL_WAITER);
}

static void add_lane(struct mep_shm_link *link, struct mep_conn *conn, unsigned lane)
{
    const struct mep_segment *segment = conn->endpoint->job->segment;
    unsigned count = atomic_load_explicit(&link->lane_count, memory_order_relaxed);
    mep_require(conn, lane < MEP_MAX_LANES && count < MEP_MAX_LANES, "it names no lane");
    link->lanes[count] =
        (struct mep_shm_lane){{mep_segment_lane(segment, link->inbox.ring, lane), 0}, conn};
    /* Release, paired with the acquire in peek. */
    atomic_store_explicit(&link->lane_count, count + 1, memory_order_release);
}

static struct mep_conn *sender_of(struct mep_endpoint *endpoint, unsigned member)
{
    const struct mep_segment *segment = endpoint->job->segment;
    if (member >= segment->member_count || member == segment->self)
        mep_die("a damaged packet came through shared memory: its sender is unknown");
    return mep_endpoint_conn(endpoint, segment->peers[member]);
}

/* `sender` is NULL for the inbox. */
MEP_INLINE int drain(struct mep_shm_link *link, struct mep_reader *reader, struct mep_conn *sender)
{
    struct mep_endpoint *endpoint = link->base.endpoint;
    bool awaited = !mep_queue_empty(&endpoint->posted);
    int count = 0;
    while (count < BURST_RECORDS) {
        struct mep_ring_record *record = mep_ring_record(reader->ring, reader->position);
        if (!record)
            break;
        struct mep_header *packet = (struct mep_header *)(void *)record->packet;
        struct mep_conn *conn = sender ? sender : sender_of(endpoint, record->sender);
        size_t bytes = record->bytes;
        mep_require(conn, bytes >= sizeof *packet && bytes <= PACKET_BYTES, "its length is wrong");
        if (!sender && packet->kind == MEP_PACKET_LANE)
            add_lane(link, conn, (unsigned)packet->tag);
        else
            mep_packet_arrived(conn, packet, bytes);
        mep_reader_release(reader, bytes);
        count++;
        /* What follows the last posted receive is better left here than copied twice. */
        if (awaited && mep_queue_empty(&endpoint->posted))
            break;
    }
    return count;
}

static __attribute__((noinline)) int drain_inbox(struct mep_shm_link *link)
{
    return drain(link, &link->inbox, NULL);
}

static int poll_link(struct mep_link *base)
{
    struct mep_shm_link *link = mep_shm_link_of(base);
    MEP_ASSERT(mep_lock_is_held(&base->endpoint->lock));
    if (MEP_UNLIKELY(!link->inbox.ring)) {
        const struct mep_segment *segment = base->endpoint->job->segment;
        if (!mep_segment_inbox_is_open(segment, segment->self, base->endpoint->index))
            return 0;
        link->inbox.ring = mep_segment_inbox(segment, segment->self, base->endpoint->index);
        mep_owner_add_memory(base->endpoint, link->inbox.ring, sizeof(struct mep_ring));
    }
    int events = mep_ring_record(link->inbox.ring, link->inbox.position) ? drain_inbox(link) : 0;
    unsigned lanes = atomic_load_explicit(&link->lane_count, memory_order_relaxed);
    for (struct mep_shm_lane *lane = link->lanes; lane < link->lanes + lanes; lane++) {
        if (mep_ring_record(lane->reader.ring, lane->reader.position))
            events += drain(link, &lane->reader, lane->conn);
    }
    return events;
}

/* Senders ring by themselves. */
static enum mep_work peek(struct mep_link *base, bool arm)
{
    (void)arm;
    struct mep_shm_link *link = mep_shm_link_of(base);
    const struct mep_segment *segment = base->endpoint->job->segment;
    unsigned index = base->endpoint->index;
    if (!mep_segment_inbox_is_open(segment, segment->self, index))
        return MEP_WORK_NONE;
    bool news = mep_ring_has_news(mep_segment_inbox(segment, segment->self, index));
    unsigned lanes = atomic_load_explicit(&link->lane_count, memory_order_acquire);
    for (unsigned i = 0; i < lanes && !news; i++)
        news = mep_ring_has_news(link->lanes[i].reader.ring);
    return news ? MEP_WORK_WAITING : MEP_WORK_NONE;
}

static void stop(struct mep_job *job)
{
    const struct mep_segment *segment = job->segment;
    mep_cma_withdraw(segment);
    mep_arena_drop_views(segment);
    mep_segment_close(job);
}

const struct mep_transport mep_shm_transport = {
    .reaches = reaches,
    .attach = attach,
    .connect = connect_to,
    .reserve = reserve,
    .commit = commit,
    .send_eager = send_eager,
    .register_memory = mep_direct_register,
    .fetch = mep_shm_fetch,
    .fetched = mep_shm_fetched,
    .control = mep_direct_control,
    .poll = poll_link,
    .peek = peek,
    .detach = detach,
    .stop = stop,
};
