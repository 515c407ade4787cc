/* Intercommunicators work when their two sides hold different communicators, and so would choose
 * different endpoints.
 * ranks: 3
 */
#include "../../support/ring.h"

enum { TAG = 8, MAX_REMOTE = 2 };

/* Rank 1 is alone on its side. */
static int side_of(int world_rank)
{
    return world_rank % 2;
}

static void all_pairs(MPI_Comm inter, int bytes)
{
    MPI_Request requests[MAX_REMOTE];
    int remote_size, side = side_of(rank);
    MPI_Comm_remote_size(inter, &remote_size);
    expect(remote_size, side + 1);
    for (int r = 0; r < remote_size; r++)
        MPI_Issend(payload(rank, r), bytes, MPI_BYTE, r, TAG, inter, &requests[r]);
    for (int r = 0; r < remote_size; r++) {
        MPI_Status status;
        void *buffer = blank(bytes);
        MPI_Probe(r, MPI_ANY_TAG, inter, &status);
        expect_status(&status, r, TAG, bytes);
        MPI_Recv(buffer, bytes, MPI_BYTE, side ? r : MPI_ANY_SOURCE, TAG, inter, &status);
        expect_status(&status, r, TAG, bytes);
        expect_received(buffer, payload(2 * r + 1 - side, rank / 2), bytes);
        free(buffer);
    }
    MPI_Waitall(remote_size, requests, MPI_STATUSES_IGNORE);
}

static void collectives(MPI_Comm inter)
{
    MPI_Request request;
    int term = 1 << rank, sum = 0, value = rank == 1 ? 77 : 0;
    MPI_Allreduce(&term, &sum, 1, MPI_INT, MPI_SUM, inter);
    expect(sum, side_of(rank) ? 5 : 2);
    MPI_Ibcast(&value, 1, MPI_INT, rank == 1 ? MPI_ROOT : 0, inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(value, 77);
}

static void use(MPI_Comm inter)
{
    for (int s = 0; s < LENGTH(typical_sizes); s++)
        all_pairs(inter, typical_sizes[s]);
    collectives(inter);
}

int main(void)
{
    MPI_Comm local, inter, merged, extras[2];
    start(MPI_THREAD_MULTIPLE);
    int side = side_of(rank);
    MPI_Comm_split(MPI_COMM_WORLD, side, rank, &local);
    for (int e = 0; side && e < LENGTH(extras); e++)
        extras[e] = duplicate(local);
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, 1 - side, TAG, &inter);
    use(inter);

    MPI_Comm copy = duplicate(inter);
    use(copy);

    MPI_Intercomm_merge(inter, side, &merged);
    struct ring ring = ring_of(merged);
    expect(ring.me, side ? 2 : rank / 2);
    exchange(ring, MIB, TAG);

    for (int e = 0; side && e < LENGTH(extras); e++)
        MPI_Comm_free(&extras[e]);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&local);
    return MPI_Finalize();
}
