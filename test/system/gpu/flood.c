/* Short sends from a device that have to wait leave their data there. */
#include "../../mpi/load/load.h"
#include "device.h"

enum { BYTES = 24 * KIB, COUNT = 4 * KIB, GROWTH_MIB = 48 };

int main(void)
{
    static MPI_Request requests[COUNT];
    start(MPI_THREAD_SINGLE);
    start_device();
    struct twins data = new_twins(DEVICE, BYTES);
    MPI_Bcast(data.model, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
    long before_mib = peak_mib();
    if (rank == 0) {
        for (int n = 0; n < COUNT; n++)
            MPI_Isend(data.buffer, BYTES, MPI_BYTE, 1, n, MPI_COMM_WORLD, &requests[n]);
        MPI_Send(NULL, 0, MPI_BYTE, 1, COUNT, MPI_COMM_WORLD);
        MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, COUNT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int n = 0; n < COUNT; n++) {
            static char got[BYTES];
            MPI_Status status;
            got[0] = (char)~data.model[0];
            MPI_Recv(got, BYTES, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            expect_status(&status, 0, n, BYTES);
            expect(memcmp(got, data.model, BYTES), 0);
        }
    }
    expect_below(peak_mib() - before_mib, GROWTH_MIB);
    discard_twins(&data);
    return MPI_Finalize();
}
