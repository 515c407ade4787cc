/* A count above 2 GiB is delivered whole, and probes and statuses report it.
 * ranks: 2
 * configurations: shm-direct shm-pipeline ofi
 * not on: strict; pieces of 10,000 bytes take too long, so use strict-psm2
 */
#include "../../support/check.h"

enum { TAG = 1 };

int main(void)
{
    const MPI_Count words = ((MPI_Count)1 << 28) + 1001, bytes = words * 8;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    uint64_t *data = malloc(bytes + GUARD_BYTES);
    expect(data != NULL, true);
    memset(data + words, rank == 0 ? 0 : BLANK, GUARD_BYTES);
    if (rank == 0) {
        for (MPI_Count i = 0; i < words; i++)
            data[i] = ~i;
        MPI_Send_c(data, bytes, MPI_BYTE, 1, TAG, comm);
    } else {
        MPI_Status status;
        MPI_Probe(0, TAG, comm, &status);
        expect_status(&status, 0, TAG, bytes);
        MPI_Recv_c(data, bytes, MPI_BYTE, 0, TAG, comm, &status);
        expect_status(&status, 0, TAG, bytes);
        for (MPI_Count i = 0; i < words; i++)
            expect(data[i], ~i);
        expect(is_blank(data + words, GUARD_BYTES), true);
    }
    free(data);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
