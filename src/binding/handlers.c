/* Error handlers where MPICH has no object to find them by, or is not running. */
#include "binding/session.h"

#include "mep_guard.h"
#include "mep_handlers.h"
#include "mep_standard.h"

/* MPICH's lock for its pools works only between its start and its end. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;

MPIR_Errhandler *mep_hook_handler_alloc(void)
{
    MEP_GUARD(&pool_lock);
    /* If MPICH began the pool, it would free it in MPI_Finalize. */
    if (!MPIR_Errhandler_mem.initialized) {
        MPIR_Errhandler_mem.initialized = true;
        MPIR_Errhandler_mem.avail = MPIR_Handle_direct_init(&MPIR_Errhandler_mem);
    }
    return MPIR_Handle_obj_alloc_unsafe(&MPIR_Errhandler_mem, HANDLE_NUM_BLOCKS,
                                        HANDLE_NUM_INDICES);
}

void mep_hook_handler_free(MPIR_Errhandler *handler)
{
    MEP_GUARD(&pool_lock);
    MPIR_Handle_obj_free_unsafe(&MPIR_Errhandler_mem, handler, false);
}

int mep_hook_check_handler_handle(MPI_Errhandler handle)
{
    if (handle >= MPI_ERRORS_ARE_FATAL && handle <= MPI_ERRORS_ABORT)
        return MPI_SUCCESS;
    MPIR_Errhandler *own = mep_object(handle, MPIR_ERRHANDLER, &MPIR_Errhandler_mem);
    return own && MPIR_Object_get_ref(own) > 0
               ? MPI_SUCCESS
               : mep_error(MPI_ERR_ERRHANDLER, "%#x is not an error handler", handle);
}

static bool suits(const MPIR_Errhandler *handler, MPII_Object_kind kind)
{
    return HANDLE_IS_BUILTIN(handler->handle) || handler->kind == kind;
}

int mep_hook_check_handler(const MPIR_Errhandler *handler, MPII_Object_kind kind)
{
    return suits(handler, kind) ? MPI_SUCCESS
                                : mep_error(MPI_ERR_ARG, "the error handler was not made for %s",
                                            kind == MPIR_SESSION ? "sessions" : "communicators");
}

int mep_hook_raise_on(MPI_Errhandler handler, int object, const char *function, int code)
{
    if (MPIR_Err_is_fatal(code) || handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT)
        MPIR_Handle_fatal_error(NULL, function, code);
    if (handler == MPI_ERRORS_RETURN || handler == MPIR_ERRORS_THROW_EXCEPTIONS)
        return code;

    MPIR_Errhandler *own = mep_object(handler, MPIR_ERRHANDLER, &MPIR_Errhandler_mem);
    if (!own || MPIR_Object_get_ref(own) <= 0 || !suits(own, HANDLE_GET_MPI_KIND(object)))
        return MPIR_Err_return_comm(NULL, function, code);
    MPIR_call_errhandler(own, code, object);
    return code;
}

int mep_hook_raise_in_session(int object, const char *function, int code)
{
    MPIR_Session *session = mep_find_session(mep_session_of(object));
    if (!session)
        return MPIR_Err_return_comm(NULL, function, code);

    /* With a reference, since another thread may replace it. */
    MPI_Errhandler handler;
    MPIR_Errhandler *held;
    MPIR_Session_get_errhandler_impl(session, &handler);
    MPIR_Errhandler_get_ptr(handler, held);
    code = mep_hook_raise_on(handler, session->handle, function, code);
    MPIR_Errhandler_free_impl(held);
    return code;
}
