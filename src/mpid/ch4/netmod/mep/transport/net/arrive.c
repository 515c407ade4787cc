/* What comes in on a link's ports. A frame is checked, passed to its endpoint if another one found
 * it, and delivered in the order in which it was sent. */
#include "engine/background.h"
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include <stdlib.h>

/* A rail without stripes may still owe the peer a word, but must not slow the frames. */
enum { MIN_RAIL_PAUSE_NS = 2000, MAX_RAIL_PAUSE_NS = 16000000 };

/* A frame of either form, which has passed its checks. */
struct arrival {
    void *frame;
    size_t bytes;
    bool is_short;
    bool is_tagged;
};

static bool is_short(const struct mep_job *job, const void *frame)
{
    struct mep_short_frame head;
    memcpy(&head, frame, sizeof head);
    return head.key == mep_short_key(job->key);
}

static struct mep_net_transfer *copy_of(struct arrival arrival)
{
    struct mep_net_transfer *copy = mep_alloc(sizeof *copy + arrival.bytes);
    *copy = (struct mep_net_transfer){.kind = MEP_POSTED_FRAME, .bytes = arrival.bytes};
    memcpy(copy->frame, arrival.frame, arrival.bytes);
    return copy;
}

static struct arrival arrival_of(const struct mep_job *job, struct mep_net_transfer *copy)
{
    return (struct arrival){copy->frame, copy->bytes, is_short(job, copy->frame), false};
}

MEP_INLINE void deliver_short(struct mep_net_conn *conn, const struct mep_short_frame *frame)
{
    mep_require(&conn->base, frame->entry < conn->headers_in.count,
                "its frame names a header that was never cached");
    struct mep_cached_header pair = conn->headers_in.pairs[frame->entry];
    mep_eager_arrived(&conn->base, (struct mep_key){pair.context, pair.source, frame->tag}, 0,
                      frame + 1, frame->bytes);
}

static void deliver_full(struct mep_net_conn *conn, struct mep_frame *frame, bool is_tagged)
{
    size_t bytes = frame->bytes - sizeof *frame;
    struct mep_header *packet = (void *)(frame + 1);
    if (MEP_UNLIKELY(frame->kind == MEP_FRAME_CACHED))
        mep_header_cache_fill(&conn->headers_in, packet->context, packet->source);
    if (frame->kind == MEP_FRAME_PACKET || frame->kind == MEP_FRAME_CACHED) {
        if (MEP_UNLIKELY(is_tagged) && conn->base.gathered_bytes)
            mep_prepost_learn(conn, mep_key_of(packet));
        mep_packet_arrived(&conn->base, packet, bytes);
    } else if (frame->kind == MEP_FRAME_WIREUP) {
        mep_wireup_arrived(conn, frame);
    } else {
        mep_require(&conn->base, frame->kind == MEP_FRAME_BURST, "its frame's kind is unknown");
        mep_burst_arrived(conn, (char *)packet, bytes);
    }
}

MEP_INLINE void deliver(struct mep_net_conn *conn, struct arrival arrival)
{
    conn->next_expected++;
    if (MEP_UNLIKELY(conn->prepost.frame))
        mep_prepost_miss(conn);
    if (arrival.is_short)
        deliver_short(conn, arrival.frame);
    else
        deliver_full(conn, arrival.frame, arrival.is_tagged);
}

static void keep_early(struct mep_net_conn *conn, struct arrival arrival, uint32_t sequence)
{
    /* A long run of them mostly comes in order. */
    bool is_last = conn->early && (int32_t)(conn->last_early->tag - sequence) < 0;
    struct mep_net_transfer **place = is_last ? &conn->last_early->next : &conn->early;
    while (*place && (int32_t)((*place)->tag - sequence) < 0)
        place = &(*place)->next;
    mep_require(&conn->base,
                (int32_t)(sequence - conn->next_expected) > 0 &&
                    !(*place && (*place)->tag == sequence),
                "its frame has come before");
    struct mep_net_transfer *copy = copy_of(arrival);
    copy->tag = sequence;
    copy->next = *place;
    *place = copy;
    if (!copy->next)
        conn->last_early = copy;
}

