/* Two handles that write different bytes of a file lose none, also while one of them is being
 * closed. And an open file stands in the way of no lock of the program's.
 *
 * ranks: 3
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/check.h"
#include <fcntl.h>
#include <unistd.h>

enum { IDLE, PLAIN, SIEVING };
enum { COUNT = 20000 };

static const char name[] = "opened-twice.dat";
static int data[2 * COUNT];

static MPI_File open_file(MPI_Comm comm)
{
    MPI_File file;
    expect(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file), 0);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static void write_odd_words(MPI_File file)
{
    for (MPI_Offset i = 0; i < COUNT; i++)
        MPI_File_write_at(file, (2 * i + 1) * sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, SIEVING, 0, MPI_COMM_WORLD);
}

static void keep_writing_even_words(MPI_File file)
{
    MPI_Datatype even;
    MPI_Request end;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    MPI_File_set_view(file, 0, MPI_INT, even, "native", MPI_INFO_NULL);
    for (int i = 0; i < COUNT; i++)
        data[i] = rank;
    MPI_Irecv(NULL, 0, MPI_INT, PLAIN, 0, MPI_COMM_WORLD, &end);
    for (int ended = false; !ended; MPI_Test(&end, &ended, MPI_STATUS_IGNORE))
        MPI_File_write_at(file, 0, data, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Type_free(&even);
}

static void check_under_lock(void)
{
    int descriptor = open(name, O_RDWR);
    expect(lockf(descriptor, F_TLOCK, 0), 0);
    MPI_File file = open_file(MPI_COMM_SELF);
    expect(lockf(descriptor, F_TLOCK, 0), 0);
    MPI_File_read(file, data, 2 * COUNT, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * COUNT; i++)
        expect(data[i], i % 2 ? PLAIN : SIEVING);
    MPI_File_close(&file);
    close(descriptor);
    unlink(name);
}

int main(void)
{
    MPI_Comm openers;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_split(MPI_COMM_WORLD, rank == SIEVING, rank, &openers);
    MPI_File file = open_file(openers);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == PLAIN)
        write_odd_words(file);
    else if (rank == SIEVING)
        keep_writing_even_words(file);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == IDLE)
        check_under_lock();
    MPI_Comm_free(&openers);
    return MPI_Finalize();
}
