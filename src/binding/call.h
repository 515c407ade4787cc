/* What the functions that MPICH 4.0.2 lacks share: checks of arguments, and reports of errors.
 *
 * A check returns MPI_SUCCESS or an error code, which the entry point passes to mep_raise. */
#ifndef MEP_BINDING_CALL_H
#define MEP_BINDING_CALL_H

#include "binding/entry.h"
#include "binding/mpi_mep.h"
#include "mep_binding.h"

/* Stands for the process where a handle is expected. */
enum { MEP_NO_HANDLE = 0 };

/* A new error code of a class, with a text in the manner of printf. */
#define mep_error(error_class, ...) mep_error_at(__func__, __LINE__, error_class, __VA_ARGS__)
int mep_error_at(const char *function, int line, int error_class, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Calls the error handler of a communicator or session, unless `code` is MPI_SUCCESS, and returns
 * what the entry point should. Any other handle, such as an invalid one, gets the default. */
#define mep_raise(handle, code) mep_raise_in(__func__, handle, code)
int mep_raise_in(const char *function, int handle, int code);

#define mep_check_pointer(argument)                                                                \
    ((argument) ? MPI_SUCCESS : mep_error(MPI_ERR_ARG, "%s is NULL", #argument))

/* The live object behind a handle, or NULL. */
MPIR_Comm *mep_find_comm(MPI_Comm handle);
MPIR_Session *mep_find_session(MPI_Session handle);
MPIR_Request *mep_find_request(MPI_Request handle);

int mep_check_running(void);
int mep_check_comm(MPI_Comm handle);
int mep_check_session(MPI_Session handle);
int mep_check_datatype(MPI_Datatype handle);

#endif
