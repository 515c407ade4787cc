/* Checks of the requests, messages and partitions that a program names, and the handler that gets
 * their errors. MPICH's own macros trust a handle whose top bits are right. */
#include "binding/call.h"

#include "mep_handlers.h"

static bool is_message(const MPIR_Request *request)
{
    return request->kind == MPIR_REQUEST_KIND__MPROBE;
}

int mep_hook_check_request(MPI_Request handle)
{
    const MPIR_Request *request = mep_find_request(handle);
    if (handle == MPI_REQUEST_NULL || (request && !is_message(request)))
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_REQUEST, "%#x is not a request, or has been freed", handle);
}

int mep_hook_check_message(MPI_Message handle)
{
    const MPIR_Request *request = mep_live_request(handle);
    if (handle == MPI_MESSAGE_NO_PROC || (request && is_message(request)))
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_REQUEST, "%#x is not a message, or has been received", handle);
}

int mep_hook_check_partition(const MPIR_Request *request, int partition)
{
    int count = request->u.part.partitions;
    return partition >= 0 && partition < count
               ? MPI_SUCCESS
               : mep_error(MPI_ERR_ARG, "partition %d is not one of the request's %d", partition,
                           count);
}

int mep_hook_raise_on_requests(int count, const MPI_Request handles[], const char *function,
                               int code)
{
    const MPIR_Request *request = count == 1 && handles ? mep_live_request(*handles) : NULL;
    return MPIR_Err_return_comm(request ? request->comm : NULL, function, code);
}
