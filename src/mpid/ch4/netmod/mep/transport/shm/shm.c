/* Packets through inboxes and lanes. */
#include "transport/shm/shm.h"

#include "engine/owner.h"
#include "memory/arena.h"
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "transport/shm/cma.h"
#include "transport/shm/conn.h"
#include "util/checker.h"
#include "util/trace.h"
#include <errno.h>
#include <stdlib.h>

enum {
    DEFAULT_THRESHOLD = 64 << 10,
    PACKET_BYTES = MEP_RECORD_BYTES - sizeof(struct mep_ring_record),
    /* Up to here, a cell's second cache miss costs more than it saves. */
    SHORT_BYTES = 1024,
    /* More only delays a long copy, which prefetches by itself. */
    PREFETCH_BYTES = 512,
    FAR_PREFETCH_BYTES = (8 << 10) + MEP_LINE_BYTES,
    /* From one ring in one poll, so that no sender shuts out the others. */
    BURST_RECORDS = 64,
};

void mep_shm_start(struct mep_job *job)
{
    struct mep_segment *segment = job->segment;
    /* A checker would not see what peers write, nor the ends of blocks in the arena. */
    if ((mep_settings.shm_lmt == MEP_LMT_AUTO || mep_settings.shm_lmt == MEP_LMT_DIRECT) &&
        !mep_checker_is_on())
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
    struct mep_shm_link *link = mep_alloc_lines(sizeof *link);
    link->mailbox = &mep_segment_self(endpoint->job->segment)->mailbox;
    mep_owner_add_follower(&link->base, endpoint, mep_lane_follow_owner);
    return &link->base;
}

static void detach(struct mep_link *link)
{
    for (struct mep_conn *conn = link->endpoint->first_conn; conn; conn = conn->next) {
        if (conn->link == link)
            free(mep_shm_conn_of(conn)->choosers);
    }
    free(mep_shm_link_of(link)->cells.held);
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
    conn->base.overlap_bytes = MEP_NEAR_OVERLAP_BYTES;
    conn->member = (unsigned)mep_segment_member(segment, peer);
    conn->armed = &segment->directory->members[conn->member].doorbell.armed[link->endpoint->index];
    conn->own_member = segment->self;
    conn->lane = -1;
    MEP_TRACE(MEP_TRACE_PEER, "endpoint %u reaches rank %u through shared memory",
              link->endpoint->index, peer);
    return &conn->base;
}

static __attribute__((noinline)) void *reserve_without_lane(struct mep_shm_conn *conn, size_t bytes)
{
    const struct mep_segment *segment = mep_shm_segment_of(conn);
    if (!conn->writer.ring)
        conn->writer.ring =
            mep_segment_open_inbox(segment, conn->member, conn->base.endpoint->index);
    mep_lane_earn(conn, bytes);
    return conn->writer.in_lane ? mep_lane_reserve(&conn->writer, bytes)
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
    return MEP_LIKELY(conn->writer.in_lane) ? mep_lane_reserve(&conn->writer, bytes)
                                            : reserve_without_lane(conn, bytes);
}

/* Room for a long packet, in a cell if possible. */
static void *find_long_room(struct mep_shm_conn *conn, size_t bytes)
{
    struct mep_shm_link *link = mep_shm_link_of(conn->base.link);
    struct mep_writer *writer = &conn->writer;
    if (writer->in_lane && !find_room(conn, bytes))
        return NULL;
    mep_lane_gauge(conn, bytes);
    if (writer->in_lane && mep_cell_is_at_hand(link)) {
        if (!find_room(conn, sizeof(struct mep_header)))
            return NULL;
        conn->cell = mep_cell_take(link);
        return conn->in_cell = (void *)mep_cell_packet(conn, conn->cell, bytes);
    }
    void *room = find_room(conn, bytes);
    if (room && writer->in_lane) {
        conn->base.non_temporal =
            bytes > MEP_UNSTREAMED_BYTES + sizeof(struct mep_control) &&
            atomic_load_explicit(&writer->ring->gauge.says_far, memory_order_relaxed);
        /* The commit will scrub this line. */
        __builtin_prefetch(mep_ring_at(writer->ring, writer->position + mep_ring_span(bytes)));
    }
    return room;
}

static void *reserve(struct mep_conn *base, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(base);
    base->non_temporal = false;
    void *room = bytes > SHORT_BYTES ? find_long_room(conn, bytes) : find_room(conn, bytes);
    if (MEP_UNLIKELY(!room))
        ring(conn, MEP_BELL_WAITER | MEP_BELL_BACKGROUND);
    return room;
}

