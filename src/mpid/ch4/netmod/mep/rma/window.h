/* A window, and what a rank keeps of each target that it has used. The lock of the window's
 * endpoint guards both, but for the atomic fields and what is set at the start. */
#ifndef MEP_RMA_WINDOW_H
#define MEP_RMA_WINDOW_H

#include "rma/accumulate_lock.h"
#include "rma/attached.h"
#include "rma/lock.h"
#include "rma/outbox.h"
#include "transport/net/memory/registry.h"

/* The shortest way to a target's memory. Packets serve whatever it cannot do. */
enum mep_path {
    MEP_PATH_PACKETS, /* and the NIC: see remote.h */
    MEP_PATH_MAPPED,
    MEP_PATH_CMA, /* and the mailbox */
    MEP_PATH_DEVICE,
};

enum { MEP_NO_SEAT = -1 };

struct mep_whereabouts {
    uint32_t peer;
    int seat;
};

struct mep_target {
    uint64_t address; /* of its start, as `path` names it */
    uint64_t bytes;   /* these two are set before `is_known` */
    int32_t unit;
    _Atomic enum mep_path path;
    atomic_bool is_known;
    atomic_bool is_open; /* by MPI_Win_lock or MPI_Win_start */
    atomic_bool is_busy; /* its outbox holds or awaits anything */
    enum mep_lock_kind held;
    bool is_claiming; /* MPI_Win_lock waits for it, and so no flush does */
    int rank, seat;
    uint32_t peer;
    unsigned member; /* of the segment, if it has a seat */
    struct mep_window *window;
    struct mep_target *next;

    /* Both wrap. The first counts ours if it has a seat, and else its own as they arrive. */
    uint8_t posts, posts_used;
    struct mep_ipc_mapping *mapping;
    struct mep_attached_copy attached;
    /* mailbox.c. Threads may overwrite each other's. */
    atomic_uint mailbox_pause, mailbox_skips;

    bool was_inquired;
    struct mep_window_card *card; /* if its memory is registered */
    bool has_key;                 /* made of that card's rkey */
    struct mep_outbox outbox;

    /* serve.c: its lock on our own part. */
    struct mep_rma_claim claim;
    struct mep_list waiting, deferred; /* the first is not linked once the lock is granted */
    size_t deferred_bytes;
};

/* It starts zeroed. Its maker sets the fields up to `parts`. */
struct mep_window {
    struct mep_endpoint *endpoint;
    uint32_t id; /* the same on all its ranks */
    int rank, size;
    struct mep_whereabouts (*locate)(const struct mep_window *window, int rank);
    char *base;
    uint64_t bytes;
    int32_t unit;
    bool is_dynamic;
    unsigned seat, seat_count;  /* ranks that share memory for this window */
    struct mep_rma_seat *seats; /* the start of mep_window_shared_bytes, zeroed */
    char *parts;                /* of all those ranks, if each has mapped them */

    _Atomic(struct mep_target *) *targets; /* by rank; NULL until used */
    struct mep_target *first_target;
    struct mep_accumulate_lock *accumulate_locks; /* by seat */
    struct mep_attached attached;
    struct mep_mr *mr;    /* NULL unless it is registered with the network */
    bool is_exposed;      /* to the network */
    bool has_nic_atomics; /* once all ranks have agreed to */

    atomic_bool is_streaming; /* node.c: CMA has had an operation since the last flush */

    /* outbox.c */
    struct mep_list busy, locked; /* targets */
    atomic_uint busy_count;
    uint64_t serial; /* of the last operation */
    size_t op_count, batched_bytes;
    struct mep_rma_op *spare_op;
    unsigned inquiries;

    /* serve.c */
    struct mep_list waiting;
    struct mep_task admission;
};

size_t mep_window_shared_bytes(unsigned seat_count);

/* The caller of these two holds no lock. No rank may use the window before all have opened it, nor
 * close it before all have flushed it and unmapped its devices. */
void mep_window_open(struct mep_window *window);
void mep_window_close(struct mep_window *window);
void mep_window_unmap_devices(struct mep_window *window);

/* For any flush or unlock. It needs no lock. */
MEP_INLINE void mep_window_note_flush(struct mep_window *window)
{
    if (MEP_UNLIKELY(atomic_load_explicit(&window->is_streaming, memory_order_relaxed)))
        atomic_store_explicit(&window->is_streaming, false, memory_order_relaxed);
}

/* NULL if there is none with this id. */
struct mep_window *mep_window_find(const struct mep_endpoint *endpoint, uint32_t id);

/* NULL if it has not been used. It needs no lock. */
MEP_INLINE struct mep_target *mep_window_peek(const struct mep_window *window, int rank)
{
    /* Acquire, paired with the release in mep_window_target, for its first fields. */
    return atomic_load_explicit(&window->targets[rank], memory_order_acquire);
}

struct mep_target *mep_window_target(struct mep_window *window, int rank);

/* It needs no lock. */
MEP_INLINE bool mep_target_is_busy(const struct mep_target *target)
{
    /* Acquire, paired with the release in outbox.c's `settle`, for what has been fetched. */
    return atomic_load_explicit(&target->is_busy, memory_order_acquire);
}

static inline struct mep_conn *mep_target_conn(const struct mep_target *target)
{
    return mep_endpoint_conn(target->window->endpoint, target->peer);
}

static inline struct mep_header mep_window_header(const struct mep_window *window, unsigned flags,
                                                  uint32_t mark)
{
    return (struct mep_header){MEP_PACKET_RMA, (uint16_t)flags, window->id, window->rank,
                               (int32_t)mark};
}

static inline struct mep_window_card mep_window_card(const struct mep_window *window)
{
    struct mep_registration memory = window->mr ? window->mr->memory : (struct mep_registration){0};
    return (struct mep_window_card){window->bytes,  window->unit, window->mr != NULL,
                                    memory.address, memory.key,   memory.rkey};
}

/* Asks for the card of a target that has no seat, unless that has been done. */
void mep_target_inquire(struct mep_target *target);

/* Gives up the lock on a seat. It needs no lock of the endpoint's. */
void mep_window_release(const struct mep_window *window, unsigned seat, enum mep_lock_kind kind);

/* The signals of MPI_Win_post and MPI_Win_complete. The second uses up a post if there is one. */
void mep_target_post(struct mep_target *target);
bool mep_target_take_post(struct mep_target *target);
void mep_target_complete(struct mep_target *target);

/* node.c: does what it should of an access at once, and returns how many bytes that was. The
 * caller holds no lock. */
size_t mep_target_reach(struct mep_target *target, const struct mep_rma_access *access,
                        bool is_lazy);
/* If this is true, the next does an outbox's batch in place of a packet. That skips the pieces that
 * it has done, which are all unless CMA is refused. */
bool mep_target_has_cma(const struct mep_target *target);
void mep_target_deliver(struct mep_target *target, struct mep_pieces *pieces, size_t result_bytes,
                        bool is_atomic);
/* Does an atomic piece at a seat whose memory is mapped. */
void mep_window_accumulate(const struct mep_window *window, unsigned seat, uint64_t address,
                           const struct mep_piece *piece, const void *operand, void *result);

/* serve.c */
void mep_window_packet_arrived(struct mep_conn *conn, const struct mep_header *packet,
                               size_t bytes);
/* Serves the origins whose lock can now be granted. */
int mep_window_admit(struct mep_task *admission);
void mep_target_drop_deferred(struct mep_target *origin);

#endif
