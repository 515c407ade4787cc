/* Long messages and held bursts cross the network while both ranks are outside MPI, also on an
 * endpoint that has never been used. Each rank watches its buffer, and then waits for a file.
 * ranks: 2
 * configurations: ofi ofi-tcp ofi-rma ucx
 */
#include "../../support/check.h"
#include <threads.h>

enum { BURST = 20 };

static void nap(long ms)
{
    thrd_sleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

static void await_data(const volatile unsigned char *buffer, const unsigned char *expected,
                       size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        while (buffer[i] != expected[i])
            nap(1);
    }
}

static void meet_outside(void)
{
    const char *names[] = {"network-overlap.0", "network-overlap.1"};
    FILE *file = fopen(names[rank], "w");
    expect(file && !fclose(file), true);
    while (remove(names[1 - rank]))
        nap(1);
}

/* A long receive keeps the background thread at work, so it comes last. */
static void cross(MPI_Comm comm, int sender, int shorts, int bytes, long delay_ms)
{
    static int round;
    unsigned char *buffers[BURST + 1];
    MPI_Request requests[BURST + 1];
    round++;
    if (rank == sender)
        nap(delay_ms);
    for (int i = 0; i <= shorts; i++) {
        int length = i < shorts ? 40 : bytes;
        buffers[i] = blank(length);
        if (rank == sender)
            MPI_Isend(payload(round, i), length, MPI_BYTE, 1 - rank, i, comm, &requests[i]);
        else
            MPI_Irecv(buffers[i], length, MPI_BYTE, MPI_ANY_SOURCE, i, comm, &requests[i]);
    }
    for (int i = 0; i <= shorts && rank != sender; i++)
        await_data(buffers[i], payload(round, i), i < shorts ? 40 : bytes);
    meet_outside();
    for (int i = 0; i <= shorts; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        if (rank != sender)
            expect_received(buffers[i], payload(round, i), i < shorts ? 40 : bytes);
        free(buffers[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm comms[] = {MPI_COMM_WORLD, duplicate(MPI_COMM_WORLD)};
    for (int c = 0; c < LENGTH(comms); c++) {
        /* By then the receiver's background thread sleeps. */
        cross(comms[c], 0, 0, PAYLOAD_MAX_BYTES, 150);
        cross(comms[c], 1, BURST, MIB, 150);
        cross(comms[c], 0, BURST, PAYLOAD_MAX_BYTES, 0);
    }
    MPI_Comm_free(&comms[1]);
    return MPI_Finalize();
}