/* Whether a packet should not wait for its receiver's next call. */
static bool is_urgent(const struct mep_header *header)
{
    enum mep_packet_kind kind = header->kind;
    if (header->kind == MEP_PACKET_NOTICE)
        return header->context == MEP_LANE_RECALLED;
    if (kind == MEP_PACKET_EAGER || kind == MEP_PACKET_RMA)
        return header->error_bits & MEP_URGENT;
    return kind != MEP_PACKET_FIRST && kind != MEP_PACKET_FIN && kind != MEP_PACKET_SHARE &&
           kind != MEP_PACKET_CREDIT && kind != MEP_PACKET_STAMP;
}

static int commit(struct mep_conn *base, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(base);
    struct mep_header *in_ring =
        (void *)mep_ring_at(conn->writer.ring, conn->writer.position)->packet;
    const struct mep_header *header = conn->in_cell ? conn->in_cell : in_ring;
    if (header->kind != MEP_PACKET_MORE)
        conn->urgent = is_urgent(header);
    if (conn->in_cell) {
        *in_ring = (struct mep_header){MEP_PACKET_NOTICE, 0, MEP_CELL_FILLED, (int32_t)bytes,
                                       (int32_t)conn->cell};
        bytes = sizeof *in_ring;
        conn->in_cell = NULL;
    }
    mep_writer_commit(&conn->writer, bytes, conn->own_member);
    return ring(conn, MEP_BELL_WAITER | (conn->urgent ? MEP_BELL_BACKGROUND : 0));
}

static __attribute__((noinline)) int send_long(struct mep_conn *conn, struct mep_header header,
                                               const void *data, size_t bytes)
{
    struct mep_header *room = reserve(conn, sizeof header + bytes);
    if (!room)
        return -EAGAIN;
    mep_copy_to_peer(room + 1, data, bytes, conn->non_temporal);
    *room = header;
    return commit(conn, sizeof header + bytes);
}

static int send_eager(struct mep_conn *base, uint32_t context, int32_t source, int32_t tag,
                      const void *data, size_t bytes)
{
    struct mep_shm_conn *conn = mep_shm_conn_of(base);
    if (MEP_UNLIKELY(bytes > SHORT_BYTES))
        return send_long(base, (struct mep_header){MEP_PACKET_EAGER, 0, context, source, tag}, data,
                         bytes);
    struct mep_header *header = find_room(conn, sizeof *header + bytes);
    if (MEP_UNLIKELY(!header))
        return -EAGAIN;
    /* The reader polls the header's line, so write it last and all at once. */
    mep_copy(header + 1, data, bytes);
    *header = (struct mep_header){MEP_PACKET_EAGER, 0, context, source, tag};
    mep_writer_commit(&conn->writer, sizeof *header + bytes, conn->own_member);
    return ring(conn, MEP_BELL_WAITER);
}

static struct mep_conn *sender_of(struct mep_endpoint *endpoint, unsigned member)
{
    const struct mep_segment *segment = endpoint->job->segment;
    if (member >= segment->member_count || member == segment->self)
        mep_die("a damaged packet came through shared memory: its sender is unknown");
    return mep_endpoint_conn(endpoint, segment->peers[member]);
}

/* What else an endpoint's user may be waiting for, besides its posted receives. */
static unsigned transfers_under_way(const struct mep_conn *conn)
{
    return conn->endpoint->fetches + conn->endpoint->rendezvous_sends + (conn->filling_op != NULL);
}

static void check_length(const struct mep_conn *conn, size_t bytes)
{
    mep_require(conn, bytes >= sizeof(struct mep_header) && bytes <= PACKET_BYTES,
                "its length is wrong");
}

static void expect_long(struct mep_shm_conn *conn, const char *packet, size_t bytes)
{
    struct mep_cells *cells = &mep_shm_link_of(conn->base.link)->cells;
    cells->turns += cells->turns < MEP_CELLS;
    /* Lines from afar arrive sooner if all are asked for at once. */
    bool is_whole = conn->distance.is_far && bytes <= FAR_PREFETCH_BYTES;
    size_t wanted = is_whole ? bytes : mep_min(bytes, PREFETCH_BYTES);
    for (size_t at = 0; at < wanted; at += MEP_LINE_BYTES)
        __builtin_prefetch(packet + at);
}

/* Returns whether the packet has ended a transfer after which no receive is posted. */
static bool deliver(struct mep_conn *conn, struct mep_header *packet, size_t bytes)
{
    unsigned before = transfers_under_way(conn);
    mep_packet_arrived(conn, packet, bytes);
    return transfers_under_way(conn) < before && mep_queue_empty(&conn->endpoint->posted);
}

static bool deliver_cell(struct mep_shm_conn *conn, uint32_t cell, size_t bytes)
{
    check_length(&conn->base, bytes);
    char *packet = mep_cell_packet(conn, cell, bytes);
    expect_long(conn, packet, bytes);
    bool has_ended = deliver(&conn->base, (void *)packet, bytes);
    mep_cell_keep_or_return(conn, cell);
    return has_ended;
}

