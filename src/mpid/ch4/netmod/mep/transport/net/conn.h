/* The links and connections of the network transport, which the endpoint's lock guards. */
#ifndef MEP_NET_CONN_H
#define MEP_NET_CONN_H

#include "engine/endpoint.h"
#include "transport/net/header_cache.h"
#include "transport/net/nic/rails.h"
#include "transport/net/port.h"
#include "transport/net/sockets/liveness.h"

/* A driver refuses to send until the peer answers, and cannot tell a peer that is out of reach from
 * one that is busy outside MPI. This finds out which it is, for one route at a time. */
struct mep_refusal {
    struct mep_port *port; /* NULL unless a send has been refused */
    mep_route route;
    struct mep_task timer;
    bool renewed; /* since the timer last ran */
    uint32_t pause_s;
    unsigned count; /* for the trace */
    struct mep_liveness check;
};

/* prepost.c */
enum { MEP_SUCCESSORS = 8 };

struct mep_prepost {
    struct mep_list watched; /* in the link's list while it is worth a guess, or else zeroed */
    /* Keys of long eager messages: the last, and by a hash of each the one that followed it. */
    struct mep_key last, successors[MEP_SUCCESSORS];
    bool has_keys;
    unsigned misses;
    /* NULL, or what that port's driver has for the next frame, and for which receive. */
    struct mep_net_transfer *frame;
    struct mep_port *port;
    struct mep_op *op;
};

struct mep_net_conn {
    struct mep_conn base;
    mep_route route; /* MEP_NO_ROUTE until the peer has told it */
    struct mep_frame next_frame;
    uint32_t next_expected;
    struct mep_header_cache headers_out, headers_in;
    /* Copies of frames that came out of turn, in order. Their tags are their numbers. */
    struct mep_net_transfer *early, *last_early;
    struct mep_refusal refusal;
    atomic_uint bytes_in_flight; /* whoever polls the port counts them off */

    /* burst.c */
    struct mep_net_transfer *burst; /* the frame that is being filled, or NULL */
    struct mep_list bursting;       /* in the link's list while there is one */
    uint64_t last_soon_ns;

    struct mep_prepost prepost;

    /* wireup.c */
    bool borrows;          /* the wire-up has not begun, and `route` is the next */
    bool uses_first_port;  /* until our address has left */
    mep_route first_route; /* between the ports 0 */
    struct mep_list owing; /* in the link's list while our address is due */

    void *keys; /* read.c: a tree of those that came with RTSs */

    /* bulk.c */
    /* Both have a second half for what a sender sends through its GPU's rail. */
    unsigned rails_told[2];                  /* sets of ours, whose addresses the peer has */
    unsigned rails_heard[2];                 /* and of the peer's, whose addresses we have */
    mep_route rail_routes[2][MEP_MAX_RAILS]; /* to those */
};

enum { MEP_DUE_FIRST_PORT = 1, MEP_DUE_RAILS = 2, MEP_DUE_TIMER = 4 };

struct mep_net_link {
    struct mep_link base;
    struct mep_network *network;
    _Atomic(struct mep_port *) port; /* NULL until first use; helpers read it without the lock */
    struct mep_net_transfer *frame;  /* the next to be sent */
    /* Bulk transfers that the driver had no room for, in turn. */
    struct mep_net_transfer *refused, *last_refused;
    bool borrows;           /* that port is port 0, until it opens its own */
    unsigned borrowed_uses; /* bulk transfers and registrations on port 0 */
    unsigned polled_visits;
    bool has_loop;
    mep_route loop; /* from its own port to itself */
    struct mep_list owing;
    unsigned unwired; /* connections of which one end lacks the address of the other */
    struct mep_list bursts;
    unsigned burst_count;
    struct mep_list watched; /* prepost.c; the one with the oldest long message comes first */
    unsigned watched_count;
    bool may_prepost;
    struct mep_task retry, wireup, burst_end, inspection;
    /* The ports of its other rails, which carry only stripes. */
    struct mep_port *rail_ports[MEP_MAX_RAILS];
    atomic_uint open_rails; /* a set, which peeks read */
    unsigned stripes;       /* that are on their way through them */
    struct mep_task idle_rails;
    unsigned rail_pause_ns;
    bool knows_gpu;
    unsigned gpu_rail; /* for the first GPU that it met; 0 if that needs none of its own */
    /* What other endpoints found for this one on a port, newest first. They write it. */
    alignas(MEP_LINE_BYTES) _Atomic(struct mep_net_transfer *) inbox;
    /* What peeks write. */
    atomic_uint due;          /* what the next poll must do beyond the usual */
    atomic_uint first_visits; /* of port 0's keeper, as last seen */
};

static inline struct mep_net_conn *mep_net_conn_of(struct mep_conn *conn)
{
    return MEP_CONTAINER(conn, struct mep_net_conn, base);
}

static inline struct mep_net_link *mep_net_link_of(const struct mep_link *link)
{
    return MEP_CONTAINER(link, struct mep_net_link, base);
}

static inline struct mep_network *mep_net_of(const struct mep_conn *conn)
{
    return mep_net_link_of(conn->link)->network;
}

static inline struct mep_port *mep_net_port(const struct mep_link *link)
{
    return atomic_load_explicit(&mep_net_link_of(link)->port, memory_order_relaxed);
}

