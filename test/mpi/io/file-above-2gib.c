/* MPI-IO reads more than INT_MAX items in one call, and takes a view with blocks of as many. The
 * file is sparse.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

int main(void)
{
    const MPI_Count bytes = (2LL << 30) + 1001, tail = 2000;
    MPI_Count found;
    MPI_Status status;
    MPI_File file;
    start(MPI_THREAD_SINGLE);
    MPI_File_open(MPI_COMM_SELF, "file-above-2gib.data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    unsigned char *data = blank(bytes);
    expect(class_of(MPI_File_read_at_c(file, 0, data, -bytes, MPI_BYTE, &status)), MPI_ERR_COUNT);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_write_at_c(file, bytes - tail, payload(0, 0), tail, MPI_BYTE, &status);
    MPI_File_read_at_c(file, 0, data, bytes, MPI_BYTE, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &found);
    expect(found, bytes);
    expect(data[0] | data[bytes - tail - 1], 0);
    expect_received(data + bytes - tail, payload(0, 0), tail);
    free(data);

    char across[2] = {0};
    MPI_Datatype halves;
    MPI_File_write_at(file, bytes, "-+", 2, MPI_BYTE, &status);
    MPI_Type_vector_c(2, bytes, bytes + 1, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    MPI_File_set_view(file, 0, MPI_BYTE, halves, "native", MPI_INFO_NULL);
    MPI_File_read_at(file, bytes - 1, across, 2, MPI_BYTE, &status);
    expect(across[0], ((const char *)payload(0, 0))[tail - 1]);
    expect(across[1], '+');
    MPI_Type_free(&halves);
    MPI_File_close(&file);
    return MPI_Finalize();
}
