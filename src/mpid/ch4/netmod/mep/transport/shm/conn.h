/* The links and connections of the shared-memory transport, which the endpoint's lock guards. */
#ifndef MEP_SHM_CONN_H
#define MEP_SHM_CONN_H

#include "engine/endpoint.h"
#include "transport/shm/chooser.h"
#include "transport/shm/gauge.h"
#include "transport/shm/ring.h"
#include "transport/shm/segment.h"

/* A connection's `overlap_bytes`. Between far cores each packet costs two slow cache misses. */
enum { MEP_NEAR_OVERLAP_BYTES = 16 << 10, MEP_FAR_OVERLAP_BYTES = 32 << 10 };

enum mep_cma_state { MEP_CMA_UNTRIED, MEP_CMA_WORKS, MEP_CMA_DENIED };

struct mep_shm_conn {
    struct mep_conn base;
    struct mep_writer writer;     /* to the peer's inbox, or to a lane */
    const _Atomic uint8_t *armed; /* the peer's word in its doorbell */
    unsigned own_member;
    bool urgent; /* the message that was begun last needs the peer's background thread */
    unsigned member;
    /* Of the packet that is reserved: where it lies, if that is a cell, and which. */
    struct mep_header *in_cell;
    uint32_t cell;

    /* lane.c, as a sender */
    int lane;          /* claimed but perhaps not entered yet, or -1 */
    size_t lane_merit; /* grows with use of the inbox */
    struct mep_gauge_pace gauge_pace;
    /* and as a receiver */
    struct mep_shm_lane *incoming;           /* or NULL */
    unsigned inbox_packets, counted_reviews; /* since the review of that number */
    struct mep_distance distance;

    /* large.c */
    enum mep_cma_state cma;
    struct mep_chooser *choosers; /* by occasion */
    uint64_t last_fetched_ns;
    struct mep_task rescue; /* a timer, while a pipeline from the peer may stall */
    uint64_t seen_ticket, seen_moved;
};

struct mep_shm_link {
    struct mep_link base;
    const struct mep_mailbox *mailbox; /* the process's */
    struct mep_reader inbox;           /* its ring is NULL until a sender has opened it */
    uint32_t last_share;
    struct mep_cells {
        uint32_t *held; /* the last one was read last */
        unsigned count;
        unsigned turns; /* as many may leave as long packets have come, lately */
        bool has_opened;
    } cells;
    _Atomic uint32_t open_lanes; /* a bit for each; helpers read their rings without the lock */
    unsigned reviews;
    unsigned busy_senders; /* in the inbox, since the last review */
    struct mep_shm_lane {
        struct mep_reader reader;
        struct mep_conn *conn; /* NULL unless it is open */
        uint64_t packets;      /* since the last review */
        bool is_recalled;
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

static inline struct mep_header mep_shm_notice(enum mep_shm_notice notice, int32_t subject)
{
    return (struct mep_header){.kind = MEP_PACKET_NOTICE, .context = notice, .tag = subject};
}

/* cell.c. The second may follow the first. */
bool mep_cell_is_at_hand(struct mep_shm_link *link);
uint32_t mep_cell_take(struct mep_shm_link *link);
/* These report a cell that does not exist as damage. The last is for one that has been read. */
char *mep_cell_packet(const struct mep_shm_conn *conn, uint32_t cell, size_t bytes);
void mep_cell_keep(struct mep_shm_conn *conn, uint32_t cell);
void mep_cell_keep_or_return(struct mep_shm_conn *conn, uint32_t cell);

/* lane.c. The first comes before each packet for the inbox, and may move the writer to a lane. */
void mep_lane_earn(struct mep_shm_conn *conn, size_t bytes);
/* Comes before long data is sent in any way, and has the peer measure its distance if due. */
void mep_lane_gauge(struct mep_shm_conn *conn, size_t bytes);
/* Bring the inbox, and it and the lanes that the link writes, to the endpoint's NUMA node. */
void mep_lane_place_inbox(const struct mep_shm_link *link);
void mep_lane_follow_owner(struct mep_link *link);
void mep_lane_count_inbox_packet(struct mep_shm_link *link, struct mep_shm_conn *conn);
/* Handles and frees the record at the reader's position, which is a notice of no packet. */
void mep_lane_take_notice(struct mep_shm_conn *conn, struct mep_reader *reader,
                          struct mep_header notice, size_t bytes);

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
