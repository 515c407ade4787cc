/* An endpoint: a lock, matching queues, a link to each transport, a run queue of tasks, a
 * completion queue and a doorbell.
 *
 * Endpoints share nothing that is written, so threads on different ones do not slow each other.
 * Any thread may use any endpoint, between mep_endpoint_enter and mep_endpoint_leave. */
#ifndef MEP_ENGINE_ENDPOINT_H
#define MEP_ENGINE_ENDPOINT_H

#include "engine/job.h"
#include "engine/lock.h"
#include "engine/task.h"
#include "p2p/backlog.h"
#include "p2p/contention.h"
#include "p2p/handle.h"

struct mep_endpoint {
    struct mep_lock lock;

    /* What its users write. Others read the atomic fields without the lock. */
    alignas(MEP_LINE_BYTES) atomic_uint visits; /* polls by its users, as opposed to helpers */
    unsigned index;
    struct mep_job *job;
    struct mep_conn **conns;    /* by peer; NULL until used */
    struct mep_spread *spreads; /* the spread contexts whose home this is */
    uint64_t bytes_sent;
    uint64_t bytes_shared; /* by collectives, on boards or by CMA */
    struct mep_queue posted, unexpected;
    size_t posted_lengths; /* the bitwise or of new receives', until the network clears it */
    struct mep_link *links[MEP_MAX_TRANSPORTS];
    atomic_uint link_count;
    struct mep_conn *first_conn;
    atomic_bool has_network;
    bool favours_cheap_links;  /* the last thing to happen came from one */
    bool is_leaving;           /* the poll is the last act of a nonblocking call */
    bool polling;              /* only for assertions */
    unsigned rendezvous_sends; /* that have yet to end */
    unsigned fetches;          /* matched rendezvous whose data is on its way */
    /* Transfers that move only while we poll. Unless a doorbell serves them, no waiter sleeps. */
    unsigned needs_polling;

    struct mep_list tasks, timers;
    atomic_uint task_count;
    _Atomic uint64_t deadline_ns;           /* of the first timer */
    _Atomic(struct mep_handoff *) handoffs; /* newest first; any thread adds to them */
    _Atomic(struct mep_completion *) completions;
    _Atomic uint8_t *armed; /* its word in the job's doorbell */

    /* background.c */
    atomic_uint retained, exposures;
    _Atomic enum mep_pace summons;

    struct mep_stalled stalled;
    struct mep_handles handles;
    uint32_t last_chunk_tag;
    unsigned abandoned_receives; /* partition_receive.c */

    /* rma/window.c */
    struct mep_window **windows; /* by id */
    size_t window_room;

    /* message.c */
    struct mep_message *spare_messages;
    unsigned spare_count;
    uint32_t last_held_peer;
    size_t held_bytes;

    /* credit.c */
    unsigned asking_peers;                  /* that have ever asked us for credit */
    unsigned refused_peers, refusing_peers; /* by the last answer, ours and theirs */
    /* Requests for credit, and buffered sends, that other jobs have yet to answer. No barrier keeps
     * us for them. */
    unsigned dynamic_dues;

    /* spread.c and migrate.c */
    struct mep_contention contention;
    unsigned handshakes; /* that wait for a peer's answer */
    struct mep_list moved_rts;

    /* owner.c */
    int thread_number; /* of the OpenMP thread that it is tied to, or -1 */
    int numa_node;     /* where its memory was placed, or -1 */
    struct mep_owned_memory *memories;
    atomic_uint handovers;      /* from one thread that uses it to another */
    atomic_uint user_handovers; /* the same, as if there were no threads that only poll */
    struct mep_thread *last_user;
    atomic_bool overlapped; /* for the report: two threads were seen in calls on it at once */

    /* What helpers write: when they last saw `visits` change, and to what. */
    alignas(MEP_LINE_BYTES) _Atomic uint64_t seen_ns;
    atomic_uint seen_visits;
};

/* For counts that the holder of the lock writes, and that others take as a hint. */
MEP_INLINE unsigned mep_count_of(const atomic_uint *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

MEP_INLINE void mep_count_add(atomic_uint *count, int amount)
{
    atomic_store_explicit(count, mep_count_of(count) + (unsigned)amount, memory_order_relaxed);
}

static inline bool mep_conn_is_dynamic(const struct mep_conn *conn)
{
    return mep_is_dynamic(conn->endpoint->job, conn->peer);
}

/* For the job. */
struct mep_endpoint *mep_endpoint_create(struct mep_job *job, unsigned index);
void mep_endpoint_attach(struct mep_endpoint *endpoint, const struct mep_transport *transport);
void mep_endpoint_destroy(struct mep_endpoint *endpoint);

struct mep_conn *mep_endpoint_connect(struct mep_endpoint *endpoint, uint32_t peer);

/* Reads what has arrived and runs the tasks. Returns how many things happened. Unless `thorough`,
 * it leaves out the timers, and may skip a link whose poll is a system call. Polls do not nest. */
int mep_endpoint_poll(struct mep_endpoint *endpoint, bool thorough);

/* Whether a poll would find anything on the links, with or without the network's. With `arm`, see
 * the transport's `peek`. It needs no lock. */
enum mep_work mep_endpoint_peek_links(struct mep_endpoint *endpoint, bool network, bool arm);
/* The same for all that a poll does. */
enum mep_work mep_endpoint_peek(struct mep_endpoint *endpoint);

void mep_endpoint_enter_shared(struct mep_endpoint *endpoint);
bool mep_endpoint_try_shared(struct mep_endpoint *endpoint);

MEP_INLINE void mep_endpoint_enter(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(!mep_lock_is_held(&endpoint->lock));
    if (!mep_lock_enter_owned(&endpoint->lock))
        mep_endpoint_enter_shared(endpoint);
}

MEP_INLINE bool mep_endpoint_try(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(!mep_lock_is_held(&endpoint->lock));
    return mep_lock_enter_owned(&endpoint->lock) || mep_endpoint_try_shared(endpoint);
}

MEP_INLINE void mep_endpoint_leave(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(!endpoint->polling);
    mep_lock_release(&endpoint->lock);
}

MEP_INLINE struct mep_conn *mep_endpoint_conn(struct mep_endpoint *endpoint, uint32_t peer)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    struct mep_conn *conn = endpoint->conns[peer];
    return MEP_LIKELY(conn) ? conn : mep_endpoint_connect(endpoint, peer);
}

static inline uint64_t mep_endpoint_deadline(const struct mep_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->deadline_ns, memory_order_relaxed);
}

/* After anything but a poll has done what another thread may be waiting for. It needs no lock. */
MEP_INLINE void mep_endpoint_wake_waiters(struct mep_endpoint *endpoint)
{
    if (mep_doorbell_is_armed(endpoint->armed, MEP_BELL_WAITER))
        mep_doorbell_wake(endpoint->job->doorbell, endpoint->index, MEP_BELL_WAITER);
}

#endif
