/* MEP's part of a window: the shortest path to each target's memory.
 *
 * Epochs are MPICH's own, over active messages on the window's endpoint, and so is any operation
 * that has no shorter path. The rest complete at once on a node, and by a flush between nodes. */
#ifndef MEP_RMA_WINDOW_H
#define MEP_RMA_WINDOW_H

#include "adapter/adapter.h"
#include "rma/ranges.h"
#include "rma/remote.h"
#include "transport/shm/accumulate_lock.h"

enum mep_path {
    MEP_PATH_MESSAGES,
    MEP_PATH_MAPPED,
    MEP_PATH_CMA,
    MEP_PATH_FABRIC,
    MEP_PATH_DEVICE
};

struct mep_target {
    uint64_t address; /* of its start, as `path` names it */
    uint64_t key;     /* for the fabric; for CMA, the member; for a device, the mapping */
    uint64_t bytes;   /* 0 in a dynamic window */
    int32_t unit;
    uint16_t path;
    uint16_t posts; /* that no start has used yet; the endpoint's lock guards it */
};

/* What a rank has attached to a dynamic window. Others read it by CMA. */
struct mep_attached {
    _Atomic uint64_t version; /* odd during a change */
    struct mep_ranges ranges;
};

struct mep_attached_copy {
    uint64_t address; /* of the original */
    unsigned member;  /* of the segment */
    uint32_t detachments;
    int error;                /* of CMA */
    struct mep_ranges ranges; /* the part that has been asked for */
};

struct mep_window {
    struct mep_endpoint *endpoint;
    /* By rank. NULL unless every rank has mapped every other: accumulates from afar go through
     * MPICH, and would not be atomic with ours. */
    struct mep_accumulate_lock *accumulate_locks;
    struct mep_registration region;
    struct mep_rkey *rkeys;    /* by rank, or NULL. A target's key is then 0 until it is used. */
    atomic_uint pending;       /* reads and writes that the provider holds */
    atomic_bool sent_messages; /* MPICH has had an operation, so all later flushes ask it */
    bool has_devices;          /* some rank's part is on one */
    struct mep_attached attached;
    struct mep_attached_copy *copies; /* by rank; NULL unless the window is dynamic */
    struct mep_target targets[];
};

_Static_assert(sizeof(void *) <= sizeof(MPIDI_MEP_win_t), "see mep_pre.h");

MEP_INLINE struct mep_window *mep_window_of(const MPIR_Win *window)
{
    return *(struct mep_window *const *)(const void *)&window->dev.netmod.mep;
}

/* Calls that have nothing to wait for must still poll now and then: a loop of them may be waiting
 * for a rank that needs this one to answer first. */
MEP_INLINE bool mep_window_poll_is_due(void)
{
    static _Thread_local unsigned calls;
    return ++calls % 16 == 0;
}

/* Flushes a window that is under MPI_Win_lock_all, unless that is a job for MPICH. */
MEP_INLINE bool mep_window_flush_quickly(const MPIR_Win *window)
{
    struct mep_window *ours = mep_window_of(window);
    /* Acquire, paired with the release in mep_port_poll. */
    if (atomic_load_explicit(&ours->pending, memory_order_acquire) ||
        atomic_load_explicit(&ours->sent_messages, memory_order_relaxed) ||
        mep_window_poll_is_due())
        return false;
    /* A put must be seen before any later get. */
    atomic_thread_fence(memory_order_seq_cst);
    return true;
}

/* A buffer in MPI's terms. That of a target starts at `displacement`. */
struct mep_data {
    union {
        const void *start;
        MPI_Aint displacement;
    };
    int count;
    MPI_Datatype type;
};

/* shared.c: a child that is forked gets a copy of the rank's part of an allocated window. */
void mep_window_keep_from_children(MPIR_Win *window);

/* window.c */
int mep_window_created(MPIR_Win *window);
int mep_window_freed(MPIR_Win *window);
/* MPI_Win_shared_query. A part that loads and stores cannot reach has no bytes. */
int mep_window_query(MPIR_Win *window, int rank, MPI_Aint *bytes, int *unit, void *start);
/* Checks the epoch and the bounds, and gives the place in the target's window, in bytes. */
int mep_window_admit(MPIR_Win *window, int rank, struct mep_data data, uint64_t *offset);

/* bounds.c: whether data at `place`, in bytes, lies within `room` bytes or within the ranges. */
bool mep_bounds_fit(MPI_Aint count, MPI_Datatype type, int64_t place, uint64_t room);
bool mep_bounds_covered(MPI_Aint count, MPI_Datatype type, int64_t place,
                        struct mep_ranges *ranges);

/* attached.c */
int mep_window_attach(MPIR_Win *window, void *base, MPI_Aint bytes);
int mep_window_detach(MPIR_Win *window, const void *base);
/* If this process cannot tell, it returns true: the operation then goes to the target's check. */
bool mep_window_may_be_attached(MPIR_Win *window, int rank, struct mep_data data);
void mep_window_drop_attached(MPIR_Win *window);

/* flattened.c: datatypes from the wire. The second ends the job unless one is well formed in
 * `bytes` of `room`. Its result, which the caller releases, has bounds that hold all of its data.
 */
bool mep_type_is_known(MPI_Datatype type);
MPIR_Datatype *mep_flattened_open(struct mep_conn *conn, void *start, int bytes, uint64_t room);

/* target.c: ends the job unless an active message keeps within its window. Where the data is a
 * datatype, as the first tells, the check needs all of it. */
bool mep_target_awaits_type(unsigned handler);
void mep_target_check(struct mep_conn *conn, struct mep_opening *opening);

/* These return MEP_DECLINED, having done nothing, if the operation is for MPICH. */
enum { MEP_DECLINED = -1 };

/* transfer.c: put and get. With `now`, only paths that complete at once will do. */
int mep_rma_transfer(MPIR_Win *window, int rank, struct mep_data origin, struct mep_data data,
                     bool putting, bool now);
int mep_rma_truncated(size_t bytes, size_t room);

/* accumulate.c. A result with MPI_DATATYPE_NULL is not wanted. */
int mep_rma_combine(MPIR_Win *window, int rank, struct mep_data origin, struct mep_data result,
                    struct mep_data target, MPI_Op op);
/* For arguments that are known to be valid, but for `op`. Returns false, having done nothing,
 * unless it adds to, replaces or reads an integer. */
bool mep_rma_fetch_quickly(MPIR_Win *window, int rank, void *place, const void *origin,
                           void *result, MPI_Datatype type, MPI_Op op);
int mep_rma_swap(MPIR_Win *window, int rank, const void *origin, const void *expected, void *result,
                 struct mep_data target);

#endif
