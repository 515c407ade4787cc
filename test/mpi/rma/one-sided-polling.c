/* A rank that loops on calls which complete at once still grants a lock. Its window is aligned
 * whatever the others ask for, and a target that is not locked is refused.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../../support/check.h"

static int peek(MPI_Win window, const volatile int *cell, bool by_request)
{
    int value;
    MPI_Request request;
    if (!by_request) {
        MPI_Win_sync(window);
        return *cell;
    }
    MPI_Rget(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return value;
}

int main(void)
{
    int *cell, value;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    MPI_Win_allocate(rank ? sizeof *cell : 5, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
    expect((uintptr_t)cell % 256, 0);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    *cell = 0;
    for (int round = 1; round <= 2; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        if (rank == 0)
            MPI_Put(&round, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        while (rank == 1 && peek(window, cell, round == 1) != round)
            continue;
        expect(class_of(MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window)), MPI_ERR_RMA_SYNC);
        MPI_Win_unlock(1, window);
    }
    MPI_Win_free(&window);
    return MPI_Finalize();
}
