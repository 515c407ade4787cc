/* The common collectives give the right values for short and long vectors, blocking and not.
 * ranks: 3
 */
#include "../../support/check.h"

/* Makes the blocking call, or its nonblocking twin and a wait. */
#define collective(blocking_call, nonblocking_call, ...)                                           \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        memset(in, BLANK, sizeof in);                                                              \
        if (blocking)                                                                              \
            blocking_call(__VA_ARGS__, comm);                                                      \
        else                                                                                       \
            nonblocking_call(__VA_ARGS__, comm, &request);                                         \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     \
    } while (0)

enum { RANKS = 3, ROOT = 1, LONG_COUNT = 40001 };

static MPI_Comm comm;
static int out[RANKS * LONG_COUNT], in[RANKS * LONG_COUNT];

static int term(int from, int index)
{
    return (from + 1) * (index + 1);
}

static int sum(int ranks, int index)
{
    return ranks * (ranks + 1) / 2 * (index + 1);
}

static void moves(int count, bool blocking)
{
    collective(MPI_Bcast, MPI_Ibcast, rank == ROOT ? out : in, count, MPI_INT, ROOT);
    for (int i = 0; rank != ROOT && i < count; i++)
        expect(in[i], term(ROOT, i));
    collective(MPI_Scatter, MPI_Iscatter, out, count, MPI_INT, in, count, MPI_INT, ROOT);
    for (int i = 0; i < count; i++)
        expect(in[i], term(ROOT, rank * count + i));
    collective(MPI_Gather, MPI_Igather, out, count, MPI_INT, in, count, MPI_INT, ROOT);
    for (int i = 0; rank == ROOT && i < RANKS * count; i++)
        expect(in[i], term(i / count, i % count));
    collective(MPI_Allgather, MPI_Iallgather, out, count, MPI_INT, in, count, MPI_INT);
    for (int i = 0; i < RANKS * count; i++)
        expect(in[i], term(i / count, i % count));
    collective(MPI_Alltoall, MPI_Ialltoall, out, count, MPI_INT, in, count, MPI_INT);
    for (int i = 0; i < RANKS * count; i++)
        expect(in[i], term(i / count, rank * count + i % count));
}

static void reductions(int count, bool blocking)
{
    collective(MPI_Reduce, MPI_Ireduce, out, in, count, MPI_INT, MPI_SUM, ROOT);
    for (int i = 0; rank == ROOT && i < count; i++)
        expect(in[i], sum(RANKS, i));
    collective(MPI_Allreduce, MPI_Iallreduce, out, in, count, MPI_INT, MPI_SUM);
    for (int i = 0; i < count; i++)
        expect(in[i], sum(RANKS, i));
    collective(MPI_Scan, MPI_Iscan, out, in, count, MPI_INT, MPI_SUM);
    for (int i = 0; i < count; i++)
        expect(in[i], sum(rank + 1, i));
    collective(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out, in, count, MPI_INT,
               MPI_SUM);
    for (int i = 0; i < count; i++)
        expect(in[i], sum(RANKS, rank * count + i));
}

/* Collectives on different communicators may be started in different orders. */
static void overlapping(void)
{
    MPI_Comm comms[RANKS];
    MPI_Request requests[RANKS];
    for (int c = 0; c < RANKS; c++)
        comms[c] = duplicate(comm);
    for (int nth = 0; nth < RANKS; nth++) {
        int c = (nth + rank) % RANKS;
        MPI_Iallreduce(out + c * LONG_COUNT, in + c * LONG_COUNT, LONG_COUNT, MPI_INT, MPI_SUM,
                       comms[c], &requests[nth]);
    }
    for (int nth = 0; nth < RANKS; nth++)
        MPI_Wait(&requests[nth], MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(in); i++)
        expect(in[i], sum(RANKS, i));
    for (int c = 0; c < RANKS; c++)
        MPI_Comm_free(&comms[c]);
}

static void barrier_waits_for_the_last(void)
{
    MPI_Request request;
    int done = false;
    if (rank != ROOT) {
        MPI_Ibarrier(comm, &request);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    expect(done, false);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == ROOT)
        MPI_Ibarrier(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    expect(size, RANKS);
    comm = duplicate(MPI_COMM_WORLD);
    for (int i = 0; i < LENGTH(out); i++)
        out[i] = term(rank, i);
    for (int blocking = 0; blocking < 2; blocking++) {
        moves(1, blocking);
        moves(LONG_COUNT, blocking);
        reductions(1, blocking);
        reductions(LONG_COUNT, blocking);
    }
    overlapping();
    barrier_waits_for_the_last();
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
