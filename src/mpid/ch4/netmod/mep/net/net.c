/* Packets over ports. */
#include "net/net.h"

#include "core/damage.h"
#include "core/owner.h"
#include "core/receive.h"
#include "net/conn.h"
#include "net/pool.h"
#include "net/referral.h"
#include <errno.h>
#include <stdlib.h>

enum { EAGER_FRAMES = 2 };
/* A rail without stripes may still owe the peer a word, but must not slow the frames. */
enum { AFTER_STRIPE_POLLS = 64, IDLE_RAIL_POLLS = 256 };

/* By endpoint, for the mail. */
static struct mep_net_link *links[MEP_MAX_ENDPOINTS];

bool mep_net_is_started(void)
{
    return links[0] != NULL;
}

void mep_net_expect_departures(void)
{
    mep_port_expect_departures(true);
}

int mep_net_port_index(const struct mep_endpoint *endpoint)
{
    struct mep_net_link *link = links[endpoint->index];
    struct mep_port *port = link ? mep_net_port(&link->base) : NULL;
    return port ? (int)mep_port_index(port) : -1;
}

static void stop(void)
{
    mep_pool_stop();
    mep_greet_stop();
    mep_guests_stop();
    mep_referral_stop();
    mep_network.driver->stop();
}

static bool reaches(uint32_t peer)
{
    (void)peer;
    return true;
}

static struct mep_link *attach(struct mep_endpoint *endpoint)
{
    struct mep_net_link *link = mep_alloc_lines(sizeof *link);
    mep_list_init(&link->strangers);
    mep_list_init(&link->bursts);
    atomic_init(&link->port, endpoint->index == 0 ? mep_pool_first() : NULL);
    links[endpoint->index] = link;
    return &link->base;
}

static void free_chain(struct mep_transfer *transfer)
{
    for (struct mep_transfer *next; transfer; transfer = next) {
        next = transfer->next;
        free(transfer);
    }
}

static void detach(struct mep_link *base)
{
    struct mep_net_link *link = mep_net_link_of(base);
    links[base->endpoint->index] = NULL;
    for (struct mep_conn *conn = base->endpoint->first_conn; conn; conn = conn->next) {
        if (conn->link == base)
            free_chain(mep_net_conn_of(conn)->early);
    }
    free_chain(link->refused);
    free_chain(atomic_load(&link->mail));
    free(link);
}

struct mep_port *mep_net_open_port(struct mep_endpoint *endpoint)
{
    struct mep_net_link *link = links[endpoint->index];
    if (mep_net_port(&link->base))
        return mep_net_port(&link->base);
    unsigned home = mep_rail_home(endpoint->index);
    struct mep_port *port =
        mep_pool_assign(endpoint->index, home, mep_rail_nic(endpoint->index, home));
    atomic_store_explicit(&link->port, port, memory_order_relaxed);
    if (mep_port_index(port) == endpoint->index) {
        size_t bytes;
        void *frames = mep_port_memory(port, &bytes);
        mep_owner_add_memory(endpoint, frames, bytes);
    }
    return port;
}

static void open_rail(struct mep_net_link *link, unsigned rail, unsigned nic)
{
    link->rail_ports[rail] = mep_pool_assign(link->base.endpoint->index, rail, nic);
    link->open_rails |= 1U << rail;
}

struct mep_port *mep_net_rail_port(struct mep_net_link *link, unsigned rail)
{
    unsigned endpoint = link->base.endpoint->index;
    if (rail == mep_rail_home(endpoint))
        return mep_net_port(&link->base);
    if (!link->rail_ports[rail])
        open_rail(link, rail, mep_rail_nic(endpoint, rail));
    return link->rail_ports[rail];
}

static struct mep_conn *connect_to(struct mep_link *link, uint32_t peer)
{
    mep_net_open_port(link->endpoint);
    int64_t threshold = mep_settings.eager_threshold;
    struct mep_net_conn *conn = mep_alloc_lines(sizeof *conn);
    conn->base.link = link;
    conn->base.peer = peer;
    conn->base.eager_threshold =
        threshold == MEP_AUTO ? EAGER_FRAMES * mep_network.frame_bytes : (size_t)threshold;
    conn->base.packet_bytes = mep_network.frame_bytes - sizeof(struct mep_frame);
    unsigned rails[MEP_MAX_RAILS];
    if (peer < mep_job.size && mep_rails_list(link->endpoint->index, rails) > 1)
        conn->base.striped_bytes = (size_t)2 * MEP_MIN_STRIPE_BYTES;
    conn->next_frame = (struct mep_frame){
        .key = mep_job.key, .sender = mep_job.rank, .endpoint = link->endpoint->index};
    mep_greet_begin(conn);
    return &conn->base;
}

mep_route mep_net_learn_address(struct mep_net_conn *conn, struct mep_port *port, const void *sent,
                                size_t bytes)
{
    /* A driver reads as much as it expects an address to have. */
    struct mep_address address = {0};
    memcpy(&address, sent, mep_min(bytes, sizeof address));
    mep_require(&conn->base,
                address.bytes && address.bytes <= sizeof address.name &&
                    mep_address_bytes(&address) == bytes,
                "its address has the wrong length");
    return mep_port_insert(port, conn->base.peer, &address);
}