static void deliver_early(struct mep_net_conn *conn)
{
    while (conn->early && conn->early->tag == conn->next_expected) {
        struct mep_net_transfer *early = conn->early;
        conn->early = early->next;
        deliver(conn, arrival_of(conn->base.endpoint->job, early));
        free(early);
    }
}

MEP_INLINE struct mep_net_conn *conn_from(struct mep_endpoint *endpoint, uint64_t sender)
{
    int64_t peer = sender & MEP_DYNAMIC_BIT ? mep_dynamic_peer(endpoint->job->network, sender)
                                            : (int64_t)sender;
    if (MEP_UNLIKELY(peer < 0))
        mep_die("more than %d processes of other jobs have sent to this one",
                MEP_MAX_DYNAMIC_PEERS);
    struct mep_conn *base = mep_endpoint_conn(endpoint, (uint32_t)peer);
    mep_require(base, base->link->transport == &mep_net_transport,
                "that rank does not use the network");
    struct mep_net_conn *conn = mep_net_conn_of(base);
    if (conn->borrows)
        mep_wireup_note_arrival(conn);
    return conn;
}

/* The number nearest to the expected one that has these low bits. */
static uint32_t widen(uint32_t low_bits, uint32_t expected)
{
    enum { HIGH_BITS = 32 - MEP_SHORT_BITS };
    return expected + (uint32_t)((int32_t)((low_bits - expected) << HIGH_BITS) >> HIGH_BITS);
}

MEP_INLINE void frame_arrived(struct mep_endpoint *endpoint, struct arrival arrival)
{
    const struct mep_short_frame *brief = arrival.frame;
    const struct mep_frame *full = arrival.frame;
    struct mep_net_conn *conn =
        conn_from(endpoint, arrival.is_short ? brief->sender : full->sender);
    uint32_t sequence =
        arrival.is_short ? widen(brief->sequence, conn->next_expected) : full->sequence;
    if (MEP_UNLIKELY(sequence != conn->next_expected)) {
        keep_early(conn, arrival, sequence);
        return;
    }
    deliver(conn, arrival);
    if (MEP_UNLIKELY(conn->early))
        deliver_early(conn);
}

static __attribute__((noinline)) void copy_arrived(struct mep_endpoint *endpoint,
                                                   struct mep_net_transfer *copy)
{
    frame_arrived(endpoint, arrival_of(endpoint->job, copy));
    free(copy);
}

static void forward(const struct mep_network *network, unsigned endpoint,
                    struct mep_net_transfer *item)
{
    _Atomic(struct mep_net_transfer *) *box = &network->links[endpoint]->inbox;
    item->next = atomic_load_explicit(box, memory_order_relaxed);
    /* A release for the acquire in read_inbox, and a fence before the doorbell is read. */
    while (!atomic_compare_exchange_weak(box, &item->next, item))
        continue;
    mep_doorbell_ring(network->job->doorbell, endpoint, MEP_BELL_WAITER | MEP_BELL_BACKGROUND);
}

static void check_length(size_t bytes, size_t stated, size_t least)
{
    if (MEP_UNLIKELY(bytes - stated >= MEP_FRAME_ALIGNMENT || stated < least))
        mep_die("a damaged frame came from the network: it has %zu bytes, and states %zu", bytes,
                stated);
}

static void preposted_ended(struct mep_endpoint *endpoint, struct mep_net_transfer *transfer)
{
    struct mep_net_conn *conn = mep_net_conn_of(endpoint->conns[transfer->peer]);
    if (transfer->error) {
        mep_prepost_cancelled(conn, transfer);
    } else {
        check_length(transfer->bytes, transfer->frame->bytes, MEP_EAGER_HEAD_BYTES);
        mep_require(&conn->base,
                    transfer->frame->sender == transfer->peer &&
                        transfer->frame->sequence == conn->next_expected,
                    "its frame is not the one that its tag names");
        conn_from(endpoint, transfer->peer)->next_expected++;
        mep_prepost_filled(conn, transfer);
        deliver_early(conn);
    }
    free(transfer);
}

static void transfer_ended(struct mep_endpoint *endpoint, struct mep_net_transfer *transfer)
{
    if (transfer->kind == MEP_GATHERED_FRAME)
        mep_net_gathered(transfer);
    else if (transfer->ended)
        transfer->ended(transfer);
    else if (transfer->kind == MEP_PREPOSTED_FRAME)
        preposted_ended(endpoint, transfer);
    else
        mep_bulk_ended(transfer);
}

