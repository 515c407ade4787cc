/* Collectives of several rounds end while all ranks are outside MPI, with boards and before them.
 * ranks: 3
 * configurations: shm ofi mixed
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for usleep */
#include "../../support/check.h"
#include <unistd.h>

enum { NAP_US = 500, MOST_INTS = 300000, ROUNDS = 7 };

static int out[MOST_INTS], in[MOST_INTS];

/* No rank may enter MPI, and so help the others, before all have their results. The test's time
 * limit ends this if nothing moves. */
static void await_outside(int count, int first, int step)
{
    static int meetings;
    for (int i = 0; i < count; i++) {
        while (((volatile int *)in)[i] != first + i * step)
            usleep(NAP_US);
    }
    char name[32];
    snprintf(name, sizeof name, "arrived.%d.%d", ++meetings, rank);
    FILE *file = fopen(name, "w");
    expect(file && !fclose(file), true);
    for (int other = 0; other < size; other++) {
        snprintf(name, sizeof name, "arrived.%d.%d", meetings, other);
        while (access(name, F_OK))
            usleep(NAP_US);
    }
}

static void reduce_outside(int count)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Request persistent, requests[2];
    MPI_Allreduce_init(out, in, count, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &persistent);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++)
            out[i] = round + i;
        memset(in, -1, sizeof in);
        MPI_Ibarrier(comm, &requests[0]);
        MPI_Iscan(out, in, count, MPI_INT, MPI_SUM, comm, &requests[1]);
        await_outside(count, (rank + 1) * round, rank + 1);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

        memset(in, -1, sizeof in);
        MPI_Start(&persistent);
        await_outside(count, size * round, size);
        MPI_Wait(&persistent, MPI_STATUS_IGNORE);

        memset(in, -1, sizeof in);
        MPI_Iallreduce(out, in, count, MPI_INT, MPI_MAX, comm, &requests[0]);
        await_outside(count, round, 1);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&persistent);
    MPI_Comm_free(&comm);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    reduce_outside(1);
    reduce_outside(MOST_INTS);
    return MPI_Finalize();
}
