#include "tune.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_BUFFER_BYTES = 1 << 30, ROUNDS = 3, MOST_CALLS = 1000 };

static double *out, *in;
static size_t room;
static int *counts, *places;
static MPI_Datatype *types;

static bool grow(size_t bytes)
{
    if (bytes <= room)
        return true;
    free(out);
    free(in);
    out = malloc(bytes);
    in = malloc(bytes);
    room = out && in ? bytes : 0;
    for (size_t i = 0; i < room / sizeof *out; i++)
        out[i] = in[i] = 1;
    return room != 0;
}

static bool has_block_per_rank(enum mep_collective collective)
{
    return collective >= MEP_GATHER && collective <= MEP_ALLTOALLW;
}

bool buffers_prepare(const struct group *group, enum mep_collective collective, size_t bytes)
{
    size_t ranks = group->shape.ranks, total = bytes * (has_block_per_rank(collective) ? ranks : 1);
    int fits = total <= MOST_BUFFER_BYTES && grow(total + ranks * sizeof *out);
    MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, group->plain);
    free(counts);
    free(types);
    counts = mep_alloc(2 * ranks * sizeof *counts);
    types = mep_alloc(ranks * sizeof *types);
    places = counts + ranks;
    /* The length of a reduce-scatter is that of the whole vector. */
    size_t count =
        has_block_per_rank(collective) ? bytes : (bytes / sizeof *out + ranks - 1) / ranks;
    for (size_t rank = 0; fits && rank < ranks; rank++) {
        counts[rank] = (int)count;
        places[rank] = (int)(rank * count);
        types[rank] = MPI_BYTE;
    }
    return fits;
}

static int call(enum mep_collective collective, int bytes, int root, MPI_Comm comm)
{
    int terms = bytes / (int)sizeof *out;
    switch (collective) {
    case MEP_BCAST:
        return MPI_Bcast(in, bytes, MPI_BYTE, root, comm);
    case MEP_GATHER:
        return MPI_Gather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, root, comm);
    case MEP_GATHERV:
        return MPI_Gatherv(out, bytes, MPI_BYTE, in, counts, places, MPI_BYTE, root, comm);
    case MEP_SCATTER:
        return MPI_Scatter(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, root, comm);
    case MEP_SCATTERV:
        return MPI_Scatterv(out, counts, places, MPI_BYTE, in, bytes, MPI_BYTE, root, comm);
    case MEP_ALLGATHER:
        return MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm);
    case MEP_ALLGATHERV:
        return MPI_Allgatherv(out, bytes, MPI_BYTE, in, counts, places, MPI_BYTE, comm);
    case MEP_ALLTOALL:
        return MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm);
    case MEP_ALLTOALLV:
        return MPI_Alltoallv(out, counts, places, MPI_BYTE, in, counts, places, MPI_BYTE, comm);
    case MEP_ALLTOALLW:
        return MPI_Alltoallw(out, counts, places, types, in, counts, places, types, comm);
    case MEP_REDUCE:
        return MPI_Reduce(out, in, terms, MPI_DOUBLE, MPI_SUM, root, comm);
    case MEP_ALLREDUCE:
        return MPI_Allreduce(out, in, terms, MPI_DOUBLE, MPI_SUM, comm);
    case MEP_REDUCE_SCATTER:
        return MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, comm);
    case MEP_REDUCE_SCATTER_BLOCK:
        return MPI_Reduce_scatter_block(out, in, counts[0], MPI_DOUBLE, MPI_SUM, comm);
    case MEP_SCAN:
        return MPI_Scan(out, in, terms, MPI_DOUBLE, MPI_SUM, comm);
    case MEP_EXSCAN:
        return MPI_Exscan(out, in, terms, MPI_DOUBLE, MPI_SUM, comm);
    default:
        return MPI_Barrier(comm);
    }
}

/* A barrier parts the calls, or a root could run ahead and show a rate in place of a latency. */
static double time_calls(const struct group *group, enum mep_collective collective, size_t bytes,
                         int calls, double *elapsed_s)
{
    double seconds[] = {0, MPI_Wtime()};
    for (int i = 0; i < calls; i++) {
        MPI_Barrier(group->plain);
        double start = MPI_Wtime();
        call(collective, (int)bytes, i % (int)group->shape.ranks, group->comm);
        seconds[0] += MPI_Wtime() - start;
    }
    seconds[1] = MPI_Wtime() - seconds[1];
    MPI_Allreduce(MPI_IN_PLACE, seconds, 2, MPI_DOUBLE, MPI_MAX, group->plain);
    *elapsed_s = seconds[1];
    return seconds[0] / calls;
}

static int calls_within(double budget_s, double call_s)
{
    double calls = budget_s / ROUNDS / call_s;
    return calls < 1 ? 1 : calls < MOST_CALLS ? (int)calls : MOST_CALLS;
}

/* The best of a few rounds, since noise only adds time. The first call makes connections. */
double time_collective(const struct group *group, enum mep_collective collective, size_t bytes,
                       double budget_s)
{
    double elapsed_s, best = 0;
    time_calls(group, collective, bytes, 1, &elapsed_s);
    for (int round = 0, calls = 1; round <= ROUNDS; round++) {
        double seconds = time_calls(group, collective, bytes, calls, &elapsed_s);
        best = round <= 1 || seconds < best ? seconds : best;
        calls = calls_within(budget_s, elapsed_s / calls);
    }
    return best;
}

double time_message(int peer, size_t bytes, double budget_s)
{
    char *data = mep_alloc(bytes);
    double best = 0;
    for (int round = 0, trips = 4; round <= ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int turn = 0; turn < 2 * trips; turn++) {
            /* Fresh data, as a program's would be. Rank 0, whose peer is not 0, begins. */
            if (turn % 2 == !peer)
                MPI_Send(memset(data, turn, bytes), (int)bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(data, (int)bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        double own = (MPI_Wtime() - start) / trips, other;
        MPI_Sendrecv(&own, 1, MPI_DOUBLE, peer, 0, &other, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        double seconds = (own + other) / 2;
        best = !round || seconds < best ? seconds : best;
        trips = calls_within(budget_s, seconds);
    }
    free(data);
    return best;
}
