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

static struct mep_net_transfer *copy_of(const struct mep_net_transfer *frame)
{
    return memcpy(mep_alloc(sizeof *frame + frame->bytes), frame, sizeof *frame + frame->bytes);
}

static void deliver(struct mep_net_conn *conn, struct mep_net_transfer *frame)
{
    size_t bytes = frame->bytes - sizeof(struct mep_frame);
    struct mep_header *packet = (void *)(frame->frame + 1);
    conn->next_expected++;
    if (MEP_UNLIKELY(frame->kind == MEP_PREPOSTED_FRAME)) {
        mep_prepost_filled(conn, frame);
        return;
    }
    if (MEP_UNLIKELY(conn->prepost.frame))
        mep_prepost_miss(conn);
    if (frame->frame->kind == MEP_FRAME_PACKET) {
        if (MEP_UNLIKELY(frame->tag) && conn->base.gathered_bytes)
            mep_prepost_learn(conn, mep_key_of(packet));
        mep_packet_arrived(&conn->base, packet, bytes);
    } else if (frame->frame->kind == MEP_FRAME_WIREUP) {
        mep_wireup_arrived(conn, frame->frame);
    } else {
        mep_require(&conn->base, frame->frame->kind == MEP_FRAME_BURST,
                    "its frame's kind is unknown");
        mep_burst_arrived(conn, (char *)(frame->frame + 1), bytes);
    }
}

static void keep_early(struct mep_net_conn *conn, const struct mep_net_transfer *frame)
{
    uint32_t sequence = frame->frame->sequence;
    struct mep_net_transfer **place = &conn->early;
    while (*place && (int32_t)((*place)->frame->sequence - sequence) < 0)
        place = &(*place)->next;
    mep_require(&conn->base,
                (int32_t)(sequence - conn->next_expected) > 0 &&
                    !(*place && (*place)->frame->sequence == sequence),
                "its frame has come before");
    struct mep_net_transfer *copy = copy_of(frame);
    copy->next = *place;
    *place = copy;
}

static void frame_arrived(struct mep_endpoint *endpoint, struct mep_net_transfer *frame)
{
    uint64_t sender = frame->frame->sender;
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
    if (MEP_UNLIKELY(frame->frame->sequence != conn->next_expected)) {
        keep_early(conn, frame);
        return;
    }
    deliver(conn, frame);
    while (conn->early && conn->early->frame->sequence == conn->next_expected) {
        struct mep_net_transfer *early = conn->early;
        conn->early = early->next;
        deliver(conn, early);
        free(early);
    }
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

static void check_length(const struct mep_net_transfer *transfer)
{
    if (MEP_UNLIKELY(transfer->bytes != transfer->frame->bytes ||
                     transfer->bytes < MEP_EAGER_HEAD_BYTES))
        mep_die("a damaged frame came from the network: it has %zu bytes, and states %u",
                transfer->bytes, (unsigned)transfer->frame->bytes);
}

static void preposted_ended(struct mep_endpoint *endpoint, struct mep_net_transfer *transfer)
{
    struct mep_net_conn *conn = mep_net_conn_of(endpoint->conns[transfer->peer]);
    if (transfer->error) {
        mep_prepost_cancelled(conn, transfer);
    } else {
        check_length(transfer);
        mep_require(&conn->base,
                    transfer->frame->sender == transfer->peer &&
                        transfer->frame->sequence == conn->next_expected,
                    "its frame is not the one that its tag names");
        frame_arrived(endpoint, transfer);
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
        if (oldest->kind == MEP_POSTED_FRAME) {
            frame_arrived(link->base.endpoint, oldest);
            free(oldest);
        } else {
            transfer_ended(link->base.endpoint, oldest);
        }
    }
    return count;
}

static void route_frame(struct mep_net_link *link, struct mep_net_transfer *transfer)
{
    struct mep_endpoint *endpoint = link->base.endpoint;
    const struct mep_job *job = endpoint->job;
    const struct mep_frame *frame = transfer->frame;
    /* A process that has ended may have had this address. */
    if (MEP_UNLIKELY(transfer->bytes < sizeof *frame || frame->key != job->key))
        return;
    bool known = frame->sender & MEP_DYNAMIC_BIT
                     ? frame->endpoint == 0
                     : frame->sender < job->size && frame->endpoint < job->endpoint_count;
    if (MEP_UNLIKELY(!known || !link->network->links[frame->endpoint]))
        mep_die("a damaged frame came from the network: its sender or endpoint is unknown");
    check_length(transfer);
    if (MEP_LIKELY(frame->endpoint == endpoint->index))
        frame_arrived(endpoint, transfer);
    else
        forward(link->network, frame->endpoint, copy_of(transfer));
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
    } else if (MEP_UNLIKELY(!mep_list_empty(&link->unwired) || link->borrowed_uses)) {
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