static int read_inbox(struct mep_net_link *link)
{
    struct mep_net_transfer *newest =
        atomic_exchange_explicit(&link->inbox, NULL, memory_order_acquire);
    struct mep_net_transfer *oldest = NULL, *next;
    for (; newest; newest = next) {
        next = newest->next;
        newest->next = oldest;
        oldest = newest;
    }
    int count = 0;
    for (; oldest; oldest = next, count++) {
        next = oldest->next;
        if (oldest->kind == MEP_POSTED_FRAME)
            copy_arrived(link->base.endpoint, oldest);
        else
            transfer_ended(link->base.endpoint, oldest);
    }
    return count;
}

MEP_INLINE void route(struct mep_net_link *link, struct arrival arrival, uint64_t sender,
                      unsigned index)
{
    struct mep_endpoint *endpoint = link->base.endpoint;
    const struct mep_job *job = endpoint->job;
    bool known =
        sender & MEP_DYNAMIC_BIT ? index == 0 : sender < job->size && index < job->endpoint_count;
    if (MEP_UNLIKELY(!known || !link->network->links[index]))
        mep_die("a damaged frame came from the network: its sender or endpoint is unknown");
    /* In a multi-receive buffer, a frame that was not padded displaces those behind it. */
    bool is_aligned = (uintptr_t)arrival.frame % MEP_FRAME_ALIGNMENT == 0;
    if (MEP_LIKELY(index == endpoint->index && is_aligned))
        frame_arrived(endpoint, arrival);
    else
        forward(link->network, index, copy_of(arrival));
}

/* It drops what lacks the job's key: a process that has ended may have had this address. */
static void route_frame(struct mep_net_link *link, struct mep_net_transfer *transfer)
{
    const struct mep_job *job = link->base.endpoint->job;
    void *frame = transfer->data ? (void *)transfer->data : transfer->frame;
    struct mep_short_frame brief;
    struct mep_frame full;
    if (transfer->bytes >= sizeof brief && is_short(job, frame)) {
        memcpy(&brief, frame, sizeof brief);
        size_t bytes = sizeof brief + brief.bytes;
        check_length(transfer->bytes, bytes, 0);
        route(link, (struct arrival){frame, bytes, true, false}, brief.sender, brief.endpoint);
    } else if (transfer->bytes >= sizeof full) {
        memcpy(&full, frame, sizeof full);
        if (MEP_UNLIKELY(full.key != job->key))
            return;
        check_length(transfer->bytes, full.bytes, MEP_EAGER_HEAD_BYTES);
        route(link, (struct arrival){frame, full.bytes, false, transfer->tag != 0}, full.sender,
              full.endpoint);
    }
}

static int poll_port(struct mep_net_link *link, struct mep_port *port)
{
    struct mep_net_transfer *done[MEP_MAX_COLLECTED];
    int sent = 0, count = mep_port_poll(port, done, &sent);
    for (int i = 0; i < count; i++) {
        if (done[i]->kind == MEP_POSTED_FRAME) {
            route_frame(link, done[i]);
            mep_port_repost(port, done[i]);
        } else if (done[i]->endpoint == link->base.endpoint->index) {
            transfer_ended(link->base.endpoint, done[i]);
        } else {
            forward(link->network, done[i]->endpoint, done[i]);
        }
    }
    return count + sent;
}

static int poll_rails(struct mep_net_link *link)
{
    int events = 0;
    for (unsigned rails = mep_count_of(&link->open_rails); rails; rails &= rails - 1)
        events += poll_port(link, link->rail_ports[__builtin_ctz(rails)]);
    return events;
}

void mep_net_count_stripes(struct mep_net_link *link, int change)
{
    MEP_ASSERT(change > 0 || link->stripes);
    if ((link->stripes += change))
        return;
    link->rail_pause_ns = MIN_RAIL_PAUSE_NS;
    mep_task_post_at(link->base.endpoint, &link->idle_rails, mep_now_ns());
}

int mep_net_poll_idle_rails(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, idle_rails);
    mep_task_post_at(link->base.endpoint, task, mep_now_ns() + link->rail_pause_ns);
    link->rail_pause_ns = mep_min(link->rail_pause_ns + link->rail_pause_ns / 2, MAX_RAIL_PAUSE_NS);
    return poll_rails(link);
}

