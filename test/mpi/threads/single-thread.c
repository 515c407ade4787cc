/* Without MPI_THREAD_MULTIPLE the library takes no locks, and so other paths: they deliver too.
 * ranks: 3
 * configurations: shm shm-auto ofi mixed split
 */
#include "../../support/ring.h"

static void every_size(struct ring ring)
{
    enum { MESSAGES = LENGTH(typical_sizes) };
    MPI_Request requests[MESSAGES];
    for (int m = 0; m < MESSAGES; m++)
        requests[m] = start_send(ring, typical_sizes[m], m);
    for (int m = MESSAGES - 1; m >= 0; m--)
        receive(ring, typical_sizes[m], m);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

int main(void)
{
    MPI_Request request;
    int sum;
    start(MPI_THREAD_SINGLE);
    on_each_ring(every_size);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(sum, size * (size - 1) / 2);
    return MPI_Finalize();
}
