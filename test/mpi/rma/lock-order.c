/* Ranks that take several exclusive locks in one order get them in that order, in one window and
 * across two, and so never deadlock.
 * ranks: 4
 * configurations: shm ofi mixed
 */
#include "../../support/check.h"

enum { ROUNDS = 300, LOCKS = 3 };

int main(void)
{
    static const int targets[LOCKS] = {0, 3, 1};
    int counts[2] = {0}, values[LOCKS];
    MPI_Win windows[2];
    start(MPI_THREAD_SINGLE);
    for (int i = 0; i < 2; i++)
        MPI_Win_create(&counts[i], sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[i]);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = round % 2; i < LOCKS; i++)
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, targets[i], 0, windows[i / 2]);
        for (int i = LOCKS - 1; i >= round % 2; i--) {
            MPI_Get(&values[i], 1, MPI_INT, targets[i], 0, 1, MPI_INT, windows[i / 2]);
            MPI_Win_flush(targets[i], windows[i / 2]);
            values[i]++;
            MPI_Put(&values[i], 1, MPI_INT, targets[i], 0, 1, MPI_INT, windows[i / 2]);
        }
        for (int i = round % 2; i < LOCKS; i++)
            MPI_Win_unlock(targets[i], windows[i / 2]);
    }
    for (int i = 0; i < 2; i++)
        MPI_Win_free(&windows[i]);
    expect(counts[0], rank == 0 ? size * ROUNDS / 2 : rank == 3 ? size * ROUNDS : 0);
    expect(counts[1], rank == 1 ? size * ROUNDS : 0);
    return MPI_Finalize();
}
