/* MPI goes on in a thread that outlives the first of its process, though the kernel then takes the
 * process's id for that of a dead one.
 *
 * ranks: 2
 * configurations: shm shm-direct ofi-net ofi-tcp ucx ucx-rendezvous
 */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/check.h"
#include <pthread.h>

enum { BYTES = 200 * KIB, ROUNDS = 100 };

static pthread_t first;
static MPI_Win window;
static unsigned char *exposed;

static void communicate(int round)
{
    unsigned char *got = blank(BYTES), *allocated;
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &allocated);
    memcpy(allocated, payload(rank, round), BYTES);
    MPI_Sendrecv(round % 2 ? allocated : payload(rank, round), BYTES, MPI_BYTE, !rank, 0, got,
                 BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_received(got, payload(!rank, round), BYTES);
    memcpy(got, payload(rank, round), BYTES);
    MPI_Bcast(got, BYTES, MPI_BYTE, round % 2, MPI_COMM_WORLD);
    expect_received(got, payload(round % 2, round), BYTES);
    MPI_Win_fence(0, window);
    MPI_Put(allocated, BYTES, MPI_BYTE, !rank, 0, BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect_received(exposed, payload(!rank, round), BYTES);
    MPI_Free_mem(allocated);
    free(got);
}

static void *go_on(void *unused)
{
    (void)unused;
    pthread_join(first, NULL);
    for (int round = 1; round < ROUNDS; round++)
        communicate(round);
    MPI_Win_free(&window);
    exit(MPI_Finalize());
}

int main(void)
{
    pthread_t second;
    start(MPI_THREAD_SERIALIZED);
    exposed = blank(BYTES);
    MPI_Win_create(exposed, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    communicate(0);
    first = pthread_self();
    expect(pthread_create(&second, NULL, go_on, NULL), 0);
    pthread_exit(NULL);
}
