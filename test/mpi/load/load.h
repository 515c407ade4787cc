/* What the tests under load share: the memory of the process, and floods of numbered messages. */
#ifndef LOAD_H
#define LOAD_H

#include "../../support/check.h"
#include <malloc.h>

#define expect_below(actual, bound) expect_below_at(__FILE__, __LINE__, #actual, actual, bound)

static inline void expect_below_at(const char *file, int line, const char *what, long long actual,
                                   long long bound)
{
    if (actual < bound)
        return;
    fprintf(stderr, "%s:%d: rank %d: %s is %lld, expected below %lld\n", file, line, rank, what,
            actual, bound);
    exit(EXIT_FAILURE);
}

/* A field of /proc/self/status, such as "VmHWM:". */
static inline long status_field(const char *name)
{
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        if (!strncmp(line, name, strlen(name)))
            value = strtol(line + strlen(name), NULL, 10);
    }
    expect(value >= 0, true);
    fclose(status);
    return value;
}

static inline long peak_mib(void)
{
    return status_field("VmHWM:") / KIB;
}

static inline long heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static inline void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    if (!memory)
        abort();
    return memory;
}

/* A message's tag is its number. The caller passes the result to await_flood. */
static inline MPI_Request *start_flood(int count, int bytes, int to, MPI_Comm comm)
{
    MPI_Request *requests = allocate(count, sizeof *requests);
    for (int n = 0; n < count; n++)
        MPI_Isend(payload(rank, n), bytes, MPI_BYTE, to, n, comm, &requests[n]);
    return requests;
}

static inline void await_flood(int count, MPI_Request *requests)
{
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

/* The receives name no tag, and so show the order. */
static inline void receive_flood(int count, int bytes, int from, MPI_Comm comm)
{
    enum { WINDOW = 1024 };
    static MPI_Request requests[WINDOW];
    static MPI_Status statuses[WINDOW];
    char *data = allocate(WINDOW, bytes + 1);
    for (int first = 0; first < count; first += WINDOW) {
        int now = count - first < WINDOW ? count - first : WINDOW;
        for (int i = 0; i < now; i++)
            MPI_Irecv(data + i * bytes, bytes, MPI_BYTE, from, MPI_ANY_TAG, comm, &requests[i]);
        MPI_Waitall(now, requests, statuses);
        for (int i = 0; i < now; i++) {
            expect_status(&statuses[i], from, first + i, bytes);
            expect(memcmp(data + i * bytes, payload(from, first + i), bytes), 0);
        }
    }
    free(data);
}

#endif
