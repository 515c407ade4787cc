/* Who has the lanes of an endpoint.
 *
 * A sender that uses the inbox much claims a free lane. If none is free, the receiver recalls those
 * that carry little. Only its holder gives a lane back, in a poll, so a send checks nothing. Nobody
 * waits for that: a holder that never polls again keeps its lane, and others are recalled instead.
 *
 * A sender's last packet in either ring says that it goes on in the other. The receiver reads a
 * lane only after that packet, and empties it before anything more of that sender's in the inbox.
 * test/model/lane.pml is the model of this. */
#include "p2p/damage.h"
#include "p2p/send.h"
#include "transport/shm/conn.h"
#include "util/settings.h"
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* A sender earns a lane with 64 short messages, or with fewer long ones. */
    MERIT_PER_PACKET = 1024,
    LANE_MERIT = 64 * MERIT_PER_PACKET,
    /* The receiver reviews its lanes when one sender has put so many packets into the inbox. */
    REVIEW_PACKETS = 256,
    /* Since the last review. The gap keeps senders that are alike from taking turns. */
    BUSY_PACKETS = REVIEW_PACKETS / 2,
    QUIET_PACKETS = REVIEW_PACKETS / 16,
};

/* ---- NUMA nodes ----
 *
 * Under thread split, an endpoint's inbox and the lanes that it writes follow its owner. The kernel
 * moves only pages that the caller has mapped and no other process has. So a process unmaps a ring
 * that it has done with, and an endpoint that moves leaves its lanes, to earn them again. */

/* MADV_POPULATE_READ needs Linux 5.14. What is read is not used, so it may race. */
__attribute__((no_sanitize("thread"))) static void map_pages(const volatile char *start,
                                                             size_t bytes)
{
    for (size_t at = 0, page = (size_t)getpagesize(); at < bytes; at += page)
        (void)start[at];
}

static void place(struct mep_ring *ring, const struct mep_endpoint *endpoint)
{
    size_t bytes = endpoint->job->segment->ring_bytes;
    if (!ring || endpoint->numa_node < 0)
        return;
    map_pages((const char *)ring, bytes);
    mep_numa_move(ring, bytes, endpoint->numa_node);
}

static void unmap_pages(struct mep_ring *ring, const struct mep_shm_conn *conn)
{
    if (mep_settings.thread_split)
        madvise(ring, mep_shm_segment_of(conn)->ring_bytes, MADV_DONTNEED);
}

void mep_lane_place_inbox(const struct mep_shm_link *link)
{
    place(link->inbox.ring, link->base.endpoint);
}

/* ---- The sender ---- */

/* Writes to the ring in use. Returns false if that is full. */
static bool tell(struct mep_shm_conn *conn, enum mep_shm_notice notice)
{
    struct mep_header *header = conn->writer.in_lane
                                    ? mep_lane_reserve(&conn->writer, sizeof *header)
                                    : mep_inbox_reserve(&conn->writer, sizeof *header);
    if (!header)
        return false;
    *header = mep_shm_notice(notice, conn->lane);
    mep_writer_commit(&conn->writer, sizeof *header, conn->own_member);
    return true;
}

void mep_lane_earn(struct mep_shm_conn *conn, size_t bytes)
{
    const struct mep_segment *segment = mep_shm_segment_of(conn);
    MEP_ASSERT(!conn->writer.in_lane);
    conn->lane_merit += MERIT_PER_PACKET + bytes;
    if (conn->lane < 0 && conn->lane_merit >= LANE_MERIT) {
        conn->lane_merit = 0;
        conn->lane = mep_segment_claim_lane(segment, conn->writer.ring);
        if (conn->lane >= 0)
            place(mep_segment_lane(segment, conn->writer.ring, conn->lane), conn->base.endpoint);
    }
    if (conn->lane < 0 || !tell(conn, MEP_LANE_ENTERED))
        return;
    unmap_pages(conn->writer.ring, conn);
    conn->writer = mep_lane_writer(mep_segment_lane(segment, conn->writer.ring, conn->lane));
    if (mep_settings.thread_split)
        tell(conn, MEP_INBOX_UNMAPPED);
}

/* A lane that is full has become busy since the recall, and stays. */
static void leave(struct mep_shm_conn *conn)
{
    const struct mep_segment *segment = mep_shm_segment_of(conn);
    if (!conn->writer.in_lane || !tell(conn, MEP_LANE_LEFT))
        return;
    unmap_pages(conn->writer.ring, conn);
    conn->writer = (struct mep_writer){
        .ring = mep_segment_inbox(segment, conn->member, conn->base.endpoint->index)};
    conn->lane = -1;
    conn->lane_merit = 0;
}

void mep_lane_follow_owner(struct mep_link *link)
{
    mep_lane_place_inbox(mep_shm_link_of(link));
    for (struct mep_conn *conn = link->endpoint->first_conn; conn; conn = conn->next) {
        if (conn->link == link)
            leave(mep_shm_conn_of(conn));
    }
}

