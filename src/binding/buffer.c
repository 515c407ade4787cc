/* The entry points that attach, detach and flush the buffers of sends in buffered mode. */
#include "binding/bsend.h"

/* Each of these takes the result of checking the owner. */
static int attach(int error, int owner, void *buffer, MPI_Count size)
{
    return error ? error : mep_bsend_attach(owner, buffer, size);
}

static int detach_c(int error, int owner, void *buffer_addr, MPI_Count *size)
{
    if (error || (error = mep_check_pointer(buffer_addr)) || (error = mep_check_pointer(size)))
        return error;
    return mep_bsend_detach(owner, buffer_addr, size);
}

static int detach(int error, int owner, void *buffer_addr, int *size)
{
    MPI_Count wide = 0;
    error = detach_c(error, owner, buffer_addr, size ? &wide : NULL);
    if (!error && size)
        *size = wide > INT_MAX ? MPI_UNDEFINED : (int)wide;
    return error;
}

static int flush(int error, int owner)
{
    return error ? error : mep_bsend_flush(owner);
}

static int iflush(int error, int owner, MPI_Request *request)
{
    if (error || (error = mep_check_pointer(request)))
        return error;
    return mep_bsend_iflush(owner, request);
}

MEP_PROFILED(MPI_Buffer_flush);
int PMPI_Buffer_flush(void)
{
    return mep_raise(MEP_NO_HANDLE, flush(mep_check_running(), MEP_NO_HANDLE));
}

MEP_PROFILED(MPI_Buffer_iflush);
int PMPI_Buffer_iflush(MPI_Request *request)
{
    return mep_raise(MEP_NO_HANDLE, iflush(mep_check_running(), MEP_NO_HANDLE, request));
}

MEP_PROFILED(MPI_Comm_attach_buffer);
int PMPI_Comm_attach_buffer(MPI_Comm comm, void *buffer, int size)
{
    return mep_raise(comm, attach(mep_check_comm(comm), comm, buffer, size));
}

MEP_PROFILED(MPI_Comm_attach_buffer_c);
int PMPI_Comm_attach_buffer_c(MPI_Comm comm, void *buffer, MPI_Count size)
{
    return mep_raise(comm, attach(mep_check_comm(comm), comm, buffer, size));
}

MEP_PROFILED(MPI_Comm_detach_buffer);
int PMPI_Comm_detach_buffer(MPI_Comm comm, void *buffer_addr, int *size)
{
    return mep_raise(comm, detach(mep_check_comm(comm), comm, buffer_addr, size));
}

MEP_PROFILED(MPI_Comm_detach_buffer_c);
int PMPI_Comm_detach_buffer_c(MPI_Comm comm, void *buffer_addr, MPI_Count *size)
{
    return mep_raise(comm, detach_c(mep_check_comm(comm), comm, buffer_addr, size));
}

MEP_PROFILED(MPI_Comm_flush_buffer);
int PMPI_Comm_flush_buffer(MPI_Comm comm)
{
    return mep_raise(comm, flush(mep_check_comm(comm), comm));
}

MEP_PROFILED(MPI_Comm_iflush_buffer);
int PMPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request *request)
{
    return mep_raise(comm, iflush(mep_check_comm(comm), comm, request));
}

MEP_PROFILED(MPI_Session_attach_buffer);
int PMPI_Session_attach_buffer(MPI_Session session, void *buffer, int size)
{
    return mep_raise(session, attach(mep_check_session(session), session, buffer, size));
}

MEP_PROFILED(MPI_Session_attach_buffer_c);
int PMPI_Session_attach_buffer_c(MPI_Session session, void *buffer, MPI_Count size)
{
    return mep_raise(session, attach(mep_check_session(session), session, buffer, size));
}

MEP_PROFILED(MPI_Session_detach_buffer);
int PMPI_Session_detach_buffer(MPI_Session session, void *buffer_addr, int *size)
{
    return mep_raise(session, detach(mep_check_session(session), session, buffer_addr, size));
}

MEP_PROFILED(MPI_Session_detach_buffer_c);
int PMPI_Session_detach_buffer_c(MPI_Session session, void *buffer_addr, MPI_Count *size)
{
    return mep_raise(session, detach_c(mep_check_session(session), session, buffer_addr, size));
}

MEP_PROFILED(MPI_Session_flush_buffer);
int PMPI_Session_flush_buffer(MPI_Session session)
{
    return mep_raise(session, flush(mep_check_session(session), session));
}

MEP_PROFILED(MPI_Session_iflush_buffer);
int PMPI_Session_iflush_buffer(MPI_Session session, MPI_Request *request)
{
    return mep_raise(session, iflush(mep_check_session(session), session, request));
}
