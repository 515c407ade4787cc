/* Short messages arrive, in order, although their sender makes no further MPI call: a lone one and
 * a burst. It waits for a file instead.
 * ranks: 2
 * configurations: shm ofi ofi-tcp
 */
#include "../../support/ring.h"
#include <threads.h>

enum { BURST = 700, BYTES = 40 };

static void await_file(const char *name)
{
    while (remove(name))
        thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void send_and_leave(MPI_Comm comm, int count)
{
    static MPI_Request requests[BURST];
    const char *name = "sender-leaves.received";
    for (int i = 0; i < count; i++) {
        if (rank == 0)
            requests[i] = start_send(ring_of(comm), BYTES + i % 9, i);
        else
            receive(ring_of(comm), BYTES + i % 9, i);
    }
    if (rank == 0) {
        await_file(name);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else {
        FILE *file = fopen(name, "w");
        expect(file && !fclose(file), true);
    }
    MPI_Barrier(comm);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    exchange(ring_of(comm), BYTES, 0);
    for (int round = 0; round < 3; round++) {
        send_and_leave(comm, 1);
        send_and_leave(comm, 5);
        send_and_leave(comm, BURST);
        /* Long enough for the thread that sends held messages to go to sleep. */
        thrd_sleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    }
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
