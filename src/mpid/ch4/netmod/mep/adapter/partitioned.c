/* Partitioned communication is MPICH's own, over active messages on endpoint 0. This adds what that
 * lacks: MPI_PROC_NULL, and partitions of more than INT_MAX elements. */
#include "adapter/request.h"

#include "mep_requests.h"
#include "mep_sections.h"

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
    if (rank == MPI_PROC_NULL)
        return null_request(MPIR_REQUEST_KIND__PART_SEND, partitions, comm, request);
    if (!has_room())
        return mep_request_limit_error();
    return MPIDIG_mpi_psend_init(buffer, partitions, count, type, rank, tag, comm, info, request);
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
    mep_hook_sections_start(request);
    return is_null(request) ? MPI_SUCCESS : MPIDIG_part_start(request);
}

int mep_pready_range(int low, int high, MPIR_Request *request)
{
    mep_hook_sections_ready(request, low, high);
    return is_null(request) ? MPI_SUCCESS : MPIDIG_mpi_pready_range(low, high, request);
}

int mep_pready_list(int count, int partitions[], MPIR_Request *request)
{
    for (int i = 0; i < count; i++)
        mep_hook_sections_ready(request, partitions[i], partitions[i]);
    return is_null(request) ? MPI_SUCCESS : MPIDIG_mpi_pready_list(count, partitions, request);
}
