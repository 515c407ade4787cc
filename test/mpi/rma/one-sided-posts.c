/* A post that arrives early, for a later MPI_Win_start, neither opens nor blocks an earlier one.
 * ranks: 3
 * configurations: shm ofi
 */
#include "../../support/check.h"

static MPI_Group group_of(int member)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

int main(void)
{
    int *cell;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
    MPI_Group origin = group_of(0);
    if (rank == 2)
        MPI_Win_post(origin, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        /* A put that did not wait for the post would be lost here. */
        for (double until = MPI_Wtime() + 0.1; MPI_Wtime() < until;)
            *cell = -1;
        MPI_Win_post(origin, 0, window);
    }
    for (int target = 1; rank == 0 && target <= 2; target++) {
        MPI_Group group = group_of(target);
        MPI_Win_start(group, 0, window);
        MPI_Put(&target, 1, MPI_INT, target, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
        MPI_Group_free(&group);
    }
    if (rank) {
        MPI_Win_wait(window);
        expect(*cell, rank);
    }
    MPI_Group_free(&origin);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
