/* The share of a CPU that rank 0 uses, with all its threads, while it waits for a message.
 *
 *   idle wait:MILLISECONDS... */
#include "common.h"

static double share_of_wait(int milliseconds)
{
    int token = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_s(), used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    if (world_rank() == 0) {
        MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check_data(token == milliseconds);
    } else {
        struct timespec rest = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
        while (nanosleep(&rest, &rest))
            continue;
        MPI_Send(&milliseconds, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    return (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used) / (now_s() - start);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    require(world_size() == 2, "this program needs two ranks");
    for (int i = 1; i < argc; i++)
        report(argv[i], share_of_wait(point_size(argv[i])), false);
    return MPI_Finalize();
}
