/* Hangs in the way that its argument names. "slow" is a correct program with many short waits, and
 * any other goes straight to MPI_Finalize. */
#include "../check.h"
#include <omp.h>
#include <threads.h>
#include <unistd.h>

static int value;

/* Each of the ranks is stuck in another call. */
static void in_every_call(void)
{
    MPI_Comm reversed, copy = duplicate(MPI_COMM_WORLD);
    MPI_Request requests[2];
    MPI_Win window;
    int index, done = 0;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "reversed");
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    switch (rank) {
    case 0:
        MPI_Send(&value, 1, MPI_INT, 1, 8, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        break;
    case 1:
        MPI_Send(noise, PAYLOAD_MAX_BYTES, MPI_BYTE, 0, 9, reversed);
        break;
    case 2:
        MPI_Irecv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&index, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        break;
    case 3:
        MPI_Recv_init(&value, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[0]);
        MPI_Start(&requests[0]);
        MPI_Issend(&value, 1, MPI_INT, 4, 3, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        break;
    case 4:
        MPI_Probe(3, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        break;
    case 5:
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, reversed);
        break;
    case 6:
        MPI_Ibarrier(copy, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        break;
    case 7:
        MPI_Irecv(&value, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, &requests[0]);
        while (!done)
            MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
        break;
    case 8:
        MPI_Win_fence(0, window);
        break;
    case 9:
        pause();
        break;
    default:
        break;
    }
}

static void in_threads(void)
{
    MPI_Comm comms[] = {duplicate(MPI_COMM_WORLD), duplicate(MPI_COMM_WORLD)};
#pragma omp parallel num_threads(2)
    {
        int thread = omp_get_thread_num(), got;
        MPI_Recv(&got, 1, MPI_INT, 1 - rank, 10 + thread, comms[thread], MPI_STATUS_IGNORE);
    }
}

static void slowly(void)
{
    for (int i = 0; i < 15; i++) {
        if (rank == 0)
            thrd_sleep(&(struct timespec){0, 200000000}, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_MULTIPLE);
    expect(argc, 2);
    if (!strcmp(argv[1], "calls"))
        in_every_call();
    else if (!strcmp(argv[1], "threads"))
        in_threads();
    else if (!strcmp(argv[1], "slow"))
        slowly();
    return MPI_Finalize();
}
