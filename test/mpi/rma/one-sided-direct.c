/* On a node, put, get and atomics need no MPI call from the target. It waits here by watching its
 * own memory.
 * ranks: 2
 * configurations: shm split
 */
#include "../../support/check.h"
#include <stdatomic.h>
#include <threads.h>

enum { COUNT = 20000, FLAG = COUNT };

static void visit(MPI_Win window, bool atomics)
{
    int *data = blank(COUNT * sizeof(int)), one = 1, old;
    MPI_Put(payload(0, 1), COUNT, MPI_INT, 1, 0, COUNT, MPI_INT, window);
    MPI_Win_flush(1, window);
    MPI_Get(data, COUNT, MPI_INT, 1, 0, COUNT, MPI_INT, window);
    MPI_Win_flush(1, window);
    expect_received(data, payload(0, 1), COUNT * sizeof(int));
    if (atomics) {
        MPI_Fetch_and_op(&one, &old, MPI_INT, 1, FLAG, MPI_SUM, window);
        MPI_Win_flush(1, window);
        expect(old, 0);
    } else {
        MPI_Put(&one, 1, MPI_INT, 1, FLAG, 1, MPI_INT, window);
        MPI_Win_flush(1, window);
    }
    free(data);
}

static void try_window(MPI_Win window, int *memory, bool atomics)
{
    memory[FLAG] = 0;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        visit(window, atomics);
    while (rank == 1 && !atomic_load((atomic_int *)&memory[FLAG]))
        thrd_yield();
    expect(rank == 0 || memcmp(memory, payload(0, 1), COUNT * sizeof(int)) == 0, true);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(void)
{
    static int own[COUNT + 1];
    int *memory;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    MPI_Win_allocate(sizeof own, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    try_window(window, memory, true);
    MPI_Win_create(own, sizeof own, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    try_window(window, own, false);
    MPI_Alloc_mem(sizeof own, MPI_INFO_NULL, &memory);
    MPI_Win_create(memory, sizeof own, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    try_window(window, memory, false);
    MPI_Free_mem(memory);
    return MPI_Finalize();
}
