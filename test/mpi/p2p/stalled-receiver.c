/* Long eager sends that queue behind a rank that is outside MPI cost their sender few frames, and
 * do not keep it from other ranks.
 * ranks: 3
 * configurations: ofi-net ofi-tcp ucx
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for signals */
#include "../../support/check.h"
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MESSAGES = 400, BYTES = 100000, BOUND_KIB = 3 << 10 };

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static volatile sig_atomic_t awake;

static void wake(int number)
{
    awake = number;
}

int main(void)
{
    static unsigned char in[BYTES];
    static MPI_Request requests[MESSAGES];
    start(MPI_THREAD_SINGLE);
    int sleeper = getpid();
    MPI_Bcast(&sleeper, 1, MPI_INT, 1, MPI_COMM_WORLD);
    signal(SIGUSR1, wake);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        long before = peak_kib();
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(payload(0, i), BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Ssend(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
        kill(sleeper, SIGUSR1);
        for (int i = 0; i < MESSAGES; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        /* rxm adds buffers of its own. */
        if (!getenv("FI_PROVIDER") || strcmp(getenv("FI_PROVIDER"), "tcp") != 0)
            expect((peak_kib() - before) / BOUND_KIB, 0);
    } else if (rank == 2) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        while (!awake)
            usleep(1000);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Recv(in, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            expect(memcmp(in, payload(0, i), BYTES), 0);
        }
    }
    return MPI_Finalize();
}
