/* What the ranks write through interleaved views is what each reads back from the plain file.
 * ranks: 3
 * configurations: shm shm-auto ofi mixed split
 */
#include "../../support/check.h"

enum { RANKS = 3, BLOCK = 7, BLOCKS = 3000, COUNT = BLOCK * BLOCKS };

static int mine[COUNT], all[RANKS * COUNT];

static void write_interleaved(MPI_File file)
{
    MPI_Datatype view;
    MPI_Status status;
    MPI_Type_vector(BLOCKS, BLOCK, RANKS * BLOCK, MPI_INT, &view);
    MPI_Type_commit(&view);
    for (int i = 0; i < COUNT; i++)
        mine[i] = (i / BLOCK * RANKS + rank) * BLOCK + i % BLOCK;
    MPI_File_set_view(file, sizeof(int) * BLOCK * rank, MPI_INT, view, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, mine, COUNT, MPI_INT, &status);
    int written;
    MPI_Get_count(&status, MPI_INT, &written);
    expect(written, COUNT);
    MPI_Type_free(&view);
}

static void read_whole(MPI_File file, bool collective)
{
    MPI_Request request;
    memset(all, BLANK, sizeof all);
    (collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file, 0, all, LENGTH(all), MPI_INT,
                                                             &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(all); i++)
        expect(all[i], i);
}

int main(void)
{
    MPI_File file;
    MPI_Offset bytes;
    start(MPI_THREAD_MULTIPLE);
    expect(size, RANKS);
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(comm, "file-io.data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 0);
    write_interleaved(file);
    MPI_File_close(&file);
    MPI_Barrier(comm);

    MPI_File_open(comm, "file-io.data", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    MPI_File_get_size(file, &bytes);
    expect(bytes, sizeof all);
    read_whole(file, false);
    read_whole(file, true);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
