/* What the patches call in src/binding/handlers.c, which works before MPI starts and after it has
 * ended, and in request_errors.c. Any thread may call these. */
#ifndef MEP_HANDLERS_H
#define MEP_HANDLERS_H

/* NULL at the limit. */
MPIR_Errhandler *mep_hook_handler_alloc(void);
void mep_hook_handler_free(MPIR_Errhandler *handler);

/* An error code, unless objects of this kind can have the handler. */
int mep_hook_check_handler(const MPIR_Errhandler *handler, MPII_Object_kind kind);

/* MPICH's own, which a patch renames. */
int MPIR_call_errhandler(MPIR_Errhandler *handler, int code, int object);

/* Each calls a handler, and returns what `function` should. The first is for a constructor that was
 * given one, and has only a null handle to show it. The second takes that of the session from which
 * an object comes. Where there is none, the error belongs to no object. */
int mep_hook_raise_on(MPI_Errhandler handler, int object, const char *function, int code);
int mep_hook_raise_in_session(int object, const char *function, int code);

/* request_errors.c. The checks return an error code. MPI_REQUEST_NULL passes the first. */
int mep_hook_check_request(MPI_Request handle);
int mep_hook_check_message(MPI_Message handle);
int mep_hook_check_partition(const MPIR_Request *request, int partition);
/* Calls the handler of the communicator that a call's only request or message belongs to. */
int mep_hook_raise_on_requests(int count, const MPI_Request handles[], const char *function,
                               int code);

#endif
