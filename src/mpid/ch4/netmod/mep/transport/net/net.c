/* The links and connections of the network, and the frames that leave through them. */
#include "transport/net/net.h"

#include "engine/background.h"
#include "p2p/damage.h"
#include "p2p/send.h"
#include "transport/net/conn.h"
#include "transport/net/pool.h"
#include "transport/net/read.h"
#include "transport/net/tagged.h"
#include "util/trace.h"
#include <errno.h>
#include <stdlib.h>

enum { EAGER_FRAMES = 2 };

bool mep_net_is_started(const struct mep_job *job)
{
    return job->network != NULL;
}

void mep_net_expect_departures(struct mep_job *job)
{
    if (job->network)
        atomic_store(&job->network->expects_departures, true);
}

int mep_net_port_index(const struct mep_endpoint *endpoint)
{
    const struct mep_network *network = endpoint->job->network;
    struct mep_net_link *link = network ? network->links[endpoint->index] : NULL;
    struct mep_port *port = link ? mep_net_port(&link->base) : NULL;
    return port ? (int)mep_port_index(port) : -1;
}

static void stop(struct mep_job *job)
{
    mep_net_unload(job->network);
    job->network = NULL;
}

static bool reaches(const struct mep_job *job, uint32_t peer)
{
    (void)job;
    (void)peer;
    return true;
}

static struct mep_link *attach(struct mep_endpoint *endpoint)
{
    struct mep_net_link *link = mep_alloc_lines(sizeof *link);
    link->network = endpoint->job->network;
    link->base.poll_is_syscall = link->network->uses_sockets;
    mep_list_init(&link->owing);
    mep_list_init(&link->bursts);
    mep_list_init(&link->watched);
    link->retry.run = mep_bulk_retry;
    link->idle_rails.run = mep_net_poll_idle_rails;
    link->inspection.run = mep_net_inspect_ports;
    /* Posting it takes the endpoint's lock. */
    atomic_init(&link->due, link->network->uses_sockets ? MEP_DUE_TIMER : 0);
    link->wireup.run = mep_wireup_send;
    link->burst_end.run = mep_burst_close_all;
    atomic_init(&link->port, endpoint->index == 0 ? link->network->first_port : NULL);
    link->network->links[endpoint->index] = link;
    return &link->base;
}

static void free_chain(struct mep_net_transfer *transfer)
{
    for (struct mep_net_transfer *next; transfer; transfer = next) {
        next = transfer->next;
        free(transfer);
    }
}

static void detach(struct mep_link *base)
{
    struct mep_net_link *link = mep_net_link_of(base);
    link->network->links[base->endpoint->index] = NULL;
    for (struct mep_conn *conn = base->endpoint->first_conn; conn; conn = conn->next) {
        if (conn->link != base)
            continue;
        free_chain(mep_net_conn_of(conn)->early);
        mep_read_forget_all(mep_net_conn_of(conn));
        mep_liveness_reset(&mep_net_conn_of(conn)->refusal.check);
    }
    for (struct mep_net_transfer *bulk = link->refused; bulk; bulk = bulk->next) {
        for (struct mep_net_transfer *piece = bulk->next_piece, *next; piece; piece = next) {
            next = piece->next_piece;
            free(piece);
        }
    }
    free_chain(link->refused);
    free_chain(atomic_load(&link->inbox));
    free(link);
}

static void open_rail(struct mep_net_link *link, unsigned rail, unsigned nic)
{
    link->rail_ports[rail] = mep_pool_assign(link->network, link->base.endpoint->index, rail, nic);
    /* Release, paired with the acquire in mep_net_peek, for the port. */
    atomic_fetch_or_explicit(&link->open_rails, 1U << rail, memory_order_release);
}

struct mep_port *mep_net_rail_port(struct mep_net_link *link, unsigned rail)
{
    unsigned endpoint = link->base.endpoint->index;
    if (rail == mep_rail_home(&link->network->rails, endpoint))
        return mep_net_port(&link->base);
    if (!link->rail_ports[rail])
        open_rail(link, rail, mep_rail_nic(&link->network->rails, endpoint, rail));
    return link->rail_ports[rail];
}

