/* Floods of 400 MB in small messages arrive whole and in order, and with the default bound neither
 * side grows by half of that.
 * ranks: 2
 * configurations: shm ofi
 */
#include "load.h"

enum { FLOOD_BYTES = 400000000, BOUND_BYTES = 64 * MIB, GROWTH_MIB = 160 };

static void blocking_sender_is_held_back(void)
{
    enum { BYTES = KIB, COUNT = FLOOD_BYTES / BYTES, WITHIN_BOUND = BOUND_BYTES / BYTES * 7 / 8 };
    if (rank == 0) {
        for (int n = 0; n < COUNT; n++)
            MPI_Send(payload(rank, n), BYTES, MPI_BYTE, 1, n, MPI_COMM_WORLD);
        return;
    }
    int arrived = false;
    MPI_Probe(0, WITHIN_BOUND, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (double until = MPI_Wtime() + 0.5; !arrived && MPI_Wtime() < until;)
        MPI_Iprobe(0, 2 * WITHIN_BOUND, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
    expect(arrived, false);
    receive_flood(COUNT, BYTES, 0, MPI_COMM_WORLD);
}

static void receiver_waits_for_what_follows_the_flood(void)
{
    enum { BYTES = 4 * KIB, COUNT = FLOOD_BYTES / BYTES };
    if (rank == 0) {
        MPI_Request *requests = start_flood(COUNT, BYTES, 1, MPI_COMM_WORLD);
        MPI_Send(NULL, 0, MPI_BYTE, 1, COUNT, MPI_COMM_WORLD);
        await_flood(COUNT, requests);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, COUNT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        receive_flood(COUNT, BYTES, 0, MPI_COMM_WORLD);
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Barrier(MPI_COMM_WORLD);
    long before_mib = peak_mib();
    blocking_sender_is_held_back();
    expect_below(peak_mib() - before_mib, GROWTH_MIB);
    MPI_Barrier(MPI_COMM_WORLD);
    receiver_waits_for_what_follows_the_flood();
    expect_below(peak_mib() - before_mib, GROWTH_MIB);
    return MPI_Finalize();
}
