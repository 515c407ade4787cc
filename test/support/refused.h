/* For tests of invalid arguments: the error handler runs once, and the call returns the class. */
#ifndef REFUSED_H
#define REFUSED_H

#include "check.h"

#define refused(error_class, call) refused_at(__FILE__, __LINE__, error_class, call)

static int handled_errors;

static inline void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
    handled_errors++;
}

static inline void start_counting_errors(void)
{
    MPI_Errhandler handler;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
}

static inline void refused_at(const char *file, int line, int error_class, int code)
{
    expect_at(file, line, "the error class", class_of(code), error_class);
    expect_at(file, line, "the number of calls to the handler", handled_errors, 1);
    handled_errors = 0;
}

#endif
