/* One rank's part in its job. All state of the engine, the protocols and the transports hangs from
 * it, so that a test can run many ranks in one process. Between start and stop any thread may read
 * it. */
#ifndef MEP_ENGINE_JOB_H
#define MEP_ENGINE_JOB_H

#include "engine/doorbell.h"
#include "engine/relay.h"

enum { MEP_MAX_TRANSPORTS = 3 };
/* Processes of other jobs. They are reached through endpoint 0, the one that every job has. */
enum { MEP_MAX_DYNAMIC_PEERS = 1 << 20 };

struct mep_conn;
struct mep_control;
struct mep_header;
struct mep_op;

/* How soon the background thread looks at the endpoints again. */
enum mep_pace { MEP_PACE_ASLEEP, MEP_PACE_SLOW, MEP_PACE_FAST };

/* A peer is a rank in MPI_COMM_WORLD or, from `size` on, a process of another job. */
struct mep_job {
    uint32_t rank, size;
    uint64_t key; /* random, and known only to the job and those that it has met */
    bool threaded;
    atomic_bool spreads; /* contended contexts: see p2p/spread.h */
    unsigned endpoint_count;
    /* Windows: see rma/window.h and rma/mailbox.h. */
    void (*serve_window)(struct mep_conn *conn, const struct mep_header *packet, size_t bytes);
    bool (*serve_mailbox)(const struct mep_job *job);
    const struct mep_arithmetic *arithmetic;
    /* The two sides of a rendezvous that moves in chunks: see memory/gpu/pipeline.h. */
    void (*fetch_chunks)(struct mep_op *op);
    void (*serve_chunk)(struct mep_op *op, const struct mep_control *request);
    /* Optional: a wait of rank `origin` has run out of time. Called under endpoint 0's lock. */
    void (*alarm)(struct mep_job *job, uint32_t origin);
    unsigned transport_count;
    const struct mep_transport *transports[MEP_MAX_TRANSPORTS]; /* the first to reach a peer wins */
    struct mep_doorbell *doorbell; /* `own_doorbell`, unless a transport has set it */
    _Atomic(const struct mep_wait_observer *) observer; /* of waits, or NULL */
    struct mep_endpoint *endpoints[MEP_MAX_ENDPOINTS];

    /* The state of the layers above, each NULL unless its layer has started. */
    struct mep_segment *segment;
    _Atomic(struct mep_network *) network; /* it may start later, for other jobs */
    struct mep_collectives *collectives;
    struct mep_watch *watch;

    struct mep_doorbell own_doorbell;
    struct mep_relay relay;
    struct {
        pthread_t thread;
        atomic_bool running;
        _Atomic enum mep_pace pace;
        atomic_bool has_cpu; /* it runs, and the program has lately left one idle */
    } background;
};

/* A set of endpoints has one bit for each. */
static inline uint64_t mep_endpoint_bit(unsigned index)
{
    return (uint64_t)1 << index;
}

static inline bool mep_is_dynamic(const struct mep_job *job, uint32_t peer)
{
    return peer >= job->size;
}

/* Creates the endpoints of a job whose fields up to `transports` are set. */
void mep_job_start(struct mep_job *job);
/* Adds a transport for other jobs alone. The caller holds the lock of endpoint 0. */
void mep_job_add_transport(struct mep_job *job, const struct mep_transport *transport);
/* Closes endpoints and transports. No peer may need this process any more. */
void mep_job_stop(struct mep_job *job);

#endif
