/* With no background thread, a rank that is the last into every collective still answers a
 * synchronous send on another communicator.
 * ranks: 2
 * env: MPIR_CVAR_BCAST_INTRA_ALGORITHM=binomial
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX and Linux */
#include "../../support/check.h"
#include <glob.h>
#include <unistd.h>

/* Rank 0 repeats a call that never waits, until its receive has moved. Rank 1 then catches up. */
static void receive_moves_during(void (*call)(void), MPI_Comm comm)
{
    static volatile int value;
    MPI_Request request = MPI_REQUEST_NULL;
    value = rank;
    if (rank == 0)
        MPI_Irecv((int *)&value, 1, MPI_INT, 1, 1, comm, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank) {
        usleep(10000);
        MPI_Ssend(&rank, 1, MPI_INT, 0, 1, comm);
    }
    int calls = 0;
    for (; !value; calls++) {
        usleep(1000);
        call();
    }
    if (rank == 0)
        MPI_Send(&calls, 1, MPI_INT, 1, 1, comm);
    else
        MPI_Recv(&calls, 1, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
    while (rank && calls--)
        call();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast(void)
{
    int word = rank;
    MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
    expect(word, 0);
}

static void probe_with_success(void)
{
    int found;
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    expect(found, true);
}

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

    receive_moves_during(broadcast, other);
    MPI_Isend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    receive_moves_during(probe_with_success, other);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&other);
    return MPI_Finalize();
}
