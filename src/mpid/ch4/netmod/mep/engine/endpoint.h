/* An endpoint: a lock, matching queues, and a link to each transport.
 *
 * Endpoints share nothing that is written, so threads on different ones do not slow each other.
 * Any thread may use any endpoint, between mep_endpoint_enter and mep_endpoint_leave. */
#ifndef MEP_ENGINE_ENDPOINT_H
#define MEP_ENGINE_ENDPOINT_H

#include "engine/lock.h"
#include "p2p/handle.h"
#include "util/settings.h"
#include <stdalign.h>

enum { MEP_MAX_TRANSPORTS = 3 };
/* Processes of other jobs. They are reached through endpoint 0, the one that every job has. */
enum { MEP_MAX_DYNAMIC_PEERS = 1 << 20 };

struct mep_endpoint {
    struct mep_lock lock;

    /* What its users write. */
    alignas(MEP_LINE_BYTES) atomic_uint visits; /* polls by its users, as opposed to helpers */
    unsigned index;
    struct mep_conn **conns; /* by peer; NULL until used */
    uint64_t bytes_sent;
    _Atomic uint64_t bytes_shared; /* by collectives within the node, which take no lock */
    struct mep_queue posted, unexpected;
    struct mep_list backlog;                        /* of connections */
    struct mep_link *links[MEP_MAX_TRANSPORTS + 1]; /* and one for copies on a device */
    atomic_uint link_count; /* helpers read this many links without the lock */
    struct mep_conn *first_conn;
    bool favours_cheap_links; /* the last thing to happen came from one */
    unsigned fetches;         /* matched offers whose data is on its way */
    unsigned pumping;       /* transfers that move only while we poll, and report only their end */
    atomic_bool has_chores; /* set by a poll that left work for the next one */
    _Atomic uint64_t holding_since_ns; /* batch.c: 0 unless a link holds sends back */

    struct mep_handles handles;

    /* message.c */
    struct mep_message *spare_messages;
    unsigned spare_count;
    size_t held_bytes;
    unsigned paused_peers;

    /* allowance.c: no barrier keeps us for their answers, and a guest would try to send for ever.
     */
    unsigned inquiries_to_guests;

    uint64_t bytes_asked; /* of the answers to its active messages, so far */

    /* owner.c */
    int thread_number; /* of the OpenMP thread that it is tied to, or -1 */
    int numa_node;     /* where its memory was placed, or -1 */
    struct mep_owned_memory *memories;
    atomic_uint handovers;  /* from one thread that uses it to another */
    atomic_bool overlapped; /* watch.c: two threads were seen in calls on it at once */

    /* What helpers write: when they last saw `visits` change, and to what. */
    alignas(MEP_LINE_BYTES) _Atomic uint64_t seen_ns;
    atomic_uint seen_visits;
};

/* Delivers an active message, whose header and first `present` bytes follow the opening. If more is
 * to come, it returns a receive for all of the data. It is called under the endpoint's lock. */
typedef struct mep_op *mep_active_fn(struct mep_conn *conn, struct mep_opening *opening,
                                     size_t present);

/* This process in its job. A peer is a rank in MPI_COMM_WORLD or, from `size` on, a guest. */
struct mep_job {
    uint32_t rank, size;
    uint64_t key; /* random, and known only to the job and those that it has met */
    bool threaded;
    unsigned endpoint_count;
    mep_active_fn *deliver_active;
    /* The two sides of an offered message that moves in windows: see memory/cuda/pipeline.h. */
    void (*fetch_windows)(struct mep_op *op);
    void (*serve_window)(struct mep_op *op, const struct mep_control *request);
    unsigned transport_count;
    const struct mep_transport *transports[MEP_MAX_TRANSPORTS]; /* the first to reach a peer wins */
    struct mep_endpoint *endpoints[MEP_MAX_ENDPOINTS];
};

extern struct mep_job mep_job;

static inline bool mep_is_dynamic(uint32_t peer)
{
    return peer >= mep_job.size;
}

/* Creates the endpoints of mep_job, whose other fields are set. */
void mep_job_start(void);
/* Adds a transport for guests alone. The caller holds the lock of endpoint 0. */
void mep_job_add_transport(const struct mep_transport *transport);
/* Closes endpoints and transports. No peer may need this process any more. */
void mep_job_stop(void);

/* Attaches the transport if the endpoint does not have it yet. */
struct mep_link *mep_endpoint_link(struct mep_endpoint *endpoint,
                                   const struct mep_transport *transport);
struct mep_conn *mep_endpoint_connect(struct mep_endpoint *endpoint, uint32_t peer);

/* Returns how many things happened. Unless `thorough`, it may skip a costly link. */
int mep_endpoint_poll(struct mep_endpoint *endpoint, bool thorough);
/* Whether a poll would find anything. Needs no lock. */
enum mep_work mep_endpoint_peek(const struct mep_endpoint *endpoint);

void mep_endpoint_enter_shared(struct mep_endpoint *endpoint);
bool mep_endpoint_try_shared(struct mep_endpoint *endpoint);

MEP_INLINE void mep_endpoint_enter(struct mep_endpoint *endpoint)
{
    if (!mep_lock_enter_owned(&endpoint->lock))
        mep_endpoint_enter_shared(endpoint);
}

MEP_INLINE bool mep_endpoint_try(struct mep_endpoint *endpoint)
{
    return mep_lock_enter_owned(&endpoint->lock) || mep_endpoint_try_shared(endpoint);
}

MEP_INLINE void mep_endpoint_leave(struct mep_endpoint *endpoint)
{
    mep_lock_release(&endpoint->lock);
}

MEP_INLINE struct mep_conn *mep_endpoint_conn(struct mep_endpoint *endpoint, uint32_t peer)
{
    struct mep_conn *conn = endpoint->conns[peer];
    return MEP_LIKELY(conn) ? conn : mep_endpoint_connect(endpoint, peer);
}

/* Asks that helpers poll the endpoint even though nothing may arrive. It holds for one poll. */
static inline void mep_endpoint_note_chores(struct mep_endpoint *endpoint)
{
    atomic_store_explicit(&endpoint->has_chores, true, memory_order_relaxed);
}

#endif
