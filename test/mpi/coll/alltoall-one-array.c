/* The blocks that MPI_Alltoallv and MPI_Alltoallw send and receive may be parts of one array, or be
 * found from MPI_BOTTOM, with one list of counts. Only blocks that coincide are refused.
 * ranks: 3
 * configurations: shm ofi
 */
#include "../../support/refused.h"

enum { RANKS = 3 };

static int cells[2 * RANKS];

static void fill(void)
{
    for (int peer = 0; peer < RANKS; peer++) {
        cells[peer] = rank * RANKS + peer;
        cells[RANKS + peer] = -1;
    }
}

static void expect_exchanged(void)
{
    for (int peer = 0; peer < RANKS; peer++)
        expect(cells[RANKS + peer], peer * RANKS + rank);
    fill();
}

int main(void)
{
    const int ones[] = {1, 1, 1}, none[RANKS] = {0}, out[] = {0, 1, 2}, in[] = {3, 4, 5};
    const MPI_Count counts[] = {1, 1, 1};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Aint addresses[2 * RANKS];
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request;
    start_counting_errors();
    for (int i = 0; i < 2 * RANKS; i++)
        MPI_Get_address(&cells[i], &addresses[i]);

    fill();
    MPI_Alltoallv(cells, ones, out, MPI_INT, cells, ones, in, MPI_INT, world);
    expect_exchanged();
    MPI_Ialltoallv(cells, ones, out, MPI_INT, cells, ones, in, MPI_INT, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_exchanged();
    MPI_Alltoallw_c(MPI_BOTTOM, counts, addresses, types, MPI_BOTTOM, counts, addresses + RANKS,
                    types, world);
    expect_exchanged();
    expect(MPI_Alltoallw(NULL, none, none, types, NULL, none, none, types, world), MPI_SUCCESS);
    refused(MPI_ERR_BUFFER,
            MPI_Alltoallv(cells, ones, out, MPI_INT, cells, ones, out, MPI_INT, world));
    return MPI_Finalize();
}
