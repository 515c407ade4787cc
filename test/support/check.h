/* What every test program shares: start-up, checks that end the job, and message contents. */
#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define expect(actual, expected) expect_at(__FILE__, __LINE__, #actual, actual, expected)

/* Checks a buffer from blank(): it starts with these bytes, and nothing was written after them. */
#define expect_received(buffer, expected, bytes)                                                   \
    expect_received_at(__FILE__, __LINE__, buffer, expected, bytes)

/* Checks the source, tag and length in bytes that a status reports. */
#define expect_status(status, source, tag, bytes)                                                  \
    expect_status_at(__FILE__, __LINE__, status, source, tag, bytes)

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    PAYLOAD_MAX_BYTES = 5 * MIB,
    PAYLOAD_VARIANTS = 65521,
    GUARD_BYTES = 256,
    BLANK = 0xee,
};

static int rank, size; /* in MPI_COMM_WORLD */
static unsigned char noise[PAYLOAD_MAX_BYTES + PAYLOAD_VARIANTS];

static inline void expect_at(const char *file, int line, const char *what, long long actual,
                             long long expected)
{
    if (actual == expected)
        return;
    fprintf(stderr, "%s:%d: rank %d: %s is %lld, expected %lld\n", file, line, rank, what, actual,
            expected);
    exit(EXIT_FAILURE);
}

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*state >> 33);
}

static inline void make_noise(void)
{
    uint64_t state = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (unsigned char)(next_random(&state) >> 16);
}

static inline void start(int thread_level)
{
    int provided;
    make_noise();
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(provided >= thread_level, true);
}

static inline MPI_Comm duplicate(MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

static inline int class_of(int code)
{
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static inline bool was_cancelled(const MPI_Status *status)
{
    int cancelled;
    MPI_Test_cancelled(status, &cancelled);
    return cancelled;
}

/* The contents of a sender's nth message: up to PAYLOAD_MAX_BYTES that no other message has. */
static inline const unsigned char *payload(int sender, int nth)
{
    return noise + (sender * 8191 + nth) % PAYLOAD_VARIANTS;
}

/* A receive buffer with a guard after it. The caller frees it. */
static inline void *blank(size_t bytes)
{
    void *buffer = malloc(bytes + GUARD_BYTES);
    if (!buffer)
        abort();
    return memset(buffer, BLANK, bytes + GUARD_BYTES);
}

static inline bool is_blank(const void *buffer, size_t bytes)
{
    const unsigned char *data = buffer;
    return bytes == 0 || (data[0] == BLANK && memcmp(data, data + 1, bytes - 1) == 0);
}

static inline void expect_received_at(const char *file, int line, const void *buffer,
                                      const void *expected, size_t bytes)
{
    const unsigned char *got = buffer, *want = expected;
    if (memcmp(got, want, bytes) != 0) {
        size_t right = 0;
        while (right < bytes && got[right] == want[right])
            right++;
        expect_at(file, line, "the number of leading bytes that are right", right, bytes);
    }
    expect_at(file, line, "the guard's being intact", is_blank(got + bytes, GUARD_BYTES), true);
}

static inline void expect_status_at(const char *file, int line, const MPI_Status *status,
                                    int source, int tag, MPI_Count bytes)
{
    MPI_Count count;
    MPI_Get_elements_x(status, MPI_BYTE, &count);
    expect_at(file, line, "the status's source", status->MPI_SOURCE, source);
    expect_at(file, line, "the status's tag", status->MPI_TAG, tag);
    expect_at(file, line, "the status's length", count, bytes);
}

#endif
