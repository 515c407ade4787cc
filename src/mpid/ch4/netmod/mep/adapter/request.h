/* MPICH's requests, with the core's operation inside.
 *
 * Request pool n belongs to endpoint n, whose lock the caller holds. That lock also guards a
 * request's reference count: one reference is the user's, and one is the operation's. */
#ifndef MEP_REQUEST_H
#define MEP_REQUEST_H

#include "adapter/route.h"

#include "engine/completion.h"
#include "p2p/buffer.h"

/* A longer receive is seen to in the background. */
enum { MEP_LONG_BYTES = 16 << 10 };

/* The core carries the two highest bits of a tag apart: with them, collectives signal errors. */
enum { MEP_TAG_BITS = MPIR_TAG_BITS_DEFAULT - MPIR_TAG_ERROR_BITS };

struct mep_request {
    union {
        struct mep_op op;
        struct {
            bool is_ours;                     /* and not MPI_Comm_idup's */
            struct mep_coll_request *running; /* NULL once it has ended */
        } collective;
    };
    union {
        struct {
            MPI_Datatype type;      /* held while its layout is in use, or else MPI_DATATYPE_NULL */
            bool retains;           /* its endpoint */
            _Atomic uint16_t watch; /* see watchlist.h */
        };
        struct mep_message *message; /* between a matched probe and its receive */
    };
    struct mep_completion completion;
};

_Static_assert(sizeof(struct mep_request) <= sizeof(MPIDI_MEP_request_t), "see mep_pre.h");

MEP_INLINE struct mep_request *mep_request_of(MPIR_Request *request)
{
    return (struct mep_request *)(void *)&request->dev.ch4.netmod.mep;
}

MEP_INLINE MPIR_Request *mep_request_around(struct mep_op *op)
{
    return MEP_CONTAINER(op, MPIR_Request, dev.ch4.netmod.mep);
}

MEP_INLINE bool mep_request_is_collective(MPIR_Request *request)
{
    return request->kind == MPIR_REQUEST_KIND__COLL && !HANDLE_IS_BUILTIN(request->handle) &&
           mep_request_of(request)->collective.is_ours;
}

void mep_request_start_pools(void);
/* Returns false if the pool is at its limit. */
bool mep_request_grow_pool(unsigned index);
int mep_request_limit_error(void);

/* Completes a request whose status is set, and gives up the operation's reference. */
void mep_request_complete(MPIR_Request *request);

/* For `done`. The first serves a receive that holds neither a datatype nor its endpoint. */
void mep_request_received(struct mep_op *op);
void mep_request_ended(struct mep_op *op);

/* Says that the program looks at a request, of any kind: see p2p/buffer.h. The caller holds no
 * lock. */
void mep_request_press(MPIR_Request *request, enum mep_need need);

int mep_status_truncated(const struct mep_op *op);

/* Sets all but MPI_ERROR, which only some calls may change. */
MEP_INLINE void mep_status_set(MPI_Status *status, struct mep_key key, unsigned error_bits,
                               size_t bytes)
{
    status->MPI_SOURCE = key.source;
    status->MPI_TAG = key.tag | (int)(error_bits << MEP_TAG_BITS);
    status->count_hi_and_cancelled = 0;
    MPIR_STATUS_SET_COUNT(*status, bytes);
}

MEP_INLINE void mep_comm_take_reference(MPIR_Comm *comm, const struct mep_endpoint *held)
{
    int *spares = mep_comm_spares(comm, held);
    if (MEP_LIKELY(spares && *spares))
        --*spares;
    else
        MPIR_Comm_add_ref(comm);
}

/* Leaves a reference for the next taker. Returns false if the caller must release it instead, with
 * no lock held. */
MEP_INLINE bool mep_comm_spare_reference(MPIR_Comm *comm, const struct mep_endpoint *held)
{
    int *spares = mep_comm_spares(comm, held);
    if (MEP_UNLIKELY(!spares || !mep_comm_is_open(comm)))
        return false;
    ++*spares;
    return true;
}

/* An incomplete request with both references, or NULL if the pool is at its limit. */
MEP_INLINE MPIR_Request *mep_request_new(struct mep_endpoint *endpoint, MPIR_Request_kind_t kind,
                                         MPIR_Comm *comm)
{
    MPIR_Object_alloc_t *pool = &MPIR_Request_mem[endpoint->index];
    if (MEP_UNLIKELY(!pool->avail) && !mep_request_grow_pool(endpoint->index))
        return NULL;
    MPIR_Request *request = (MPIR_Request *)(void *)pool->avail;
    pool->avail = pool->avail->next;
    pool->num_avail--;
    request->handle |= (int)(endpoint->index << REQUEST_POOL_SHIFT);
    MPL_atomic_relaxed_store_int(&request->ref_count, 2);
    request->kind = kind;
    request->cc_ptr = &request->cc;
    MPIR_cc_set(&request->cc, 1);
    request->completion_notification = NULL;
    request->comm = comm;
    request->status.MPI_ERROR = MPI_SUCCESS;
    atomic_store_explicit(&mep_request_of(request)->watch, 0, memory_order_relaxed);
    mep_comm_take_reference(comm, endpoint);
    return request;
}

/* Frees a complete send or receive. Returns false, and does nothing, if that takes more than the
 * usual steps. */
MEP_INLINE bool mep_request_recycle(struct mep_endpoint *endpoint, MPIR_Request *request)
{
    if (MEP_UNLIKELY(MPL_atomic_relaxed_load_int(&request->ref_count) != 1 ||
                     !mep_comm_spare_reference(request->comm, endpoint)))
        return false;
    MPIR_Object_alloc_t *pool = &MPIR_Request_mem[endpoint->index];
    MPIR_Handle_common *slot = (MPIR_Handle_common *)(void *)request;
    MPL_atomic_relaxed_store_int(&request->ref_count, 0);
    slot->next = pool->avail;
    pool->avail = slot;
    pool->num_avail++;
    return true;
}

#endif
