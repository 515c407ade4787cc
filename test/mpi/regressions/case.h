/* What every case shares: start-up, and a check that ends the job on a wrong value. */
#ifndef CASE_H
#define CASE_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define expect(actual, expected) expect_at(__FILE__, __LINE__, #actual, actual, expected)

static int rank, size; /* in MPI_COMM_WORLD */

static inline void expect_at(const char *file, int line, const char *what, long long actual,
                             long long expected)
{
    if (actual != expected) {
        fprintf(stderr, "%s:%d: rank %d: %s: expected %lld, actual %lld\n", file, line, rank, what,
                expected, actual);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static inline void start(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(provided >= thread_level, 1);
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

/* Writes, and checks for, the values first, first + 1, ... */
static inline void fill(int *data, int count, int first)
{
    for (int i = 0; i < count; i++)
        data[i] = first + i;
}

#define expect_filled(data, count, first)                                                          \
    for (int i_ = 0; i_ < (count); i_++)                                                           \
    expect_at(__FILE__, __LINE__, "an element of " #data, (data)[i_], (first) + i_)

#endif
