/* 64 ranks on one node all talk to each other, and all to one, which has lanes for only 16.
 * ranks: 64
 * configurations: shm
 */
#include "load.h"

enum { RANKS = 64 };

static void all_to_one(int count, int bytes)
{
    MPI_Request *requests = start_flood(count, bytes, 0, MPI_COMM_WORLD);
    for (int from = 0; rank == 0 && from < size; from++)
        receive_flood(count, bytes, from, MPI_COMM_WORLD);
    await_flood(count, requests);
}

static void all_to_all(int bytes)
{
    MPI_Request requests[2 * RANKS];
    char *data = allocate(RANKS, bytes);
    for (int peer = 0; peer < size; peer++) {
        MPI_Irecv(data + peer * bytes, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[peer]);
        MPI_Isend(payload(rank, peer), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                  &requests[size + peer]);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    for (int peer = 0; peer < size; peer++)
        expect(memcmp(data + peer * bytes, payload(peer, rank), bytes), 0);
    free(data);
}

static void collectives(MPI_Comm comm, int members, int expected_sum)
{
    int out[RANKS], in[RANKS], own;
    MPI_Comm_rank(comm, &own);
    for (int round = 0, sum; round < 8; round++) {
        for (int peer = 0; peer < members; peer++)
            out[peer] = own * RANKS + peer + round;
        MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
        for (int peer = 0; peer < members; peer++)
            expect(in[peer], peer * RANKS + own + round);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
        expect(sum, expected_sum);
    }
}

int main(void)
{
    MPI_Comm half;
    start(MPI_THREAD_MULTIPLE);
    expect(size, RANKS);
    all_to_all(8);
    all_to_all(40000);
    all_to_one(200, 100);
    collectives(MPI_COMM_WORLD, RANKS, RANKS * (RANKS - 1) / 2);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    collectives(half, RANKS / 2, RANKS / 2 * (RANKS / 2 - 1 + rank % 2));
    MPI_Comm_free(&half);
    return MPI_Finalize();
}
