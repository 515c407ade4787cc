/* Threads open their first files at once, convert handles, and ask for a shared pointer that
 * others move.
 * ranks: 2
 * configurations: shm split
 */
#include "../../support/check.h"
#include <omp.h>

enum { THREADS = 2, FILES = 200, WRITES = 20000 };

static MPI_File open_file(MPI_Comm comm, const char *name)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    expect(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    return file;
}

static void open_and_convert(void)
{
    MPI_Comm comms[THREADS] = {duplicate(MPI_COMM_SELF), duplicate(MPI_COMM_SELF)};
#pragma omp parallel num_threads(THREADS)
    {
        int me = omp_get_thread_num();
        MPI_File files[FILES];
        MPI_Fint handles[FILES];
#pragma omp barrier
        for (int i = 0; i < FILES; i++) {
            char name[64];
            snprintf(name, sizeof name, "threads-files.%d.%d", me, i);
            files[i] = open_file(comms[me], name);
        }
#pragma omp barrier
        for (int i = 0; i < FILES; i++)
            handles[i] = MPI_File_c2f(files[i]);
#pragma omp barrier
        for (int i = 0; i < FILES; i++) {
            expect(MPI_File_f2c(handles[i]) == files[i], true);
            MPI_File_close(&files[i]);
        }
        MPI_Comm_free(&comms[me]);
    }
}

static void ask_while_others_write(MPI_File file)
{
    static _Atomic bool done;
    MPI_Offset position;
#pragma omp parallel num_threads(THREADS - rank) private(position)
    if (omp_get_thread_num() == 0) {
        for (int i = 0; i < WRITES; i++)
            MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
        done = true;
    } else {
        while (!done)
            MPI_File_get_position_shared(file, &position);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_get_position_shared(file, &position);
    expect(position, 2 * WRITES);
}

static MPI_Offset seen_by_handler;

static void note_position(MPI_File *file, int *code, ...)
{
    (void)code;
    MPI_File_get_position_shared(*file, &seen_by_handler);
}

/* The handler runs inside the call that failed. */
static void ask_in_handler(MPI_File file)
{
    MPI_Errhandler handler;
    MPI_File_create_errhandler(note_position, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    expect(class_of(MPI_File_write(file, "x", -1, MPI_CHAR, MPI_STATUS_IGNORE)), MPI_ERR_COUNT);
    expect(seen_by_handler, 2 * WRITES);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    if (rank == 0)
        open_and_convert();
    MPI_File file = open_file(MPI_COMM_WORLD, "threads-files.shared");
    ask_while_others_write(file);
    ask_in_handler(file);
    MPI_File_close(&file);
    return MPI_Finalize();
}
