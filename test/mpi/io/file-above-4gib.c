/* One call moves more than 4 GiB through a view with gaps, alone and by way of an aggregator. To
 * spare memory and disk, the buffer's blocks all lie in one place, and the file is sparse or
 * /dev/null.
 * ranks: 2
 * configurations: shm
 */
#include "file-forms.h"

enum { BLOCK = MIB, BLOCKS = 4099, PERIOD = BLOCK + 64 };

static void move(MPI_File file, enum form form, bool writing, void *block)
{
    MPI_Status status;
    struct call call = {
        form, writing, true, 0, block, rank ? BLOCKS : 1, new_comb(BLOCK, MPI_BYTE, 0)};
    set_comb_view(file, 0, BLOCK, PERIOD);
    expect(make_call(file, call, &status), MPI_SUCCESS);
    expect(elements_of(&status, MPI_BYTE), call.count * BLOCK);
    MPI_Type_free(&call.type);
}

int main(void)
{
    MPI_File file;
    start(MPI_THREAD_SINGLE);
    MPI_File_open(MPI_COMM_WORLD, "file-above-4gib.data", SCRATCH_MODE, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, rank * (BLOCKS - 1LL) * PERIOD, payload(rank, 0), BLOCK, MPI_BYTE,
                      MPI_STATUS_IGNORE);
    for (int collective = 0; collective < 2; collective++) {
        void *block = blank(BLOCK);
        move(file, collective ? AT_ALL : I_AT, false, block);
        expect_received(block, payload(rank, 0), BLOCK);
        free(block);
    }
    MPI_File_close(&file);

    MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    move(file, I_ALL, true, noise);
    MPI_File_close(&file);
    return MPI_Finalize();
}