void mep_lane_gauge(struct mep_shm_conn *conn, size_t bytes)
{
    if (conn->writer.in_lane && mep_gauge_is_due(&conn->gauge_pace, bytes)) {
        mep_gauge_set(&conn->writer.ring->gauge);
        /* A ring that is full now has room in a moment. */
        if (!tell(conn, MEP_LANE_GAUGE_SET))
            conn->gauge_pace.due_ns = 0;
    }
}

/* ---- The receiver ---- */

static uint32_t open_lanes(const struct mep_shm_link *link)
{
    return atomic_load_explicit(&link->open_lanes, memory_order_relaxed);
}

/* A recall is never queued, since its sender may be gone. */
static void review(struct mep_shm_link *link)
{
    const struct mep_control recall = {.header = mep_shm_notice(MEP_LANE_RECALLED, 0)};
    uint32_t open = open_lanes(link);
    int lacking = (int)link->busy_senders - (MEP_MAX_LANES - __builtin_popcount(open));
    for (; open; open &= open - 1) {
        struct mep_shm_lane *lane = &link->lanes[__builtin_ctz(open)];
        if (lane->packets)
            lane->is_recalled = false;
        if (lacking > 0 && lane->packets < QUIET_PACKETS && !lane->is_recalled) {
            lane->is_recalled = !mep_send_now(lane->conn, &recall);
            lacking -= lane->is_recalled;
        }
        lane->packets = 0;
    }
    link->reviews++;
    link->busy_senders = 0;
}

void mep_lane_count_inbox_packet(struct mep_shm_link *link, struct mep_shm_conn *conn)
{
    if (conn->counted_reviews != link->reviews) {
        conn->counted_reviews = link->reviews;
        conn->inbox_packets = 0;
    }
    if (++conn->inbox_packets == BUSY_PACKETS)
        link->busy_senders++;
    else if (conn->inbox_packets == REVIEW_PACKETS)
        review(link);
}

/* The lane goes on from where its last holder left it. */
static void open_lane(struct mep_shm_link *link, struct mep_shm_conn *conn, unsigned number)
{
    mep_require(&conn->base, number < MEP_MAX_LANES, "it names no lane");
    struct mep_shm_lane *lane = &link->lanes[number];
    mep_require(&conn->base, !lane->conn && !conn->incoming, "it enters a lane out of turn");
    lane->reader.ring = mep_segment_lane(mep_shm_segment_of(conn), link->inbox.ring, number);
    lane->reader.in_lane = true;
    lane->conn = &conn->base;
    /* Its holder has had no time to show itself. */
    lane->packets = QUIET_PACKETS;
    conn->incoming = lane;
    atomic_store_explicit(&lane->reader.ring->gauge.says_far, conn->distance.is_far,
                          memory_order_relaxed);
    /* Release, paired with the acquire in peek: the lane's pages exist. */
    atomic_store_explicit(&link->open_lanes, open_lanes(link) | 1U << number, memory_order_release);
}

static void close_lane(struct mep_shm_link *link, struct mep_shm_conn *conn)
{
    unsigned number = (unsigned)(conn->incoming - link->lanes);
    unmap_pages(conn->incoming->reader.ring, conn);
    conn->incoming->conn = NULL;
    conn->incoming = NULL;
    atomic_store_explicit(&link->open_lanes, open_lanes(link) & ~(1U << number),
                          memory_order_relaxed);
    mep_segment_free_lane(link->inbox.ring, number);
}

static void read_gauge(struct mep_shm_conn *conn, struct mep_gauge *gauge)
{
    bool was_far = conn->distance.is_far;
    mep_gauge_read(gauge, &conn->distance);
    if (conn->distance.is_far == was_far)
        return;
    atomic_store_explicit(&gauge->says_far, !was_far, memory_order_relaxed);
    conn->base.overlap_bytes = was_far ? MEP_NEAR_OVERLAP_BYTES : MEP_FAR_OVERLAP_BYTES;
}

void mep_lane_take_notice(struct mep_shm_conn *conn, struct mep_reader *reader,
                          struct mep_header notice, size_t bytes)
{
    struct mep_shm_link *link = mep_shm_link_of(conn->base.link);
    /* First, because a lane that is closed has its next holder start from its tail. */
    mep_reader_release(reader, bytes);
    if (notice.context == MEP_LANE_ENTERED)
        open_lane(link, conn, (unsigned)notice.tag);
    else if (notice.context == MEP_LANE_RECALLED)
        leave(conn);
    else if (notice.context == MEP_LANE_LEFT && reader->in_lane)
        close_lane(link, conn);
    else if (notice.context == MEP_LANE_GAUGE_SET && reader->in_lane)
        read_gauge(conn, &reader->ring->gauge);
    else if (notice.context == MEP_CELL_RETURNED)
        mep_cell_keep(conn, (uint32_t)notice.tag);
    else if (notice.context == MEP_INBOX_UNMAPPED)
        mep_lane_place_inbox(link);
    else
        mep_damage_report(&conn->base, "its notice is wrong");
}
