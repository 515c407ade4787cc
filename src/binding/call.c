#include "binding/call.h"

#include "binding/session.h"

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

    MPIR_Session *session = mep_find_session(handle);
    if (session && session->errhandler) {
        MPI_Errhandler handler = session->errhandler->handle;
        if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT)
            MPIR_Handle_fatal_error(NULL, function, code);
        MPIR_Session_call_errhandler_impl(session, code);
        return code;
    }

    /* Since MPI 4.0 the default is MPI_COMM_SELF's handler. MPICH takes MPI_COMM_WORLD's, which
     * therefore serves the programs that have set no other. */
    MPIR_Comm *comm = mep_find_comm(handle), *self = MPIR_Process.comm_self;
    if (!comm && self && self->errhandler)
        comm = self;
    return MPIR_Err_return_comm(comm, function, code);
}

/* The slot that a handle names in a pool, in use or not. MPICH's macros trust the index. */
static void *find_slot(int handle, MPIR_Object_alloc_t *pool)
{
    if (mep_handle_is(handle, HANDLE_KIND_DIRECT, pool->kind) &&
        HANDLE_INDEX(handle) < pool->direct_size)
        return (char *)pool->direct + (size_t)HANDLE_INDEX(handle) * pool->size;
    if (mep_handle_is(handle, HANDLE_KIND_INDIRECT, pool->kind) &&
        HANDLE_BLOCK(handle) < pool->indirect_size &&
        HANDLE_BLOCK_INDEX(handle) < HANDLE_NUM_INDICES)
        return MPIR_Handle_get_ptr_indirect(handle, pool);
    return NULL;
}

MPIR_Comm *mep_find_comm(MPI_Comm handle)
{
    if (!mep_is_running())
        return NULL;
    if (handle == MPI_COMM_WORLD)
        return MPIR_Process.comm_world;
    if (handle == MPI_COMM_SELF)
        return MPIR_Process.comm_self;
    MPIR_Comm *comm = find_slot(handle, &MPIR_Comm_mem);
    return comm && MPIR_Object_get_ref(comm) > 0 ? comm : NULL;
}

MPIR_Session *mep_find_session(MPI_Session handle)
{
    /* MPICH does not count the references to a session. */
    MPIR_Session *session = find_slot(handle, &MPIR_Session_mem);
    return session && mep_session_of(handle) == handle ? session : NULL;
}

MPIR_Request *mep_find_request(MPI_Request handle)
{
    if (mep_handle_is(handle, HANDLE_KIND_BUILTIN, MPIR_REQUEST))
        return handle != MPI_MESSAGE_NO_PROC && HANDLE_INDEX(handle) < MPIR_REQUEST_BUILTIN_COUNT
                   ? &MPIR_Request_builtins[HANDLE_INDEX(handle)]
                   : NULL;

    MPIR_Request *request;
    if (mep_handle_is(handle, HANDLE_KIND_INDIRECT, MPIR_REQUEST)) {
        MPIR_Object_alloc_t *pool =
            &MPIR_Request_mem[(handle & REQUEST_POOL_MASK) >> REQUEST_POOL_SHIFT];
        int block = (handle & REQUEST_BLOCK_MASK) >> REQUEST_BLOCK_SHIFT;
        if (block >= pool->indirect_size)
            return NULL;
        request = (MPIR_Request *)pool->indirect[block] + (handle & REQUEST_OBJECT_MASK);
    } else {
        request = find_slot(handle, &MPIR_Request_mem[0]);
    }
    return request && MPIR_Object_get_ref(request) > 0 ? request : NULL;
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
        MPIR_Datatype *type = find_slot(handle, &MPIR_Datatype_mem);
        valid = type && (MPIR_DATATYPE_IS_PREDEFINED(handle) || MPIR_Object_get_ref(type) > 0);
    }
    return valid ? MPI_SUCCESS : mep_error(MPI_ERR_TYPE, "%#x is not a datatype", handle);
}
