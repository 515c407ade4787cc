#include "binding/call.h"

#include "binding/session.h"
#include "mep_handlers.h"

int mep_error_at(const char *function, int line, int error_class, const char *format, ...)
{
    char text[MPI_MAX_ERROR_STRING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, function, line, error_class,
                                "**fail", "%s", text);
}

int mep_raise_in(const char *function, int handle, int code)
{
    if (code == MPI_SUCCESS)
        return code;

    return mep_find_session(handle) ? mep_hook_raise_in_session(handle, function, code)
                                    : MPIR_Err_return_comm(mep_find_comm(handle), function, code);
}

MPIR_Comm *mep_find_comm(MPI_Comm handle)
{
    if (!mep_is_running())
        return NULL;
    if (handle == MPI_COMM_WORLD)
        return MPIR_Process.comm_world;
    if (handle == MPI_COMM_SELF)
        return MPIR_Process.comm_self;
    MPIR_Comm *comm = mep_object(handle, MPIR_COMM, &MPIR_Comm_mem);
    return comm && MPIR_Object_get_ref(comm) > 0 ? comm : NULL;
}

MPIR_Session *mep_find_session(MPI_Session handle)
{
    /* MPICH does not count the references to a session. */
    MPIR_Session *session = mep_object(handle, MPIR_SESSION, &MPIR_Session_mem);
    return session && mep_session_of(handle) == handle ? session : NULL;
}

MPIR_Request *mep_find_request(MPI_Request handle)
{
    if (mep_handle_is(handle, HANDLE_KIND_BUILTIN, MPIR_REQUEST))
        return handle != MPI_MESSAGE_NO_PROC && HANDLE_INDEX(handle) < MPIR_REQUEST_BUILTIN_COUNT
                   ? &MPIR_Request_builtins[HANDLE_INDEX(handle)]
                   : NULL;
    return mep_live_request(handle);
}

int mep_check_running(void)
{
    return mep_is_running() ? MPI_SUCCESS
                            : mep_error(MPI_ERR_OTHER, "MPI is not initialized, or is finalized");
}

int mep_check_comm(MPI_Comm handle)
{
    return mep_find_comm(handle) ? MPI_SUCCESS
                                 : mep_error(MPI_ERR_COMM, "%#x is not a communicator", handle);
}

int mep_check_session(MPI_Session handle)
{
    return mep_find_session(handle) ? MPI_SUCCESS
                                    : mep_error(MPI_ERR_SESSION, "%#x is not a session", handle);
}

int mep_check_datatype(MPI_Datatype handle)
{
    bool valid;
    if (mep_handle_is(handle, HANDLE_KIND_BUILTIN, MPIR_DATATYPE)) {
        int index = handle & 0xff;
        valid = index < MPIR_DATATYPE_N_BUILTIN && MPIR_Datatype_builtin[index].handle == handle;
    } else {
        MPIR_Datatype *type = mep_object(handle, MPIR_DATATYPE, &MPIR_Datatype_mem);
        valid = type && (MPIR_DATATYPE_IS_PREDEFINED(handle) || MPIR_Object_get_ref(type) > 0);
    }
    return valid ? MPI_SUCCESS : mep_error(MPI_ERR_TYPE, "%#x is not a datatype", handle);
}
