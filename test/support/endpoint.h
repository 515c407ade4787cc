/* Reads what MEP reports about a communicator's endpoint. Nothing here communicates on the
 * communicator in question, since its first use is itself under test. */
#ifndef ENDPOINT_H
#define ENDPOINT_H

#include "ring.h"

enum { ABSENT = -1000 };

/* The number that MPI_Comm_get_info gives for a key, or ABSENT. */
static inline long long reported(MPI_Comm comm, const char *key)
{
    MPI_Info info;
    char text[64], *end;
    int found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, key, sizeof text - 1, text, &found);
    MPI_Info_free(&info);
    if (!found)
        return ABSENT;
    long long value = strtoll(text, &end, 10);
    expect(end != text && *end == '\0', true);
    return value;
}

/* Collective over MPI_COMM_WORLD: the endpoint, which all ranks must agree on. */
static inline int agreed_endpoint(MPI_Comm comm)
{
    int endpoint = reported(comm, "mep_endpoint"), highest;
    expect(endpoint >= 0 && endpoint < reported(comm, "mep_endpoints"), true);
    MPI_Allreduce(&endpoint, &highest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    expect(endpoint, highest);
    return endpoint;
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static inline MPI_Comm duplicate_with(const char *key, const char *value)
{
    MPI_Comm comm;
    MPI_Info info = info_with(key, value);
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

/* Collective over comm: small and large messages arrive on it. */
static inline void expect_working(MPI_Comm comm)
{
    exchange(ring_of(comm), 8, 0);
    exchange(ring_of(comm), 200001, 1);
}

#endif
