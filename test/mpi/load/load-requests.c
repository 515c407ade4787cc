/* A million sends and a million receives can be outstanding, plain or persistent. They match in
 * order or in reverse, and every way of waiting finds them.
 * ranks: 2
 * configurations: shm ofi
 */
#include "load.h"

enum { COUNT = 1000000 };
static MPI_Request requests[COUNT];
static int values[COUNT], indices[COUNT];

static void wait_all(void)
{
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
}

static void test_some(int left)
{
    for (int found; left; left -= found) {
        MPI_Testsome(COUNT, requests, &found, indices, MPI_STATUSES_IGNORE);
        expect(found == MPI_UNDEFINED, false);
    }
}

/* Each call reads the whole array, so nobody would finish a million so. */
static void wait_any_then_test_some(void)
{
    enum { FEW = 4 };
    for (int i = 0, index; i < FEW; i++) {
        MPI_Waitany(COUNT, requests, &index, MPI_STATUS_IGNORE);
        expect(requests[index], MPI_REQUEST_NULL);
    }
    test_some(COUNT - FEW);
}

static void fill_values(void)
{
    for (int i = 0; i < COUNT; i++)
        values[i] = rank == 0 ? i : -1;
}

static void expect_values(void)
{
    for (int i = 0; i < COUNT; i++)
        expect(values[i], i);
}

static void receives_come_first(void)
{
    fill_values();
    for (int i = 0; rank == 1 && i < COUNT; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 0, i, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = COUNT - 1; rank == 0 && i >= 0; i--)
        MPI_Isend(&values[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]);
    wait_all();
    expect_values();
}

/* Synchronous sends stay outstanding, whatever the transport could buffer. */
static void sends_come_first(void)
{
    fill_values();
    for (int i = 0; rank == 0 && i < COUNT; i++)
        MPI_Issend(&values[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = COUNT - 1; rank == 1 && i >= 0; i--)
        MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, &requests[i]);
    wait_any_then_test_some();
    expect_values();
}

static void persistent_ones_match_in_order(void)
{
    for (int i = 0; i < COUNT; i++) {
        if (rank == 0)
            MPI_Send_init(&values[i], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Recv_init(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    fill_values();
    if (rank == 1)
        MPI_Startall(COUNT, requests);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Startall(COUNT, requests);
    wait_all();
    expect_values();
    for (int i = 0; i < COUNT; i++)
        MPI_Request_free(&requests[i]);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    receives_come_first();
    /* Over TCP, each of the others would be two million system calls. */
    if (!getenv("MEP_FABRICS")) {
        sends_come_first();
        persistent_ones_match_in_order();
    }
    return MPI_Finalize();
}
