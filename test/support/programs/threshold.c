/* Succeeds if the eager threshold is exactly the argument: with no receive posted, a send of that
 * many bytes completes, and a send of one more neither completes nor resists being cancelled. */
#include "../ring.h"

enum { AT = 1, ABOVE = 2, CANCELLED = 3, BARRIERS = 20 };

static void send_both(struct ring ring, int threshold)
{
    MPI_Status status;
    MPI_Request above = start_send(ring, threshold + 1, ABOVE);
    MPI_Request doomed = start_send(ring, threshold + 1, CANCELLED);
    MPI_Request at = start_send(ring, threshold, AT);
    MPI_Wait(&at, MPI_STATUS_IGNORE); /* hangs if the threshold is lower */
    for (int b = 0; b < BARRIERS; b++) {
        int done;
        MPI_Barrier(ring.comm);
        MPI_Test(&above, &done, MPI_STATUS_IGNORE);
        expect(done, false);
    }
    MPI_Cancel(&doomed);
    MPI_Wait(&doomed, &status);
    expect(was_cancelled(&status), true);
    MPI_Barrier(ring.comm);
    MPI_Wait(&above, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    expect(argc, 2);
    int threshold = strtol(argv[1], NULL, 10);
    start(MPI_THREAD_MULTIPLE);
    struct ring ring = ring_of(duplicate(MPI_COMM_WORLD));
    if (rank == 0) {
        send_both(ring, threshold);
    } else {
        for (int b = 0; b <= BARRIERS; b++)
            MPI_Barrier(ring.comm);
        receive(ring, threshold, AT);
        receive(ring, threshold + 1, ABOVE);
    }
    MPI_Comm_free(&ring.comm);
    return MPI_Finalize();
}
