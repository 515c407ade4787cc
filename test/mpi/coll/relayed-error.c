/* A broadcast of the wrong length fails on every rank but the root, also behind one that relays it.
 * ranks: 4
 * configurations: shm ofi
 */
#include "../../support/check.h"

int main(void)
{
    start(MPI_THREAD_SINGLE);
    for (int sent = 1; sent <= 3; sent += 2) {
        int data[3] = {0};
        MPI_Comm comm = duplicate(MPI_COMM_WORLD);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        expect(MPI_Bcast(data, rank ? 2 : sent, MPI_INT, 0, comm) != MPI_SUCCESS, rank != 0);
        expect(MPI_Bcast(data, 3, MPI_INT, 0, comm), MPI_SUCCESS);
        MPI_Comm_free(&comm);
    }
    return MPI_Finalize();
}