int mep_net_send_frame(struct mep_net_conn *conn, struct mep_transfer **frame,
                       enum mep_frame_kind kind)
{
    (*frame)->frame[0] = conn->next_frame;
    (*frame)->frame->kind = kind;
    struct mep_port *port = mep_net_port(conn->base.link);
    int error = mep_port_send_frame(port, frame, conn->base.peer, conn->route);
    mep_stall_note(&conn->stall, error, port, conn->base.peer, conn->route);
    conn->next_frame.sequence += !error;
    return error;
}

static void *reserve(struct mep_conn *base, size_t bytes)
{
    (void)bytes;
    struct mep_net_conn *conn = mep_net_conn_of(base);
    struct mep_net_link *link = mep_net_link_of(base->link);
    if (MEP_UNLIKELY(conn->route == MEP_NO_ROUTE || (conn->burst && mep_burst_close(conn))))
        return NULL;
    if (!link->frame)
        link->frame = mep_port_take_frame(mep_net_port(base->link));
    return link->frame ? link->frame->frame + 1 : NULL;
}

static int commit(struct mep_conn *conn, size_t bytes)
{
    struct mep_net_link *link = mep_net_link_of(conn->link);
    link->frame->bytes = sizeof(struct mep_frame) + bytes;
    return mep_net_send_frame(mep_net_conn_of(conn), &link->frame, MEP_FRAME_PACKET);
}

static struct mep_transfer *copy_of(const struct mep_transfer *frame)
{
    return memcpy(mep_alloc(sizeof *frame + frame->bytes), frame, sizeof *frame + frame->bytes);
}

static void deliver(struct mep_net_conn *conn, struct mep_transfer *frame)
{
    size_t bytes = frame->bytes - sizeof(struct mep_frame);
    conn->next_expected++;
    if (frame->frame->kind == MEP_FRAME_PACKET) {
        mep_packet_arrived(&conn->base, (struct mep_header *)(void *)(frame->frame + 1), bytes);
    } else {
        mep_require(&conn->base, frame->frame->kind == MEP_FRAME_BURST,
                    "its frame's kind is unknown");
        mep_burst_arrived(conn, (char *)(frame->frame + 1), bytes);
    }
}

static void keep_early(struct mep_net_conn *conn, const struct mep_transfer *frame)
{
    uint32_t sequence = frame->frame->sequence;
    struct mep_transfer **place = &conn->early;
    while (*place && (int32_t)((*place)->frame->sequence - sequence) < 0)
        place = &(*place)->next;
    mep_require(&conn->base,
                (int32_t)(sequence - conn->next_expected) > 0 &&
                    !(*place && (*place)->frame->sequence == sequence),
                "its frame has come before");
    struct mep_transfer *copy = copy_of(frame);
    copy->next = *place;
    *place = copy;
}

static void frame_arrived(struct mep_endpoint *endpoint, struct mep_transfer *frame)
{
    uint64_t sender = frame->frame->sender;
    int64_t peer = sender & MEP_GUEST_BIT ? mep_guests_peer(sender) : (int64_t)sender;
    if (MEP_UNLIKELY(peer < 0))
        mep_die("more than %d processes of other jobs have sent to this one", MEP_MAX_GUESTS);
    struct mep_conn *base = mep_endpoint_conn(endpoint, (uint32_t)peer);
    mep_require(base, base->link->transport == &mep_net_transport,
                "that rank does not use the network");
    struct mep_net_conn *conn = mep_net_conn_of(base);
    if (MEP_UNLIKELY(frame->frame->kind == MEP_FRAME_GREETING)) {
        mep_greet_arrived(conn, frame->frame);
        return;
    }
    if (MEP_UNLIKELY(frame->frame->sequence != conn->next_expected)) {
        keep_early(conn, frame);
        return;
    }
    deliver(conn, frame);
    while (conn->early && conn->early->frame->sequence == conn->next_expected) {
        struct mep_transfer *early = conn->early;
        conn->early = early->next;
        deliver(conn, early);
        free(early);
    }
}

static void mail(unsigned endpoint, struct mep_transfer *item)
{
    _Atomic(struct mep_transfer *) *box = &links[endpoint]->mail;
    item->next = atomic_load_explicit(box, memory_order_relaxed);
    /* Release, paired with the acquire in read_mail, for the item's contents. */
    while (!atomic_compare_exchange_weak_explicit(box, &item->next, item, memory_order_release,
                                                  memory_order_relaxed))
        continue;
}

static int read_mail(struct mep_net_link *link)
{
    struct mep_transfer *newest = atomic_exchange_explicit(&link->mail, NULL, memory_order_acquire);
    struct mep_transfer *oldest = NULL, *next;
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
            mep_bulk_ended(oldest);
        }
    }
    return count;
}