/* The port of a connection's frames. */
static inline struct mep_port *mep_net_conn_port(const struct mep_net_conn *conn)
{
    return conn->uses_first_port ? mep_net_of(&conn->base)->first_port
                                 : mep_net_port(conn->base.link);
}

static inline bool mep_net_is_choked(const struct mep_net_conn *conn)
{
    return atomic_load_explicit(&conn->bytes_in_flight, memory_order_relaxed) >=
           MEP_PEER_BYTES_IN_FLIGHT;
}

/* loan.c: the endpoint's own port, which is opened at the first call. */
struct mep_port *mep_net_open_port(struct mep_endpoint *endpoint);
/* Gives the link the port that it should have now. Returns whether that is borrowed. */
bool mep_loan_renew(struct mep_net_link *link);
/* These two are for a link whose port is port 0. The second needs no lock, and says that the link
 * may leave it to another endpoint's user, helpers and background thread. */
void mep_loan_note_poll(struct mep_net_link *link);
bool mep_loan_is_kept_by_another(const struct mep_net_link *link);

/* The port of any of a link's rails, which is opened at the first call. */
struct mep_port *mep_net_rail_port(struct mep_net_link *link, unsigned rail);

/* Returns the route from a port to the address in `bytes` that a peer has sent. */
mep_route mep_net_learn_address(struct mep_net_conn *conn, struct mep_port *port, const void *sent,
                                size_t bytes);

/* Stamps a filled frame and sends it, as mep_port_send_frame does. */
int mep_net_send_frame(struct mep_net_conn *conn, struct mep_net_transfer **frame,
                       enum mep_frame_kind kind);
/* A MEP_GATHERED_FRAME has left. */
void mep_net_gathered(struct mep_net_transfer *frame);

/* arrive.c */
int mep_net_poll(struct mep_link *base);
enum mep_work mep_net_peek(struct mep_link *base, bool arm);
/* Every poll includes the rails while they have stripes. After that a timer does, ever more rarely.
 */
void mep_net_count_stripes(struct mep_net_link *link, int change);
int mep_net_poll_idle_rails(struct mep_task *task);

/* prepost.c. The first comes before a link's ports are polled. */
void mep_prepost_all(struct mep_net_link *link);
void mep_prepost_recall(struct mep_op *op);
/* A long eager message has arrived, or while a frame was preposted any other. */
void mep_prepost_learn(struct mep_net_conn *conn, struct mep_key key);
void mep_prepost_miss(struct mep_net_conn *conn);
/* The two ways in which the driver gives one back. */
void mep_prepost_cancelled(struct mep_net_conn *conn, const struct mep_net_transfer *frame);
void mep_prepost_filled(struct mep_net_conn *conn, const struct mep_net_transfer *frame);

/* For less, a copy is quicker than to await the end of a send, or to prepost a receive. */
enum { MEP_GATHERED_BYTES = 16 << 10 };

/* timers.c */
int mep_net_inspect_ports(struct mep_task *task);
void mep_refusal_update(struct mep_net_conn *conn, bool refused, struct mep_port *port,
                        mep_route route);

/* Call after each attempt to send. The job ends if refusals show the peer to be out of reach. */
static inline void mep_refusal_note(struct mep_net_conn *conn, bool refused, struct mep_port *port,
                                    mep_route route)
{
    if (MEP_UNLIKELY(refused || conn->refusal.port))
        mep_refusal_update(conn, refused, port, route);
}

/* burst.c: several short packets in one frame. */
mep_send_fn mep_burst_send;
/* Sends the connection's frame, which must go before any other. Returns 0 or -EAGAIN. */
int mep_burst_close(struct mep_net_conn *conn);
int mep_burst_close_all(struct mep_task *task);
void mep_burst_arrived(struct mep_net_conn *conn, char *packets, size_t bytes);

/* wireup.c: how two endpoints learn each other's address. */
/* For a new connection, which goes between the ports 0. */
void mep_wireup_init(struct mep_net_conn *conn);
/* Begins to move it to the two endpoints' own ports, if it has not yet. */
void mep_wireup_begin(struct mep_net_conn *conn);
/* The same, unless its link may go on borrowing. The second is for a frame that has arrived. */
void mep_wireup_begin_if_due(struct mep_net_conn *conn);
void mep_wireup_note_arrival(struct mep_net_conn *conn);
void mep_wireup_arrived(struct mep_net_conn *conn, const struct mep_frame *frame);
/* Sends the addresses that are owed. Returns how many left. */
int mep_wireup_send(struct mep_task *task);

/* Whether a frame may be sent now. */
static inline bool mep_wireup_admits(struct mep_net_conn *conn)
{
    if (conn->uses_first_port) {
        mep_wireup_begin_if_due(conn);
        if (!conn->borrows)
            return false;
    }
    return conn->route != MEP_NO_ROUTE;
}

/* dynamic.c: the peer that a frame's `sender` stands for, or -1 if there is no room for more. */
int64_t mep_dynamic_peer(struct mep_network *network, uint64_t sender);
void mep_dynamic_peers_stop(struct mep_network *network);

/* bulk.c: the data of large messages, straight between the users' buffers. */
void mep_bulk_register(struct mep_op *op, struct mep_control *rts);
void mep_bulk_fetch(struct mep_op *op);
void mep_bulk_control(struct mep_conn *conn, const struct mep_control *packet, size_t bytes);
void mep_bulk_ended(struct mep_net_transfer *bulk);
int mep_bulk_retry(struct mep_task *task);

#endif