static __attribute__((noinline)) int poll_due(struct mep_net_link *link)
{
    unsigned due = atomic_exchange_explicit(&link->due, 0, memory_order_relaxed);
    if (due & MEP_DUE_TIMER)
        mep_task_post_at(link->base.endpoint, &link->inspection, mep_now_ns());
    return (due & MEP_DUE_FIRST_PORT ? poll_port(link, link->network->first_port) : 0) +
           (due & MEP_DUE_RAILS ? poll_rails(link) : 0);
}

int mep_net_poll(struct mep_link *base)
{
    struct mep_net_link *link = mep_net_link_of(base);
    int events = 0;
    if (MEP_UNLIKELY(link->watched_count) &&
        (link->may_prepost || base->endpoint->posted_lengths >= MEP_GATHERED_BYTES))
        mep_prepost_all(link);
    if (MEP_UNLIKELY(mep_count_of(&link->due)))
        events += poll_due(link);
    struct mep_port *first = link->network->first_port;
    if (mep_net_port(base) == first) {
        if (base->endpoint->job->endpoint_count > 1)
            mep_loan_note_poll(link);
    } else if (MEP_UNLIKELY(link->unwired || link->borrowed_uses)) {
        events += poll_port(link, first);
    }
    if (MEP_UNLIKELY(atomic_load_explicit(&link->inbox, memory_order_relaxed)))
        events += read_inbox(link);
    if (mep_net_port(base))
        events += poll_port(link, mep_net_port(base));
    if (MEP_UNLIKELY(link->stripes))
        events += poll_rails(link);
    return events;
}

static enum mep_work most_urgent(enum mep_work a, enum mep_work b)
{
    return a > b ? a : b;
}

/* A peer's wire-up comes to port 0, so a sleeper watches that too. While its keeper is in use it
 * would be woken by every message there, and so leaves the port to that user for now. */
static enum mep_work watch_first_port(struct mep_net_link *link)
{
    struct mep_endpoint *endpoint = link->base.endpoint;
    struct mep_endpoint *first = endpoint->job->endpoints[mep_count_of(&link->network->keeper)];
    unsigned visits = mep_count_of(&first->visits);
    if (atomic_exchange_explicit(&link->first_visits, visits, memory_order_relaxed) != visits &&
        !mep_doorbell_is_armed(first->armed, MEP_BELL_WAITER))
        return MEP_WORK_UNKNOWN;
    enum mep_work work = mep_port_peek(link->network->first_port, endpoint, true);
    if (work != MEP_WORK_NONE)
        atomic_fetch_or_explicit(&link->due, MEP_DUE_FIRST_PORT, memory_order_relaxed);
    return work;
}

enum mep_work mep_net_peek(struct mep_link *base, bool arm)
{
    struct mep_net_link *link = mep_net_link_of(base);
    if (atomic_load(&link->inbox) || mep_count_of(&link->due) & ~MEP_DUE_TIMER)
        return MEP_WORK_WAITING;
    struct mep_port *home = atomic_load_explicit(&link->port, memory_order_acquire);
    /* An idle endpoint would be woken by each message of the one that is in use. */
    bool skips = !home || (home == link->network->first_port &&
                           (!arm || mep_is_background_thread) && mep_loan_is_kept_by_another(link));
    enum mep_work most = skips ? MEP_WORK_NONE : mep_port_peek(home, base->endpoint, arm);
    for (unsigned rails = atomic_load_explicit(&link->open_rails, memory_order_acquire); rails;
         rails &= rails - 1) {
        enum mep_work work =
            mep_port_peek(link->rail_ports[__builtin_ctz(rails)], base->endpoint, arm);
        if (work == MEP_WORK_WAITING)
            atomic_fetch_or_explicit(&link->due, MEP_DUE_RAILS, memory_order_relaxed);
        most = most_urgent(most, work);
    }
    /* The background thread looks after port 0 anyway, if in no hurry. */
    bool hurries = !mep_is_background_thread || mep_count_of(&base->endpoint->retained);
    if (arm && hurries && most != MEP_WORK_WAITING && home != link->network->first_port)
        most = most_urgent(most, watch_first_port(link));
    return most;
}
