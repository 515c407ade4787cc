/* In the epochs of a fence and of MPI_Win_start, short puts and accumulates on a created window
 * make no call of CMA's.
 * ranks: 2
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for the filter */
#include "../../support/check.h"
#include "../../support/deny.h"

enum { COUNT = 1024, ROUNDS = 100 };

int main(void)
{
    static int exposed[1 + COUNT];
    MPI_Win window;
    MPI_Group all;
    start(MPI_THREAD_SINGLE);
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_get_group(window, &all);
    for (int round = 0; round < ROUNDS; round++) {
        int count = 1 + round * (COUNT / ROUNDS);
        /* By now CMA has been tried. */
        if (round == 1)
            expect(filter_cross_memory(SECCOMP_RET_KILL_PROCESS), 0);
        if (round % 2) {
            MPI_Win_post(all, 0, window);
            MPI_Win_start(all, 0, window);
        } else {
            MPI_Win_fence(0, window);
        }
        MPI_Put(payload(rank, round), count, MPI_INT, !rank, 1, count, MPI_INT, window);
        MPI_Accumulate(&size, 1, MPI_INT, !rank, 0, 1, MPI_INT, MPI_SUM, window);
        if (round % 2) {
            MPI_Win_complete(window);
            MPI_Win_wait(window);
        } else {
            MPI_Win_fence(0, window);
        }
        expect(memcmp(exposed + 1, payload(!rank, round), count * sizeof(int)), 0);
        expect(exposed[0], size * (round + 1));
    }
    MPI_Group_free(&all);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
