/* What the benchmark programs share: checks that end the job, and the form of a result.
 *
 * A program takes points, written CASE:SIZE, and answers each with "result CASE:SIZE VALUE". */
#ifndef COMMON_H
#define COMMON_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline void require(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "error: %s\n", complaint);
    /* Not MPI_Abort, which may end the job before the launcher has passed the message on. */
    exit(EXIT_FAILURE);
}

static inline void check_data(bool right)
{
    require(right, "wrong data received");
}

static inline void *allocate(size_t bytes)
{
    void *memory = NULL;
    require(posix_memalign(&memory, 4096, bytes ? bytes : 1) == 0, "out of memory");
    return memset(memory, 0, bytes);
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Not MPI_Wtime, so that every library is timed by the same clock. */
static inline double now_s(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static inline int world_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static inline int world_size(void)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static inline bool point_is(const char *point, const char *name)
{
    size_t length = strlen(name);
    return strncmp(point, name, length) == 0 && point[length] == ':';
}

static inline int point_size(const char *point)
{
    const char *colon = strchr(point, ':');
    require(colon != NULL, "a point is written CASE:SIZE");
    return (int)strtol(colon + 1, NULL, 10);
}

/* Rank 0's value counts. It leaves at once, so that it survives a later crash or time-out. */
static inline void report(const char *point, double value, bool cut_short)
{
    if (world_rank() != 0)
        return;
    printf("result %s %.6g%s\n", point, value, cut_short ? " cut" : "");
    fflush(stdout);
}

#endif
