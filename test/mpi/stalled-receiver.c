/* Long eager sends that queue behind a rank that is outside MPI cost their sender few frames.
 * ranks: 2
 * configurations: ofi-net
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for usleep */
#include "check.h"
#include <sys/resource.h>
#include <unistd.h>

enum { MESSAGES = 400, BYTES = 100000, BOUND_KIB = 3 << 10, AWAY_US = 500000 };

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(void)
{
    static unsigned char in[BYTES];
    static MPI_Request requests[MESSAGES];
    start(MPI_THREAD_SINGLE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        long before = peak_kib();
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(payload(0, i), BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        for (int i = 0; i < MESSAGES; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        expect((peak_kib() - before) / BOUND_KIB, 0);
    } else {
        usleep(AWAY_US);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Recv(in, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            expect(memcmp(in, payload(0, i), BYTES), 0);
        }
    }
    return MPI_Finalize();
}
