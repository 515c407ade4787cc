/* 30,000 duplicates of MPI_COMM_WORLD can be alive at once, and their messages stay apart.
 * ranks: 2
 * configurations: shm ofi
 */
#include "load.h"

enum { COMMS = 30000, REDUCING_STEP = 50 };
static MPI_Comm comms[COMMS];
static MPI_Request requests[COMMS];
static int values[COMMS];

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    for (int c = 0; c < COMMS; c++)
        comms[c] = duplicate(MPI_COMM_WORLD);
    for (int c = 0; rank == 0 && c < COMMS; c++) {
        values[c] = c;
        MPI_Isend(&values[c], 1, MPI_INT, 1, 0, comms[c], &requests[c]);
    }
    for (int c = COMMS - 1; rank == 1 && c >= 0; c--)
        MPI_Irecv(&values[c], 1, MPI_INT, 0, 0, comms[c], &requests[c]);
    MPI_Waitall(COMMS, requests, MPI_STATUSES_IGNORE);
    for (int c = 0; c < COMMS; c++) {
        expect(values[c], c);
        if (c % REDUCING_STEP == 0) {
            MPI_Allreduce(MPI_IN_PLACE, &values[c], 1, MPI_INT, MPI_SUM, comms[c]);
            expect(values[c], size * c);
        }
    }
    for (int c = 0; c < COMMS; c++)
        MPI_Comm_free(&comms[c]);
    return MPI_Finalize();
}
