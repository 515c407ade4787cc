/* A put of more than INT_MAX items arrives whole. A get that is too long is refused.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"

int main(void)
{
    const MPI_Count bytes = (2LL << 30) + 4099;
    MPI_Win window;
    start(MPI_THREAD_SINGLE);
    char *data = calloc(bytes, 1);
    expect(data != NULL, true);
    MPI_Win_create(data, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    data[0] = data[bytes / 2] = data[bytes - 1] = rank ? 0 : 7;
    MPI_Win_fence(0, window);
    if (rank == 0) {
        const MPI_Count more = (4LL << 30) + 8;
        expect(class_of(MPI_Get_c(data, more, MPI_BYTE, 1, 0, more, MPI_BYTE, window)),
               MPI_ERR_RMA_RANGE);
        expect(MPI_Put_c(data, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window), MPI_SUCCESS);
    }
    MPI_Win_fence(0, window);
    expect(data[0] + data[bytes / 2] + data[bytes - 1], 21);
    MPI_Win_free(&window);
    free(data);
    return MPI_Finalize();
}
