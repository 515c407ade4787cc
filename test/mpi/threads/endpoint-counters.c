/* An endpoint counts the payload sent through it, and no other endpoint does.
 * ranks: 2
 * configurations: shm shm-direct shm-pipeline shm-cells ofi ofi-rendezvous ofi-eager split
 */
#include "../../support/endpoint.h"

static long long bytes_sent(MPI_Comm comm)
{
    long long bytes = reported(comm, "mep_endpoint_bytes_sent");
    expect(bytes >= 0, true);
    return bytes;
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm busy = duplicate(MPI_COMM_WORLD), idle = duplicate(MPI_COMM_WORLD);
    expect(agreed_endpoint(busy), 1);
    expect(agreed_endpoint(idle), 2);

    struct ring ring = ring_of(busy);
    long long idle_before = bytes_sent(idle), world_before = bytes_sent(MPI_COMM_WORLD);
    for (int s = 0; s < LENGTH(typical_sizes); s++) {
        int bytes = typical_sizes[s];
        long long before = bytes_sent(busy);
        if (rank == 0)
            MPI_Send(payload(0, s), bytes, MPI_BYTE, 1, s, busy);
        else
            receive(ring, bytes, s);
        expect(bytes_sent(busy) - before, rank == 0 ? bytes : 0);
    }
    expect(bytes_sent(idle), idle_before);
    expect(bytes_sent(MPI_COMM_WORLD), world_before);

    MPI_Comm_free(&busy);
    MPI_Comm_free(&idle);
    return MPI_Finalize();
}
