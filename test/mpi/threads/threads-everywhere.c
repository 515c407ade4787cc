/* Threads on communicators of their own create communicators and windows, run blocking and
 * nonblocking collectives and do RMA, all at once and each in another order.
 * ranks: 3
 * configurations: shm shm-auto ofi mixed split
 */
#include "../../support/ring.h"
#include <omp.h>

enum { THREADS = 4, ROUNDS = 6, COUNT = 3000 };

static void expect_sum(MPI_Comm comm, bool blocking, int salt)
{
    int members, mine[COUNT], sum[COUNT];
    MPI_Request request;
    MPI_Comm_size(comm, &members);
    for (int i = 0; i < COUNT; i++)
        mine[i] = salt + i;
    if (blocking) {
        MPI_Allreduce(mine, sum, COUNT, MPI_INT, MPI_SUM, comm);
    } else {
        MPI_Iallreduce(mine, sum, COUNT, MPI_INT, MPI_SUM, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < COUNT; i++)
        expect(sum[i], members * (salt + i));
}

static void duplicates(MPI_Comm comm, int salt)
{
    MPI_Comm copies[3];
    MPI_Request requests[2];
    MPI_Comm_idup(comm, &copies[0], &requests[0]);
    MPI_Comm_idup(comm, &copies[1], &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    copies[2] = duplicate(copies[1]);
    for (int i = 0; i < LENGTH(copies); i++) {
        expect_sum(copies[i], i % 2, salt);
        MPI_Comm_free(&copies[i]);
    }
}

static void two_groups(MPI_Comm comm, int salt)
{
    MPI_Comm half, between, merged;
    MPI_Comm_split(comm, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, salt, &between);
    MPI_Intercomm_merge(between, rank % 2, &merged);
    expect_sum(half, false, salt);
    expect_sum(merged, true, salt);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&between);
    MPI_Comm_free(&half);
}

static void overlapping_collectives(MPI_Comm comm, int salt)
{
    enum { BYTES = 70001 };
    MPI_Request requests[2];
    void *data = blank(BYTES);
    int root = salt % size;
    if (rank == root)
        memcpy(data, payload(root, salt), BYTES);
    MPI_Ibcast(data, BYTES, MPI_BYTE, root, comm, &requests[0]);
    MPI_Ibarrier(comm, &requests[1]);
    expect_sum(comm, true, salt);
    for (int done = false; !done;)
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    expect_received(data, payload(root, salt), BYTES);
    free(data);
}

static void locked_counter(MPI_Comm comm, int salt)
{
    enum { TURNS = 5 };
    int *counter, seen;
    MPI_Win window;
    MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, comm, &counter, &window);
    *counter = salt;
    MPI_Barrier(comm);
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        seen++;
        MPI_Put(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(comm);
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Win_unlock_all(window);
    expect(seen, salt + TURNS * size);
    MPI_Win_free(&window);
}

static void fenced_sum(MPI_Comm comm, int salt)
{
    int cell = 0;
    MPI_Win window;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(&salt, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    expect(cell, salt * size);
    MPI_Win_free(&window);
}

int main(void)
{
    void (*const steps[])(MPI_Comm, int) = {duplicates, two_groups, overlapping_collectives,
                                            locked_counter, fenced_sum};
    MPI_Comm comms[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int t = 0; t < THREADS; t++)
        comms[t] = duplicate(MPI_COMM_WORLD);
#pragma omp parallel num_threads(THREADS)
    {
        int t = omp_get_thread_num();
        expect(omp_get_num_threads(), THREADS);
        for (int step = 0; step < ROUNDS * LENGTH(steps); step++)
            steps[(step + t) % LENGTH(steps)](comms[t], 100 * step + t);
        MPI_Comm_free(&comms[t]);
    }
    return MPI_Finalize();
}
