/* What an origin has under way to one target, by packets, by the NIC or in a batch for CMA. The
 * caller holds the lock of the window's endpoint.
 *
 * Operations are cut into pieces in their order. Short pieces gather in a batch, which also takes
 * along a lock, an unlock or the request for an answer. Whatever finds no room is tried again by a
 * task. Serials count the window's operations, so a flush need not wait for later ones. */
#ifndef MEP_RMA_OUTBOX_H
#define MEP_RMA_OUTBOX_H

#include "engine/endpoint.h"
#include "rma/access.h"

struct mep_target;
struct mep_window;

/* Says that an operation's buffers are the program's again. */
struct mep_notify {
    void (*call)(void *argument); /* may be NULL */
    void *argument;
};

enum mep_way { MEP_BY_EITHER, MEP_BY_PACKETS, MEP_BY_NIC };

struct mep_rma_op {
    struct mep_list link;             /* in `ops`, or else in `landing` */
    struct mep_list queued, awaiting; /* while it is in those lists */
    struct mep_target *target;
    uint64_t serial;
    size_t checked, sent, received; /* bytes of its data */
    enum mep_way way;
    bool is_awaiting, is_released;
    unsigned transfers; /* that the NIC has */
    struct mep_notify notify;
    struct mep_rma_access access;
    struct mep_layout layouts[3]; /* the access's, whose datatypes may be freed */
};

struct mep_outbox {
    struct mep_list busy, locked; /* in the window's lists; `next` is NULL if not */
    struct mep_task retry;
    struct mep_list ops;      /* that still need their buffers, oldest first */
    struct mep_list landing;  /* that the NIC has a copy of, likewise */
    struct mep_list queue;    /* of those in `ops`: not wholly sent */
    struct mep_list awaiting; /* and with results to come */

    unsigned op_count, transfers;

    char *batch;
    size_t batch_bytes, batch_room, batch_result_bytes;
    bool batch_is_atomic;
    unsigned flags;   /* for the next packet */
    unsigned closing; /* flags that wait for all operations to have left */
    bool is_lazy;     /* the epoch is active, so its end is sure to come at both sides */
    bool is_completing;

    enum mep_lock_kind lock;
    enum { MEP_LOCK_NEEDLESS, MEP_LOCK_DUE, MEP_LOCK_SENT } lock_state;

    /* Marks: see format.h. */
    uint32_t sent, asked, answered;
    /* Serials: the last here, the last that a flush waits for, and the last known to have ended. */
    uint64_t last, wanted, confirmed;
    uint64_t flushed; /* will be confirmed by the answer to the next */
    uint32_t flushed_mark;
};

void mep_outbox_init(struct mep_target *target);
void mep_outbox_destroy(struct mep_target *target);

/* Whether it may take another operation now. This is what bounds an epoch's memory. */
bool mep_outbox_has_room(const struct mep_target *target);
/* Starts an access from its byte `done` on. `is_lazy`: in a fence's epoch or MPI_Win_start's. */
void mep_outbox_add(struct mep_target *target, const struct mep_rma_access *access, size_t done,
                    bool is_lazy, struct mep_notify notify);

/* The lock goes with the next packet. */
void mep_outbox_lock(struct mep_target *target, enum mep_lock_kind kind);
/* The second forgets a lock that nothing has needed. Once they are done the target is not busy. */
void mep_outbox_close(struct mep_target *target, unsigned flags);
void mep_outbox_unlock(struct mep_target *target);

/* Has all that was added so far ended at the target, and its lock granted. */
void mep_outbox_flush(struct mep_target *target);
/* Has all leave that the program's buffers wait for. */
void mep_outbox_hurry(struct mep_target *target);
/* For the operations up to a serial, after those two. */
bool mep_outbox_is_flushed(const struct mep_target *target, uint64_t serial);
bool mep_outbox_is_released(const struct mep_target *target, uint64_t serial);

void mep_outbox_answered(struct mep_target *target, uint32_t mark, const void *results,
                         size_t bytes);
/* For batch.c and remote.c. */
void mep_outbox_take_results(struct mep_target *target, const char *results, size_t bytes);
void mep_outbox_transfer_ended(struct mep_rma_op *op);

#endif
