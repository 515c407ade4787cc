/* Runs a point-to-point check between processes, from each process to itself, and on
 * MPI_COMM_SELF. Every rank both sends and receives, so one text serves all three. */
#ifndef RING_H
#define RING_H

#include "check.h"

struct ring {
    MPI_Comm comm;
    int me, to, from;
};

/* One size for each way that a message travels under the default thresholds. */
static const int typical_sizes[] = {0, 8, 3000, 70001, MIB + 3};

static inline struct ring ring_of(MPI_Comm comm)
{
    int me, members;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &members);
    return (struct ring){comm, me, (me + 1) % members, (me + members - 1) % members};
}

static inline void on_each_ring(void (*check)(struct ring))
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    const struct ring rings[] = {ring_of(comm), {comm, rank, rank, rank}, ring_of(MPI_COMM_SELF)};
    for (int r = 0; r < LENGTH(rings); r++) {
        check(rings[r]);
        MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
}

/* Starts sending payload(me, tag). */
static inline MPI_Request start_send(struct ring ring, int bytes, int tag)
{
    MPI_Request request;
    MPI_Isend(payload(ring.me, tag), bytes, MPI_BYTE, ring.to, tag, ring.comm, &request);
    return request;
}

/* Receives, and checks, what start_send sent. */
static inline void receive(struct ring ring, int bytes, int tag)
{
    MPI_Status status;
    void *buffer = blank(bytes);
    MPI_Recv(buffer, bytes, MPI_BYTE, ring.from, tag, ring.comm, &status);
    expect_status(&status, ring.from, tag, bytes);
    expect_received(buffer, payload(ring.from, tag), bytes);
    free(buffer);
}

/* Passes one checked message to the next rank. */
static inline void exchange(struct ring ring, int bytes, int tag)
{
    MPI_Request request = start_send(ring, bytes, tag);
    receive(ring, bytes, tag);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#endif
