#include "adapter/request.h"

#include "adapter/watchlist.h"
#include "engine/background.h"
#include "engine/owner.h"
#include "mep_requests.h"

/* MPICH would touch a whole block of requests at once, and fill only a quarter of the handles.
 * Here a block is as large as handles allow, and is put to use a few requests at a time. */
enum { BLOCK_REQUESTS = REQUEST_OBJECT_MAX, BATCH_REQUESTS = 64 };

/* A persistent send or receive takes a second request for each start. The first comes from the
 * pool that is least likely to be an endpoint's, so that the two do not compete. */
enum { PERSISTENT_POOL = MEP_MAX_ENDPOINTS - 1 };

static struct {
    alignas(MEP_LINE_BYTES) int block;
    int used;
} growing[MEP_MAX_ENDPOINTS];

static struct mep_endpoint *guard_of(unsigned pool)
{
    return mep_job.endpoints[pool < mep_job.endpoint_count ? pool : 0];
}

static void start_pool(unsigned index)
{
    MPIR_Object_alloc_t *pool = &MPIR_Request_mem[index];
    pool->initialized = 1;
    pool->indirect = mep_alloc_lines(REQUEST_NUM_BLOCKS * sizeof *pool->indirect);
    pool->lock = &MPIDI_VCI(guard_of(index)->index).lock;
    MPIR_Add_finalize(MPIR_Handle_finalize, pool, MPIR_FINALIZE_CALLBACK_PRIO);
    growing[index].used = BLOCK_REQUESTS;
}

void mep_request_start_pools(void)
{
    for (unsigned i = 0; i < MEP_MAX_ENDPOINTS; i++) {
        if (i < mep_job.endpoint_count || i == PERSISTENT_POOL)
            start_pool(i);
    }
}

bool mep_request_grow_pool(unsigned index)
{
    MPIR_Object_alloc_t *pool = &MPIR_Request_mem[index];
    if (growing[index].used == BLOCK_REQUESTS) {
        if (pool->indirect_size == REQUEST_NUM_BLOCKS)
            return false;
        void *block = MPL_calloc(BLOCK_REQUESTS, sizeof(MPIR_Request), MPL_MEM_OBJECT);
        if (!block)
            return false;
        mep_owner_add_memory(guard_of(index), block, BLOCK_REQUESTS * sizeof(MPIR_Request));
        growing[index].block = pool->indirect_size;
        growing[index].used = 0;
        pool->indirect[pool->indirect_size++] = block;
    }

    MPIR_Request *block = pool->indirect[growing[index].block];
    unsigned base = (unsigned)HANDLE_KIND_INDIRECT << HANDLE_KIND_SHIFT |
                    MPIR_REQUEST << HANDLE_MPI_KIND_SHIFT |
                    (unsigned)growing[index].block << REQUEST_BLOCK_SHIFT;
    growing[index].used += BATCH_REQUESTS;
    for (int i = growing[index].used - 1; i >= growing[index].used - BATCH_REQUESTS; i--) {
        MPIR_Handle_common *slot = (MPIR_Handle_common *)(void *)&block[i];
        slot->handle = (int)(base | (unsigned)i);
        slot->next = pool->avail;
        pool->avail = slot;
    }
    pool->num_allocated += BATCH_REQUESTS;
    pool->num_avail += BATCH_REQUESTS;
    return true;
}

static MPIR_Request *create_in(unsigned pool, MPIR_Request_kind_t kind)
{
    MPIR_Request *request = NULL;
    mep_hook_enter(guard_of(pool));
    if (MPIR_Request_mem[pool].avail || mep_request_grow_pool(pool))
        request = MPIR_Request_create_from_pool(kind, (int)pool, 1);
    mep_hook_leave(guard_of(pool));
    return request;
}

MPIR_Request *mep_hook_request_create(MPIR_Request_kind_t kind)
{
    MPIR_Request *request = create_in(0, kind);
    if (request)
        mep_request_of(request)->collective.is_ours = false;
    return request;
}

int mep_hook_persistent_init(MPIDI_ptype mode, const void *buffer, MPI_Aint count,
                             MPI_Datatype type, int rank, int tag, MPIR_Comm *comm,
                             int context_offset, MPIR_Request **result)
{
    MPIR_Request *request = *result =
        create_in(PERSISTENT_POOL, mode == MPIDI_PTYPE_RECV ? MPIR_REQUEST_KIND__PREQUEST_RECV
                                                            : MPIR_REQUEST_KIND__PREQUEST_SEND);
    if (!request)
        return mep_request_limit_error();
    MPIR_Comm_add_ref(comm);
    MPIR_Datatype_add_ref_if_not_builtin(type);
    request->comm = comm;
    request->u.persist.real_request = NULL;
    request->dev.ch4.preq = (MPIDI_prequest_t){.p_type = mode,
                                               .buffer = (void *)buffer,
                                               .count = count,
                                               .datatype = type,
                                               .rank = rank,
                                               .tag = tag,
                                               .context_id = comm->context_id + context_offset};
    MPIR_cc_set(request->cc_ptr, 0);
    return MPI_SUCCESS;
}

