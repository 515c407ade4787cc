/* Partitioned communication is MPICH's own, over active messages on endpoint 0. This adds what that
 * lacks: MPI_PROC_NULL, partitions of more than INT_MAX elements, and which partitions are ready.
 */
#include "adapter/request.h"

#include "mep_completion.h"
#include "mep_requests.h"
#include "mep_sections.h"

/* In the place of the netmod's part of a request, which MPICH's part overlaps. */
struct partitioned_send {
    MPIDI_part_request_t mpich;
    atomic_bool *ready; /* by partition, since the last start */
};

_Static_assert(sizeof(struct partitioned_send) <= sizeof(MPIDI_MEP_request_t), "see mep_pre.h");

static struct partitioned_send *send_of(MPIR_Request *request)
{
    return (struct partitioned_send *)(void *)&request->dev.ch4.netmod.mep;
}

static bool has_room(void)
{
    mep_hook_enter(mep_job.endpoints[0]);
    bool room = mep_request_reserve(0);
    mep_hook_leave(mep_job.endpoints[0]);
    return room;
}

/* A request that every start leaves complete. */
static int null_request(MPIR_Request_kind_t kind, int partitions, MPIR_Comm *comm,
                        MPIR_Request **result)
{
    MPIR_Request *request = *result = mep_hook_request_create(kind);
    if (!request)
        return mep_request_limit_error();
    MPIR_Comm_add_ref(comm);
    request->comm = comm;
    request->u.part.partitions = partitions;
    MPIDI_PART_REQUEST(request, datatype) = MPI_BYTE;
    if (kind == MPIR_REQUEST_KIND__PART_SEND)
        MPIDI_PART_REQUEST(request, u.send.dest) = MPI_PROC_NULL;
    else
        MPIDI_PART_REQUEST(request, u.recv.source) = MPI_PROC_NULL;
    mep_status_set(&request->status, (struct mep_key){0, MPI_PROC_NULL, MPI_ANY_TAG}, 0, 0);
    MPIR_Part_request_inactivate(request);
    MPIR_cc_set(request->cc_ptr, 0);
    return MPI_SUCCESS;
}

static bool is_null(MPIR_Request *request)
{
    return (request->kind == MPIR_REQUEST_KIND__PART_SEND
                ? MPIDI_PART_REQUEST(request, u.send.dest)
                : MPIDI_PART_REQUEST(request, u.recv.source)) == MPI_PROC_NULL;
}

int mep_psend_init(const void *buffer, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                   int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *address,
                   MPIR_Request **request)
{
    (void)address;
    atomic_bool *ready = calloc((size_t)partitions + 1, sizeof *ready);
    int error;
    if (!ready || !has_room())
        error = mep_request_limit_error();
    else if (rank == MPI_PROC_NULL)
        error = null_request(MPIR_REQUEST_KIND__PART_SEND, partitions, comm, request);
    else
        error =
            MPIDIG_mpi_psend_init(buffer, partitions, count, type, rank, tag, comm, info, request);
    if (error)
        free(ready);
    else
        send_of(*request)->ready = ready;
    return error;
}

void mep_hook_partitioned_send_freed(MPIR_Request *request)
{
    free(send_of(request)->ready);
}

int mep_precv_init(void *buffer, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                   int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *address,
                   MPIR_Request **request)
{
    (void)address;
    if (rank == MPI_PROC_NULL)
        return null_request(MPIR_REQUEST_KIND__PART_RECV, partitions, comm, request);
    if (!has_room())
        return mep_request_limit_error();
    if (count <= INT_MAX)
        return MPIDIG_mpi_precv_init(buffer, partitions, count, type, rank, tag, comm, info,
                                     request);

    MPI_Datatype whole;
    int error = MPIR_Type_contiguous(count, type, &whole);
    if (error)
        return error;
    if (!(error = MPIR_Type_commit_impl(&whole)))
        error = MPIDIG_mpi_precv_init(buffer, partitions, 1, whole, rank, tag, comm, info, request);
    MPIR_Type_free_impl(&whole);
    return error;
}

int mep_partitioned_start(MPIR_Request *request)
{
    bool sends = request->kind == MPIR_REQUEST_KIND__PART_SEND;
    mep_hook_sections_start(request);
    if (sends)
        memset(send_of(request)->ready, 0, request->u.part.partitions * sizeof(atomic_bool));
    if (is_null(request))
        return MPI_SUCCESS;

    /* The handler of the sender's first message sends the CTS if it finds the receive active, and
     * otherwise this does. Under one hold of the lock, exactly one of them will. */
    int error = MPI_SUCCESS;
    mep_hook_enter(mep_job.endpoints[0]);
    MPIR_cc_set(request->cc_ptr, 1);
    MPIR_Part_request_activate(request);
    if (!sends && MPIDIG_PART_REQUEST(request, peer_req_ptr))
        error = MPIDIG_part_issue_cts(request);
    mep_hook_leave(mep_job.endpoints[0]);
    return error;
}

void mep_partitioned_sweep(void)
{
    /* The list is nearly always empty, and endpoint 0 may be another thread's. */
    if (!__atomic_load_n(&MPIDI_global.part_unexp_list, __ATOMIC_RELAXED))
        return;
    mep_hook_enter(mep_job.endpoints[0]);
    for (MPIR_Request *send = MPIDI_global.part_unexp_list, *next; send; send = next) {
        next = send->next;
        if (mep_context_is_past(MPIDI_PART_REQUEST(send, u.recv.context_id))) {
            DL_DELETE(MPIDI_global.part_unexp_list, send);
            MPIDI_CH4_REQUEST_FREE(send);
        }
    }
    mep_hook_leave(mep_job.endpoints[0]);
}

/* Marks the partitions of `list`, or if that is NULL those from `first` on. One that is ready
 * already is an error, and the others still count. */
static int mark_ready(MPIR_Request *request, const int list[], int first, int count)
{
    int fresh = 0, repeated = -1;
    for (int i = 0; i < count; i++) {
        int partition = list ? list[i] : first + i;
        if (atomic_exchange_explicit(&send_of(request)->ready[partition], true,
                                     memory_order_relaxed)) {
            repeated = partition;
            continue;
        }
        mep_hook_sections_ready(request, partition, partition);
        fresh++;
    }
    /* MPICH takes only their number from the range. */
    int error = is_null(request) ? MPI_SUCCESS : MPIDIG_mpi_pready_range(1, fresh, request);
    if (error || repeated < 0)
        return error;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_ARG,
                                "**fail", "partition %d is ready already", repeated);
}

int mep_pready_range(int low, int high, MPIR_Request *request)
{
    return mark_ready(request, NULL, low, high - low + 1);
}

int mep_pready_list(int count, int partitions[], MPIR_Request *request)
{
    return mark_ready(request, partitions, 0, count);
}
