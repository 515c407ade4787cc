/* A datatype may be nested hundreds deep.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"

enum { DEPTH = 200, CELLS = DEPTH + 6 };

int main(void)
{
    static int numbers[CELLS], exposed[CELLS];
    int packed[4], expected[4] = {DEPTH, DEPTH + 2, DEPTH + 3, DEPTH + 5}, position = 0;
    MPI_Datatype type, inner;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    for (int i = 0; i < CELLS; i++)
        numbers[i] = i;
    /* Each level moves the two words up by one, and leaves the extent at three. */
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    for (int level = 0; level < DEPTH; level++) {
        inner = type;
        MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){sizeof(int)}, inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);

    MPI_Pack(numbers, 2, type, packed, sizeof packed, &position, MPI_COMM_WORLD);
    expect(memcmp(packed, expected, sizeof packed), 0);
    memset(packed, 0, sizeof packed);
    MPI_Sendrecv(numbers, 2, type, 1 - rank, 0, packed, 4, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect(memcmp(packed, expected, sizeof packed), 0);

    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(expected, 4, MPI_INT, 1 - rank, 0, 2, type, MPI_SUM, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < CELLS; i++)
        expect(exposed[i], i >= DEPTH && i != DEPTH + 1 && i != DEPTH + 4 ? i : 0);
    MPI_Win_free(&window);
    MPI_Type_free(&type);
    return MPI_Finalize();
}
