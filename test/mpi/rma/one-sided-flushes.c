/* While a target makes no progress at all, its operations start, their buffers come free, and the
 * flushes of another target return.
 * ranks: 3
 * configurations: shm-pipeline ofi ofi-rma
 * env: MEP_PROGRESS=off
 */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for usleep
#include "../../support/signal-files.h"

enum { ANSWERING = 1, SILENT = 2, COUNT = 100 };

int main(void)
{
    int exposed[COUNT] = {0}, value;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == SILENT) {
        make_file("silent");
        await_file("flushed");
    } else if (rank == 0) {
        await_file("silent");
        MPI_Win_lock_all(0, window);
        for (int i = 0; i < COUNT; i++) {
            value = i + 1;
            MPI_Put(&value, 1, MPI_INT, SILENT, i, 1, MPI_INT, window);
            MPI_Accumulate(&value, 1, MPI_INT, ANSWERING, i, 1, MPI_INT, MPI_SUM, window);
            MPI_Win_flush_local_all(window);
            value = 0;
            MPI_Win_flush(ANSWERING, window);
        }
        make_file("flushed");
        MPI_Win_unlock_all(window);
    }
    MPI_Win_free(&window);
    for (int i = 0; rank && i < COUNT; i++)
        expect(exposed[i], i + 1);
    return MPI_Finalize();
}
