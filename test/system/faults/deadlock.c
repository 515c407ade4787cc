/* deadlock CASE: all ranks hang, and none is outside MPI.
 *   calls    each rank in another call
 *   threads  four threads of each rank wait for the next rank, two of them on one communicator
 *   polls    ranks 0 and 1 only test */
#include "../../support/check.h"
#include <omp.h>

static int value, values[16];
static MPI_Request requests[10];

static MPI_Group group_of(int member)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    return group;
}

static void receive_many(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 0, 20 + i, MPI_COMM_WORLD, &requests[i]);
}

static MPI_Comm named_copy(const char *name)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm_set_name(comm, name);
    return comm;
}

static void in_calls(void)
{
    MPI_Comm tuned = named_copy("tuned"), fresh = named_copy("fresh");
    MPI_Message message;
    MPI_Win window;
    int indices[LENGTH(requests)];
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_name(window, "table");
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Win_flush(1, window);
    }
    /* After so many, MEP's own collectives have taken over. */
    for (int i = 0; i < 10; i++)
        MPI_Barrier(tuned);
    switch (rank) {
    case 0:
        MPI_Sendrecv(&value, 1, MPI_INT, 1, 1, values, 1, MPI_INT, 2, 3, fresh, MPI_STATUS_IGNORE);
        break;
    case 1:
        MPI_Mprobe(2, 4, fresh, &message, MPI_STATUS_IGNORE);
        break;
    case 2:
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Win_flush(1, window);
        break;
    case 3:
        MPI_Win_lock_all(0, window);
        MPI_Get(values, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_flush_all(window);
        break;
    case 4:
        MPI_Win_start(group_of(0), 0, window);
        break;
    case 5:
        MPI_Win_post(group_of(1), 0, window);
        MPI_Win_wait(window);
        break;
    case 6:
        receive_many(3);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        break;
    case 7:
        receive_many(LENGTH(requests));
        MPI_Waitsome(LENGTH(requests), requests, &value, indices, MPI_STATUSES_IGNORE);
        break;
    case 8:
        MPI_Bcast(&value, 1, MPI_INT, 0, tuned);
        break;
    case 9:
        duplicate(fresh);
        break;
    case 10:
        MPI_Precv_init(values, 2, 1, MPI_INT, 0, 6, fresh, MPI_INFO_NULL, requests);
        MPI_Start(requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        break;
    default:
        MPI_Ssend(&value, 1, MPI_INT, 0, 7, fresh);
        break;
    }
    abort();
}

static void in_threads(void)
{
    MPI_Comm shared = named_copy("comm0"), comms[] = {shared, shared, shared, shared};
    comms[2] = named_copy("comm2");
    comms[3] = named_copy("comm3");
#pragma omp parallel num_threads(4)
    {
        int thread = omp_get_thread_num();
        MPI_Recv(&values[thread], 1, MPI_INT, (rank + 1) % size, thread, comms[thread],
                 MPI_STATUS_IGNORE);
    }
}

static void in_polls(void)
{
    receive_many(rank == 1 ? 2 : 0);
    while (!value && rank == 0)
        MPI_Iprobe(1, 5, MPI_COMM_WORLD, &value, MPI_STATUS_IGNORE);
    while (!value && rank == 1)
        MPI_Testall(2, requests, &value, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_MULTIPLE);
    expect(argc, 2);
    if (!strcmp(argv[1], "calls"))
        in_calls();
    else if (!strcmp(argv[1], "threads"))
        in_threads();
    else
        in_polls();
    return MPI_Finalize();
}
