/* Locks keep their order, hold once flushed, and block only the thread that waits for them.
 * ranks: 4
 * configurations: shm ofi mixed
 */
#include "../../support/check.h"
#include <threads.h>

enum { ROUNDS = 300, LOCKS = 3 };

/* Ranks that take several exclusive locks in one order never deadlock, even across windows. */
static void several_locks(void)
{
    static const int targets[LOCKS] = {0, 3, 1};
    int counts[2] = {0}, values[LOCKS];
    MPI_Win windows[2];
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
}

static int add_one_at_last_rank(void *window)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, size - 1, 0, *(MPI_Win *)window);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, size - 1, 0, 1, MPI_INT, MPI_SUM, *(MPI_Win *)window);
    return MPI_Win_unlock(size - 1, *(MPI_Win *)window);
}

/* Rank 1 keeps the last rank locked until rank 0 has used another, beside a thread that waits. */
static void one_thread_waits(void)
{
    int count = 0, seen = -1;
    MPI_Win window;
    thrd_t thread;
    MPI_Win_create(&count, sizeof count, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == 1) {
        MPI_Win_lock_all(0, window);
        MPI_Win_flush(size - 1, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        expect(thrd_create(&thread, add_one_at_last_rank, &window), thrd_success);
        thrd_sleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window);
        MPI_Get(&seen, 1, MPI_INT, 2, 0, 1, MPI_INT, window);
        MPI_Win_unlock(2, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Get(&seen, 1, MPI_INT, size - 1, 0, 1, MPI_INT, window);
        MPI_Win_unlock_all(window);
    }
    if (rank == 0)
        thrd_join(thread, NULL);
    MPI_Win_free(&window);
    expect(seen, rank < 2 ? 0 : -1);
    expect(count, rank == size - 1);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    several_locks();
    one_thread_waits();
    return MPI_Finalize();
}
