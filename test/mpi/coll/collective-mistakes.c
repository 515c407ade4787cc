/* Ranks of a node that disagree about a length get an error, and the next call works.
 * ranks: 3
 * configurations: shm
 */
#include "../../support/forced.h"

enum { RANKS = 3, LONG = 300 * KIB };

static MPI_Comm comm;
static int counts[RANKS], places[RANKS];

static int bcast(const void *out, int out_bytes, void *in, int in_bytes)
{
    return MPI_Bcast(rank ? in : (void *)out, rank ? in_bytes : out_bytes, MPI_BYTE, 0, comm);
}

static int gather(const void *out, int out_bytes, void *in, int in_bytes)
{
    return MPI_Gather(out, rank == 1 ? in_bytes : out_bytes, MPI_BYTE, in, in_bytes, MPI_BYTE, 1,
                      comm);
}

static int scatter(const void *out, int out_bytes, void *in, int in_bytes)
{
    return MPI_Scatter(out, out_bytes, MPI_BYTE, rank ? in : MPI_IN_PLACE, in_bytes, MPI_BYTE, 0,
                       comm);
}

static int allgather(const void *out, int out_bytes, void *in, int in_bytes)
{
    int bytes = rank == 1 ? in_bytes : out_bytes;
    return MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm);
}

static int alltoallv(const void *out, int out_bytes, void *in, int in_bytes)
{
    for (int peer = 0; peer < RANKS; peer++) {
        counts[peer] = rank == 1 ? in_bytes : out_bytes;
        places[peer] = peer * counts[peer];
    }
    return MPI_Alltoallv(out, counts, places, MPI_BYTE, in, counts, places, MPI_BYTE, comm);
}

static int allreduce(const void *out, int out_bytes, void *in, int in_bytes)
{
    return MPI_Allreduce(out, in, rank == 1 ? in_bytes : out_bytes, MPI_BYTE, MPI_BOR, comm);
}

static void expect_in_step(void)
{
    static int round;
    int sum = ++round;
    expect(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    expect(sum, RANKS * round);
}

/* Rank 1 has too little room, within one algorithm's lengths or across two. */
static void try_lengths(int (*call)(const void *, int, void *, int), int blocks)
{
    const int lengths[][2] = {{16, 8}, {40 * KIB, 100}, {LONG, 8}, {LONG, LONG - 1}};
    for (int i = 0; i < LENGTH(lengths); i++) {
        size_t room = (size_t)blocks * lengths[i][rank == 1];
        char *in = blank(room);
        int error = call(payload(rank, 0), lengths[i][0], in, lengths[i][1]);
        expect(rank != 1 || error != MPI_SUCCESS, true);
        expect(is_blank(in + room, GUARD_BYTES), true);
        free(in);
        expect_in_step();
    }
}

static void try_wrong_keys(void)
{
    char text[MPI_MAX_ERROR_STRING];
    int error = adjust(comm, "bcast", "fastest"), length;
    MPI_Error_string(error, text, &length);
    expect(class_of(error), MPI_ERR_INFO_VALUE);
    expect(strstr(text, "bcast has no algorithm") != NULL, true);
    expect(class_of(adjust(comm, "bcast", rank ? "shm" : "cma")), MPI_ERR_INFO_VALUE);
    expect(class_of(adjust(comm, rank ? "no_such_key" : "bcast", "shm")), MPI_ERR_INFO_VALUE);
    expect_in_step();
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    /* Until it has boards. */
    for (int i = 0; i < 5; i++)
        MPI_Barrier(comm);
    try_lengths(bcast, 1);
    try_lengths(gather, RANKS);
    try_lengths(scatter, 1);
    try_lengths(allgather, RANKS);
    try_lengths(alltoallv, RANKS);
    try_lengths(allreduce, 1);
    try_wrong_keys();
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
