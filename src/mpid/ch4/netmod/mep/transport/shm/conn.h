/* The links and connections of the shared-memory transport, which the endpoint's lock guards. */
#ifndef MEP_SHM_CONN_H
#define MEP_SHM_CONN_H

#include "engine/endpoint.h"
#include "transport/shm/chooser.h"
#include "transport/shm/ring.h"
#include "transport/shm/segment.h"

enum mep_cma_state { MEP_CMA_UNTRIED, MEP_CMA_WORKS, MEP_CMA_DENIED };

struct mep_shm_conn {
    struct mep_conn base;
    struct mep_writer writer;     /* to the peer's inbox, and later to a lane */
    const _Atomic uint8_t *armed; /* the peer's word in its doorbell */
    unsigned own_member;
    bool in_lane;
    bool urgent;       /* the message that was begun last needs the peer's background thread */
    int lane;          /* claimed but perhaps not announced yet, or -1 */
    size_t lane_merit; /* grows with use of the inbox */
    unsigned member;

    /* large.c */
    enum mep_cma_state cma;
    struct mep_chooser *choosers; /* by occasion */
    uint64_t last_fetched_ns;
    struct mep_task rescue; /* a timer, while a pipeline from the peer may stall */
    uint64_t seen_ticket, seen_moved;
};

struct mep_shm_link {
    struct mep_link base;
    struct mep_reader inbox; /* its ring is NULL until a sender has opened it */
    uint32_t last_share;
    atomic_uint lane_count; /* helpers read the rings of this many lanes without the lock */
    struct mep_shm_lane {
        struct mep_reader reader;
        struct mep_conn *conn;
    } lanes[MEP_MAX_LANES];
};

MEP_INLINE struct mep_shm_conn *mep_shm_conn_of(struct mep_conn *conn)
{
    return MEP_CONTAINER(conn, struct mep_shm_conn, base);
}

MEP_INLINE struct mep_shm_link *mep_shm_link_of(const struct mep_link *link)
{
    return MEP_CONTAINER(link, struct mep_shm_link, base);
}

static inline const struct mep_segment *mep_shm_segment_of(const struct mep_shm_conn *conn)
{
    return conn->base.endpoint->job->segment;
}

/* large.c: the choice between the two methods of moving a large message. */
void mep_shm_fetch(struct mep_op *op);
void mep_shm_fetched(struct mep_op *op);

/* direct.c: the copy by CMA. */
bool mep_direct_is_allowed(struct mep_shm_conn *conn);
void mep_direct_register(struct mep_op *op, struct mep_control *rts);
/* Whether the sender's data lies in its arena. */
bool mep_direct_is_mapped(const struct mep_op *op);
void mep_direct_fetch(struct mep_op *op);
void mep_direct_control(struct mep_conn *conn, const struct mep_control *packet, size_t bytes);
/* Reads from `offset` to the end, alone. Returns false if the kernel refuses. */
bool mep_direct_read_rest(struct mep_op *op, size_t offset);

#endif
