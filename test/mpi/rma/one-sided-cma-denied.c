/* CMA is denied while a batch of operations waits. Each is still done once, and in its order.
 * ranks: 2
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for the filter */
#include "../../support/deny.h"
#include "../../support/signal-files.h"

enum { COUNT = 2000 };

int main(void)
{
    static int exposed[1 + COUNT], numbers[COUNT], before[COUNT], one = 1;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == 0) {
        await_file("outside");
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        for (int i = 0; i < COUNT; i++) {
            if (i == COUNT / 2)
                expect(deny_cross_memory(), 0);
            numbers[i] = i;
            MPI_Fetch_and_op(&one, &before[i], MPI_INT, 1, 0, MPI_SUM, window);
            MPI_Put(&numbers[i], 1, MPI_INT, 1, 1 + i, 1, MPI_INT, window);
        }
        MPI_Win_unlock(1, window);
        expect(memcmp(before, numbers, sizeof numbers), 0);
        make_file("unlocked");
    } else {
        make_file("outside");
        await_file("unlocked");
    }
    MPI_Win_free(&window);
    for (int i = 0; rank && i <= COUNT; i++)
        expect(exposed[i], i ? i - 1 : COUNT);
    return MPI_Finalize();
}