static void route_frame(struct mep_endpoint *endpoint, struct mep_transfer *transfer)
{
    const struct mep_frame *frame = transfer->frame;
    /* A process that has ended may have had this address. */
    if (MEP_UNLIKELY(transfer->bytes < sizeof *frame || frame->key != mep_job.key))
        return;
    bool known = frame->sender & MEP_GUEST_BIT
                     ? frame->endpoint == 0
                     : frame->sender < mep_job.size && frame->endpoint < mep_job.endpoint_count;
    if (MEP_UNLIKELY(!known || !links[frame->endpoint]))
        mep_die("a damaged frame came from the network: its sender or endpoint is unknown");
    if (MEP_UNLIKELY(transfer->bytes != frame->bytes ||
                     frame->bytes < sizeof *frame + sizeof(struct mep_header)))
        mep_die("a damaged frame came from the network: it has %zu bytes, and states %u",
                transfer->bytes, (unsigned)frame->bytes);
    if (MEP_LIKELY(frame->endpoint == endpoint->index))
        frame_arrived(endpoint, transfer);
    else
        mail(frame->endpoint, copy_of(transfer));
}

static int poll_port(struct mep_endpoint *endpoint, struct mep_port *port)
{
    struct mep_transfer *done[MEP_MAX_COLLECTED];
    int sent = 0, count = mep_port_poll(port, done, &sent);
    for (int i = 0; i < count; i++) {
        if (done[i]->kind == MEP_POSTED_FRAME) {
            route_frame(endpoint, done[i]);
            mep_port_repost(port, done[i]);
        } else if (done[i]->endpoint == endpoint->index) {
            mep_bulk_ended(done[i]);
        } else {
            mail(done[i]->endpoint, done[i]);
        }
    }
    return count + sent;
}

static int poll_rails(struct mep_net_link *link)
{
    int events = 0;
    link->quiet_polls = link->stripes ? 0 : link->quiet_polls + 1;
    if (link->quiet_polls > AFTER_STRIPE_POLLS && link->quiet_polls % IDLE_RAIL_POLLS)
        return 0;
    for (unsigned rails = link->open_rails; rails; rails &= rails - 1)
        events += poll_port(link->base.endpoint, link->rail_ports[__builtin_ctz(rails)]);
    return events;
}

static int poll_link(struct mep_link *base)
{
    struct mep_net_link *link = mep_net_link_of(base);
    int events = 0;
    if (MEP_UNLIKELY(!mep_list_empty(&link->strangers)))
        events += poll_port(base->endpoint, mep_pool_first());
    if (MEP_UNLIKELY(atomic_load_explicit(&link->mail, memory_order_relaxed)))
        events += read_mail(link);
    if (mep_net_port(base))
        events += poll_port(base->endpoint, mep_net_port(base));
    if (MEP_UNLIKELY(link->open_rails))
        events += poll_rails(link);
    if (MEP_UNLIKELY(link->refused))
        mep_bulk_retry(link);
    if (MEP_UNLIKELY(!mep_list_empty(&link->strangers))) {
        events += mep_greet_strangers(link);
        mep_endpoint_note_chores(base->endpoint);
    }
    return events;
}

static enum mep_work peek(const struct mep_link *link)
{
    if (atomic_load_explicit(&mep_net_link_of(link)->mail, memory_order_relaxed))
        return MEP_WORK_WAITING;
    return mep_net_port(link) ? MEP_WORK_UNKNOWN : MEP_WORK_NONE;
}

static bool takes_device(struct mep_conn *conn, void *start, size_t bytes, int ordinal)
{
    struct mep_net_link *link = mep_net_link_of(conn->link);
    struct mep_port *home = mep_net_port(conn->link);
    unsigned endpoint = conn->endpoint->index;
    if (!link->knows_gpu) {
        if (!mep_port_takes_gpu(home, start, bytes, ordinal))
            return false;
        link->knows_gpu = true;
        unsigned nic = mep_rails_gpu_nic(endpoint, ordinal);
        if (nic == mep_rail_nic(endpoint, mep_rail_home(endpoint)))
            return true;
        link->gpu_rail = mep_rail_home(endpoint) + MEP_STRIPE_RAILS;
        open_rail(link, link->gpu_rail, nic);
    }
    bool apart = link->gpu_rail && conn->peer < mep_job.size;
    return mep_port_takes_gpu(apart ? link->rail_ports[link->gpu_rail] : home, start, bytes,
                              ordinal);
}

const struct mep_transport mep_net_transport = {
    .costly = true,
    .reaches = reaches,
    .attach = attach,
    .connect = connect_to,
    .reserve = reserve,
    .commit = commit,
    .send_soon = mep_burst_send,
    .release = mep_burst_close_all,
    .expose = mep_bulk_expose,
    .conceal = mep_bulk_conceal,
    .fetch = mep_bulk_fetch,
    .takes_device = takes_device,
    .control = mep_bulk_control,
    .poll = poll_link,
    .peek = peek,
    .detach = detach,
    .stop = stop,
};
