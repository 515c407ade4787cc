/* The sends, but for the buffered ones. A ready send is a standard one. */
#include "binding/transfer.h"

static __attribute__((noinline)) int send_and_wait(const char *name, const void *buffer,
                                                   MPI_Count count, MPI_Datatype type, int rank,
                                                   int tag, MPI_Comm comm, unsigned mode)
{
    struct mep_transfer send = mep_transfer_of(buffer, count, type, rank, tag, comm);
    if (!mep_has_target(send) || !mep_has_data(send))
        return MEP_UNSERVED;
    MPIR_Request *request;
    int error = mep_transfer_send(&send, mode | MEP_MODE_BLOCKING, &request);
    return mep_outcome(name, send.comm,
                       error ? error : mep_wait_for_own(request, MPI_STATUS_IGNORE));
}

static __attribute__((noinline)) int start_send(const char *name, const void *buffer,
                                                MPI_Count count, MPI_Datatype type, int rank,
                                                int tag, MPI_Comm comm, unsigned mode,
                                                MPI_Request *handle)
{
    /* A program that frees each request at once may never wait. */
    if (mep_is_running())
        mep_completions_run(mep_job.endpoints[mep_recent_endpoint]);
    struct mep_transfer send = mep_transfer_of(buffer, count, type, rank, tag, comm);
    if (!handle || !mep_has_target(send) || !mep_has_data(send))
        return MEP_UNSERVED;
    MPIR_Request *request;
    int error = mep_transfer_send(&send, mode, &request);
    if (!error)
        *handle = request->handle;
    return mep_outcome(name, send.comm, error);
}

MEP_INLINE bool has_left(struct mep_transfer send, bool nonblocking)
{
    return MEP_LIKELY(mep_has_target(send) && mep_has_plain_data(send) &&
                      mep_send_at_once(send, nonblocking));
}

MEP_INLINE int send_standard(const char *name, const void *buffer, MPI_Count count,
                             MPI_Datatype type, int rank, int tag, MPI_Comm comm)
{
    return has_left(mep_transfer_of(buffer, count, type, rank, tag, comm), false)
               ? MPI_SUCCESS
               : send_and_wait(name, buffer, count, type, rank, tag, comm, 0);
}

MEP_INLINE int isend_standard(const char *name, const void *buffer, MPI_Count count,
                              MPI_Datatype type, int rank, int tag, MPI_Comm comm,
                              MPI_Request *request)
{
    if (!request || !has_left(mep_transfer_of(buffer, count, type, rank, tag, comm), true))
        return start_send(name, buffer, count, type, rank, tag, comm, 0, request);
    *request = MPIR_REQUEST_COMPLETE_SEND;
    return MPI_SUCCESS;
}

MEP_ENTRY(MPI_Send, send);
int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    int result = send_standard(__func__, buf, count, datatype, dest, tag, comm);
    return result == MEP_UNSERVED ? mep_general_send(buf, count, datatype, dest, tag, comm)
                                  : result;
}

MEP_ENTRY(MPI_Send_c, send_c);
int PMPI_Send_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                MPI_Comm comm)
{
    int result = send_standard(__func__, buf, count, datatype, dest, tag, comm);
    return result == MEP_UNSERVED ? mep_general_send_c(buf, count, datatype, dest, tag, comm)
                                  : result;
}

MEP_ENTRY(MPI_Rsend, rsend);
int PMPI_Rsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    int result = send_standard(__func__, buf, count, datatype, dest, tag, comm);
    return result == MEP_UNSERVED ? mep_general_rsend(buf, count, datatype, dest, tag, comm)
                                  : result;
}

MEP_ENTRY(MPI_Rsend_c, rsend_c);
int PMPI_Rsend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm)
{
    int result = send_standard(__func__, buf, count, datatype, dest, tag, comm);
    return result == MEP_UNSERVED ? mep_general_rsend_c(buf, count, datatype, dest, tag, comm)
                                  : result;
}

MEP_ENTRY(MPI_Ssend, ssend);
int PMPI_Ssend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    int result =
        send_and_wait(__func__, buf, count, datatype, dest, tag, comm, MEP_MODE_SYNCHRONOUS);
    return result == MEP_UNSERVED ? mep_general_ssend(buf, count, datatype, dest, tag, comm)
                                  : result;
}

MEP_ENTRY(MPI_Ssend_c, ssend_c);
int PMPI_Ssend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm)
{
    int result =
        send_and_wait(__func__, buf, count, datatype, dest, tag, comm, MEP_MODE_SYNCHRONOUS);
    return result == MEP_UNSERVED ? mep_general_ssend_c(buf, count, datatype, dest, tag, comm)
                                  : result;
}

MEP_ENTRY(MPI_Isend, isend);
int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    int result = isend_standard(__func__, buf, count, datatype, dest, tag, comm, request);
    return result == MEP_UNSERVED
               ? mep_general_isend(buf, count, datatype, dest, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Isend_c, isend_c);
int PMPI_Isend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm, MPI_Request *request)
{
    int result = isend_standard(__func__, buf, count, datatype, dest, tag, comm, request);
    return result == MEP_UNSERVED
               ? mep_general_isend_c(buf, count, datatype, dest, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Irsend, irsend);
int PMPI_Irsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    int result = isend_standard(__func__, buf, count, datatype, dest, tag, comm, request);
    return result == MEP_UNSERVED
               ? mep_general_irsend(buf, count, datatype, dest, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Irsend_c, irsend_c);
int PMPI_Irsend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request *request)
{
    int result = isend_standard(__func__, buf, count, datatype, dest, tag, comm, request);
    return result == MEP_UNSERVED
               ? mep_general_irsend_c(buf, count, datatype, dest, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Issend, issend);
int PMPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    int result =
        start_send(__func__, buf, count, datatype, dest, tag, comm, MEP_MODE_SYNCHRONOUS, request);
    return result == MEP_UNSERVED
               ? mep_general_issend(buf, count, datatype, dest, tag, comm, request)
               : result;
}

MEP_ENTRY(MPI_Issend_c, issend_c);
int PMPI_Issend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request *request)
{
    int result =
        start_send(__func__, buf, count, datatype, dest, tag, comm, MEP_MODE_SYNCHRONOUS, request);
    return result == MEP_UNSERVED
               ? mep_general_issend_c(buf, count, datatype, dest, tag, comm, request)
               : result;
}
