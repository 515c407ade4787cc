/* A rank that computes between its first send and the wait does not take that time for its peer's
 * silence.
 * ranks: 2
 * env: MEP_CONNECT_TIMEOUT=2
 * configurations: ofi-tcp ofi-net
 */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/check.h"
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_int late_looks = 1;

/* Unlike on a real network, a connection on loopback is there at the first look. */
struct pollfd {
    int fd;
    short events, revents;
};
enum { POLLOUT = 4 };

int poll(struct pollfd *list, unsigned long count, int ms)
{
    if (count == 1 && list->events == POLLOUT && !ms && atomic_exchange(&late_looks, 0))
        return 0;
    struct timespec limit = {ms / 1000, ms % 1000 * 1000000L};
    return (int)syscall(SYS_ppoll, list, count, ms < 0 ? NULL : &limit, NULL, 0);
}

int main(void)
{
    MPI_Request request;
    int got = -1;
    start(MPI_THREAD_SINGLE);
    /* Rank 1 accepts no connection until rank 0 has looked at it. */
    if (rank == 0) {
        MPI_Isend(&size, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        sleep(3);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        sleep(4);
        MPI_Recv(&got, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(got, size);
    }
    return MPI_Finalize();
}