static __attribute__((noinline)) bool take_any(struct mep_shm_conn *conn, struct mep_reader *reader,
                                               struct mep_header *packet, size_t bytes)
{
    bool is_notice = packet->kind == MEP_PACKET_NOTICE;
    check_length(&conn->base, bytes);
    if (is_notice && packet->context != MEP_CELL_FILLED) {
        mep_lane_take_notice(conn, reader, *packet, bytes);
        return reader->in_lane && !conn->incoming;
    }
    __builtin_prefetch(mep_ring_at(reader->ring, reader->position + mep_ring_span(bytes)));
    if (bytes > SHORT_BYTES)
        expect_long(conn, (char *)packet, bytes);
    bool has_ended = is_notice ? deliver_cell(conn, (uint32_t)packet->tag, (uint32_t)packet->source)
                               : deliver(&conn->base, packet, bytes);
    mep_reader_release(reader, bytes);
    return has_ended;
}

/* Delivers and frees the record at the reader's position. Returns whether to stop there: at the end
 * of a lane, or of a transfer after which no receive is posted. */
MEP_INLINE bool take(struct mep_conn *conn, struct mep_reader *reader,
                     struct mep_ring_record *record)
{
    struct mep_header *packet = (struct mep_header *)(void *)record->packet;
    size_t bytes = record->bytes;
    if (MEP_UNLIKELY(bytes < sizeof *packet || bytes > SHORT_BYTES ||
                     packet->kind != MEP_PACKET_EAGER))
        return take_any(mep_shm_conn_of(conn), reader, packet, bytes);
    mep_packet_arrived(conn, packet, bytes);
    mep_reader_release(reader, bytes);
    return false;
}

/* A sender that is back in the inbox has written its lane to the end. */
static __attribute__((noinline, cold)) void empty_lane(struct mep_shm_conn *conn)
{
    while (conn->incoming) {
        struct mep_reader *reader = &conn->incoming->reader;
        struct mep_ring_record *record = mep_ring_record(reader->ring, reader->position);
        mep_require(&conn->base, record, "its sender has not left its lane");
        take(&conn->base, reader, record);
    }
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
        struct mep_conn *conn = sender;
        if (!sender) {
            conn = sender_of(endpoint, record->sender);
            if (MEP_UNLIKELY(mep_shm_conn_of(conn)->incoming))
                empty_lane(mep_shm_conn_of(conn));
            mep_lane_count_inbox_packet(link, mep_shm_conn_of(conn));
        }
        count++;
        /* What follows the last posted receive is better left here than copied twice. */
        if (take(conn, reader, record) || (awaited && mep_queue_empty(&endpoint->posted)))
            break;
    }
    return count;
}

static __attribute__((noinline)) int drain_inbox(struct mep_shm_link *link)
{
    return drain(link, &link->inbox, NULL);
}

MEP_INLINE int poll_rings(struct mep_shm_link *link)
{
    struct mep_link *base = &link->base;
    if (MEP_UNLIKELY(!link->inbox.ring)) {
        const struct mep_segment *segment = base->endpoint->job->segment;
        if (!mep_segment_inbox_is_open(segment, segment->self, base->endpoint->index))
            return 0;
        link->inbox.ring = mep_segment_inbox(segment, segment->self, base->endpoint->index);
        mep_lane_place_inbox(link);
    }
    int events = mep_ring_record(link->inbox.ring, link->inbox.position) ? drain_inbox(link) : 0;
    for (uint32_t open = atomic_load_explicit(&link->open_lanes, memory_order_relaxed); open;
         open &= open - 1) {
        struct mep_shm_lane *lane = &link->lanes[__builtin_ctz(open)];
        if (mep_ring_record(lane->reader.ring, lane->reader.position)) {
            int count = drain(link, &lane->reader, lane->conn);
            lane->packets += count;
            events += count;
        }
    }
    return events;
}

static int poll_link(struct mep_link *base)
{
    struct mep_shm_link *link = mep_shm_link_of(base);
    MEP_ASSERT(mep_lock_is_held(&base->endpoint->lock));
    const struct mep_job *job = base->endpoint->job;
    int served = MEP_UNLIKELY(mep_mailbox_is_posted(link->mailbox)) && job->serve_mailbox(job);
    return served + poll_rings(link);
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
    struct mep_ring *inbox = mep_segment_inbox(segment, segment->self, index);
    bool news = mep_ring_has_news(inbox);
    uint32_t open = atomic_load_explicit(&link->open_lanes, memory_order_acquire);
    for (; open && !news; open &= open - 1)
        news = mep_ring_has_news(mep_segment_lane(segment, inbox, __builtin_ctz(open)));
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
