/* What the patches call in src/binding/handlers.c. All of it works before MPI starts and after it
 * has ended, in any thread. */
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

#endif