int mep_request_limit_error(void)
{
    _Static_assert(REQUEST_NUM_BLOCKS * BLOCK_REQUESTS == 1048576, "as the message says");
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_OTHER, "**nomemreq", "%s",
                                "an endpoint can have at most 1,048,576 outstanding requests, and "
                                "a process as many persistent ones, if memory allows");
}

static struct mep_endpoint *endpoint_of(const MPIR_Request *request)
{
    return mep_job.endpoints[MPIR_REQUEST_POOL(request)];
}

static MPIR_Request *request_of(struct mep_completion *completion)
{
    return mep_request_around(&MEP_CONTAINER(completion, struct mep_request, completion)->op);
}

/* The user had let go of it. Its communicator may go with it, and run the user's callbacks. */
static void free_orphan(struct mep_completion *completion)
{
    MPIR_Request_free(request_of(completion));
}

MEP_INLINE void complete(MPIR_Request *request)
{
    int references = MPL_atomic_relaxed_load_int(&request->ref_count);
    /* Release, paired with the acquire in MPIR_Request_is_complete, for the status and the data. */
    MPL_atomic_release_store_int(&request->cc, 0);
    if (MEP_UNLIKELY(references == 1)) {
        mep_completion_post(endpoint_of(request), &mep_request_of(request)->completion,
                            free_orphan);
        return;
    }
    MPL_atomic_relaxed_store_int(&request->ref_count, references - 1);
    uint16_t watch = atomic_load_explicit(&mep_request_of(request)->watch, memory_order_relaxed);
    if (MEP_UNLIKELY(watch))
        mep_watchlist_mark(watch);
}

void mep_request_complete(MPIR_Request *request)
{
    complete(request);
}

int mep_status_truncated(const struct mep_op *op)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_TRUNCATE, "**truncate", "**truncate %d %d %d %d",
                                op->entry.key.source, op->entry.key.tag,
                                (int)mep_min(op->bytes, INT_MAX), (int)mep_min(op->total, INT_MAX));
}

MEP_INLINE void report_receive(MPIR_Request *request, const struct mep_op *op)
{
    mep_status_set(&request->status, op->entry.key, op->error_bits, mep_op_accepted(op));
    request->status.count_hi_and_cancelled |= op->state == MEP_OP_CANCELLED;
    if (MEP_UNLIKELY(op->total > op->bytes))
        request->status.MPI_ERROR = mep_status_truncated(op);
}

void mep_request_received(struct mep_op *op)
{
    MPIR_Request *request = mep_request_around(op);
    report_receive(request, op);
    complete(request);
}

static void check_elements(MPIR_Request *request, const struct mep_op *op, MPI_Datatype type)
{
    MPI_Count left = op->total < op->bytes ? (MPI_Count)op->total : 0, elements;
    if (left)
        MPIR_Get_elements_x_impl(&left, type, &elements);
    /* The message ended inside an element. */
    if (left)
        request->status.MPI_ERROR =
            MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                 MPI_ERR_TYPE, "**dtypemismatch", 0);
}

/* The datatype's callbacks run before the request completes, and may communicate. */
static void free_type(struct mep_completion *completion)
{
    MPIR_Request *request = request_of(completion);
    struct mep_endpoint *endpoint = endpoint_of(request);
    MPIR_Datatype_release_if_not_builtin(mep_request_of(request)->type);
    mep_endpoint_enter(endpoint);
    complete(request);
    mep_endpoint_leave(endpoint);
}

/* Returns false, and keeps the reference, if it is the last. */
static bool release_type(MPI_Datatype handle)
{
    if (handle == MPI_DATATYPE_NULL || HANDLE_IS_BUILTIN(handle))
        return true;
    MPIR_Datatype *type;
    int in_use;
    MPIR_Datatype_get_ptr(handle, type);
    MPIR_Object_release_ref(type, &in_use);
    if (!in_use)
        MPIR_Object_set_ref(type, 1);
    return in_use;
}

void mep_request_ended(struct mep_op *op)
{
    MPIR_Request *request = mep_request_around(op);
    struct mep_request *ours = mep_request_of(request);
    if (request->kind == MPIR_REQUEST_KIND__SEND) {
        request->status.count_hi_and_cancelled = op->state == MEP_OP_CANCELLED;
    } else {
        if (ours->type != MPI_DATATYPE_NULL)
            check_elements(request, op, ours->type);
        report_receive(request, op);
    }
    if (ours->retains)
        mep_endpoint_release(endpoint_of(request));
    op->done = NULL;
    if (release_type(ours->type))
        complete(request);
    else
        mep_completion_post(endpoint_of(request), &ours->completion, free_type);
}