static struct mep_conn *connect_to(struct mep_link *link, uint32_t peer)
{
    mep_loan_renew(mep_net_link_of(link));
    /* Nothing may have watched the network for this endpoint yet. */
    mep_background_summon(link->endpoint, MEP_PACE_SLOW);
    const struct mep_job *job = link->endpoint->job;
    const struct mep_network *network = job->network;
    int64_t threshold = mep_settings.eager_threshold;
    struct mep_net_conn *conn = mep_alloc_lines(sizeof *conn);
    conn->base.endpoint = link->endpoint;
    conn->base.link = link;
    conn->base.peer = peer;
    conn->base.eager_threshold =
        threshold == MEP_AUTO ? EAGER_FRAMES * network->frame_bytes : (size_t)threshold;
    conn->base.packet_bytes = network->frame_bytes - sizeof(struct mep_frame);
    /* Another job's peer has no barrier that would keep us until the data has left. */
    conn->base.gathered_bytes =
        network->gathers && !mep_is_dynamic(job, peer) ? MEP_GATHERED_BYTES : 0;
    conn->base.whole_bytes = MEP_TAGGED_MESSAGE_BYTES;
    unsigned rails[MEP_MAX_RAILS];
    if (!mep_is_dynamic(job, peer) &&
        mep_rails_list(&network->rails, link->endpoint->index, rails) > 1)
        conn->base.striped_bytes = (size_t)2 * MEP_MIN_STRIPE_BYTES;
    conn->next_frame =
        (struct mep_frame){.key = job->key, .sender = job->rank, .endpoint = link->endpoint->index};
    MEP_TRACE(MEP_TRACE_PEER, "endpoint %u reaches %s %u through %s, eagerly up to %zu bytes%s",
              link->endpoint->index, mep_is_dynamic(job, peer) ? "another job's process" : "rank",
              peer, network->title, conn->base.eager_threshold,
              conn->base.striped_bytes ? ", over several NICs" : "");
    mep_wireup_init(conn);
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

static int send_stamped(struct mep_net_conn *conn, struct mep_net_transfer **frame)
{
    struct mep_port *port = mep_net_conn_port(conn);
    mep_route to = conn->uses_first_port ? conn->first_route : conn->route;
    int error = mep_port_send_frame(port, frame, conn->base.peer, to, &conn->bytes_in_flight);
    mep_refusal_note(conn, error, port, to);
    conn->next_frame.sequence += !error;
    return error;
}

int mep_net_send_frame(struct mep_net_conn *conn, struct mep_net_transfer **frame,
                       enum mep_frame_kind kind)
{
    (*frame)->frame[0] = conn->next_frame;
    (*frame)->frame->kind = kind;
    (*frame)->frame->bytes = (*frame)->bytes;
    return send_stamped(conn, frame);
}

static bool has_room(struct mep_net_conn *conn)
{
    return mep_wireup_admits(conn) && !(conn->burst && mep_burst_close(conn)) &&
           !mep_net_is_choked(conn);
}

static void *reserve(struct mep_conn *base, size_t bytes)
{
    (void)bytes;
    struct mep_net_link *link = mep_net_link_of(base->link);
    if (MEP_UNLIKELY(!has_room(mep_net_conn_of(base))))
        return NULL;
    if (!link->frame)
        link->frame =
            mep_port_take_frame(mep_net_port(base->link), &mep_net_conn_of(base)->bytes_in_flight);
    return link->frame ? link->frame->frame + 1 : NULL;
}

static int commit(struct mep_conn *conn, size_t bytes)
{
    struct mep_net_link *link = mep_net_link_of(conn->link);
    link->frame->bytes = sizeof(struct mep_frame) + bytes;
    return mep_net_send_frame(mep_net_conn_of(conn), &link->frame, MEP_FRAME_PACKET);
}

static int gather(struct mep_op *op, const void *head, size_t head_bytes, size_t bytes)
{
    struct mep_net_conn *conn = mep_net_conn_of(op->conn);
    if (!has_room(conn))
        return -EAGAIN;
    struct mep_net_transfer *frame = mep_alloc(sizeof *frame + sizeof *frame->frame + head_bytes);
    *frame = (struct mep_net_transfer){.kind = MEP_GATHERED_FRAME,
                                       .peer = op->conn->peer,
                                       .bytes = sizeof *frame->frame + head_bytes + bytes,
                                       .op = op,
                                       .data = op->data + op->moved,
                                       .bytes_after = bytes,
                                       .is_borrowed = conn->uses_first_port,
                                       .endpoint = op->conn->endpoint->index};
    frame->frame[0] = conn->next_frame;
    frame->frame->bytes = frame->bytes;
    memcpy(frame->frame + 1, head, head_bytes);
    if (((const struct mep_header *)head)->kind == MEP_PACKET_EAGER)
        frame->tag = mep_frame_tag(frame->frame, op->entry.key);
    struct mep_port *port = mep_net_conn_port(conn);
    int error = mep_port_post_bulk(port, frame, conn->route);
    mep_refusal_note(conn, error, port, conn->route);
    if (error) {
        free(frame);
        return error;
    }
    conn->next_frame.sequence++;
    conn->last_soon_ns = mep_now_ns();
    op->conn->endpoint->needs_polling++;
    mep_net_link_of(op->conn->link)->borrowed_uses += conn->uses_first_port;
    return 0;
}

void mep_net_gathered(struct mep_net_transfer *frame)
{
    struct mep_op *op = frame->op;
    op->conn->endpoint->needs_polling--;
    mep_net_link_of(op->conn->link)->borrowed_uses -= frame->is_borrowed;
    free(frame);
    mep_send_part_left(op);
}

/* A negative source is a stamp, which never comes again. */
static bool is_short(const struct mep_net_conn *conn, int32_t source, int32_t tag, size_t bytes)
{
    return bytes <= MEP_MAX_SHORT_BYTES && source >= 0 && !((uint32_t)tag >> MEP_SHORT_TAG_BITS) &&
           !(conn->next_frame.sender >> MEP_SHORT_BITS);
}

static int send_short(struct mep_net_conn *conn, unsigned entry, int32_t tag, const void *data,
                      size_t bytes)
{
    struct mep_net_link *link = mep_net_link_of(conn->base.link);
    struct mep_short_frame head = {.key = mep_short_key(conn->next_frame.key),
                                   .bytes = bytes,
                                   .endpoint = conn->next_frame.endpoint,
                                   .entry = entry,
                                   .sender = conn->next_frame.sender,
                                   .sequence = conn->next_frame.sequence,
                                   .tag = (uint32_t)tag};
    memcpy(link->frame->frame, &head, sizeof head);
    mep_copy((char *)link->frame->frame + sizeof head, data, bytes);
    link->frame->bytes = sizeof head + bytes;
    return send_stamped(conn, &link->frame);
}

static __attribute__((flatten)) int send_eager(struct mep_conn *base, uint32_t context,
                                               int32_t source, int32_t tag, const void *data,
                                               size_t bytes)
{
    struct mep_net_conn *conn = mep_net_conn_of(base);
    if (MEP_UNLIKELY(bytes >= MEP_GATHERED_BYTES && base->gathered_bytes))
        return -EAGAIN;
    struct mep_header *packet = reserve(base, sizeof *packet + bytes);
    if (!packet)
        return -EAGAIN;
    bool fills = is_short(conn, source, tag, bytes);
    unsigned entry =
        fills ? mep_header_cache_find(&conn->headers_out, context, source) : MEP_CACHED_HEADERS;
    if (entry != MEP_CACHED_HEADERS)
        return send_short(conn, entry, tag, data, bytes);

    struct mep_net_link *link = mep_net_link_of(base->link);
    *packet = (struct mep_header){MEP_PACKET_EAGER, 0, context, source, tag};
    mep_copy(packet + 1, data, bytes);
    link->frame->bytes = MEP_EAGER_HEAD_BYTES + bytes;
    int error = mep_net_send_frame(conn, &link->frame, fills ? MEP_FRAME_CACHED : MEP_FRAME_PACKET);
    if (fills && !error)
        mep_header_cache_fill(&conn->headers_out, context, source);
    return error;
}

static bool takes_gpu(struct mep_conn *conn, void *start, size_t bytes, int ordinal)
{
    struct mep_net_link *link = mep_net_link_of(conn->link);
    /* The GPU chooses among the endpoint's own rails. */
    if (mep_nics_count(mep_rails_nics(&link->network->rails)) > 1)
        mep_wireup_begin(mep_net_conn_of(conn));
    struct mep_port *home = mep_net_port(conn->link);
    unsigned endpoint = conn->endpoint->index;
    if (!link->knows_gpu) {
        if (!mep_port_takes_gpu(home, start, bytes, ordinal))
            return false;
        link->knows_gpu = true;
        unsigned nic = mep_rails_gpu_nic(link->network, endpoint, ordinal);
        if (nic == mep_rail_nic(&link->network->rails, endpoint,
                                mep_rail_home(&link->network->rails, endpoint)))
            return true;
        link->gpu_rail = mep_rail_home(&link->network->rails, endpoint) + MEP_STRIPE_RAILS;
        open_rail(link, link->gpu_rail, nic);
    }
    bool apart = link->gpu_rail && !mep_conn_is_dynamic(conn);
    return mep_port_takes_gpu(apart ? link->rail_ports[link->gpu_rail] : home, start, bytes,
                              ordinal);
}

const struct mep_transport mep_net_transport = {
    .is_network = true,
    .reaches = reaches,
    .attach = attach,
    .connect = connect_to,
    .reserve = reserve,
    .commit = commit,
    .gather = gather,
    .send_eager = send_eager,
    .send_soon = mep_burst_send,
    .register_memory = mep_bulk_register,
    .deregister_memory = mep_read_deregister,
    .keys = mep_read_keys,
    .keep_keys = mep_read_keep_keys,
    .forget_keys = mep_read_forget_keys,
    .fetch = mep_bulk_fetch,
    .recall = mep_prepost_recall,
    .takes_device = takes_gpu,
    .control = mep_bulk_control,
    .poll = mep_net_poll,
    .peek = mep_net_peek,
    .detach = detach,
    .stop = stop,
};
