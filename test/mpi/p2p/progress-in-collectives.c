/* With no background thread, a rank that is the last into every collective still answers a
 * synchronous send on another communicator.
 * ranks: 2
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX and Linux */
#include "../../support/check.h"
#include <glob.h>
#include <unistd.h>

int main(void)
{
    setenv("I_MPI_ASYNC_PROGRESS", "0", 1);
    start(MPI_THREAD_MULTIPLE);
    glob_t threads;
    expect(glob("/proc/self/task/*", 0, NULL, &threads), 0);
    expect(threads.gl_pathc, 1);
    globfree(&threads);

    MPI_Comm other = duplicate(MPI_COMM_WORLD);
    for (int i = 0; i < 20; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Request request;
    int value = rank, answered = 0;
    if (rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, other, &request);
    } else {
        usleep(10000);
        MPI_Issend(&value, 1, MPI_INT, 0, 0, other, &request);
    }
    while (!answered) {
        if (rank == 0)
            usleep(30000);
        else
            MPI_Test(&request, &answered, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &answered, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(value, 1);
    MPI_Comm_free(&other);
    return MPI_Finalize();
}
