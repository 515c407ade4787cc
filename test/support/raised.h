/* Checks that an error reaches a handler, once, as well as the caller. */
#ifndef RAISED_H
#define RAISED_H

#include "check.h"

#define expect_raised(call, error_class, object)                                                   \
    expect_raised_at(__FILE__, __LINE__, call, error_class, object)

static int raised_count, raised_code, raised_on;

/* Handles of communicators and of sessions are both integers. */
static void note_error(int *object, int *code, ...)
{
    raised_count++;
    raised_code = *code;
    raised_on = *object;
}

static inline void note_errors_of(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

static inline void note_errors_of_session(MPI_Session session)
{
    MPI_Errhandler handler;
    MPI_Session_create_errhandler(note_error, &handler);
    MPI_Session_set_errhandler(session, handler);
    MPI_Errhandler_free(&handler);
}

static inline void expect_raised_at(const char *file, int line, int code, int error_class,
                                    int object)
{
    expect_at(file, line, "the error's class", class_of(code), error_class);
    expect_at(file, line, "the number of calls of the handler", raised_count, 1);
    expect_at(file, line, "the code that the handler got", raised_code, code);
    expect_at(file, line, "the object that the handler got", raised_on, object);
    raised_count = 0;
}

#endif
