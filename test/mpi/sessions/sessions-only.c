/* A program that never calls MPI_Init can use windows, files and spawning, and can begin a session
 * after its last one has ended.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../../support/session.h"

enum { SPAWNS = 4 };

static void use_window_and_file(MPI_Comm comm)
{
    int cell = -1, read = -1;
    MPI_Win window;
    MPI_File file;
    MPI_Comm_rank(comm, &rank);
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    expect(MPI_File_open(comm, "sessions-only.data",
                         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file),
           MPI_SUCCESS);
    MPI_File_write_at(file, rank * sizeof cell, &cell, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, rank * sizeof cell, &read, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    expect(read, rank);
}

/* The child exits while its parents go on to the next one. */
static void meet(MPI_Comm family, bool child)
{
    MPI_Comm merged;
    int one = 1, sum;
    MPI_Intercomm_merge(family, child, &merged);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, merged);
    expect(sum, 3);
    MPI_Comm_disconnect(&merged);
    MPI_Comm_disconnect(&family);
}

static void spawn_children(MPI_Comm comm, const char *program)
{
    MPI_Comm family;
    int code;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const char *none[] = {"./no such program", "/", ""};
    for (int i = 0; i < LENGTH(none); i++)
        expect(class_of(MPI_Comm_spawn(none[i], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, comm, &family,
                                       &code)),
               MPI_ERR_SPAWN);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < SPAWNS; i++) {
        MPI_Comm_spawn(program, (char *[]){"child", NULL}, 1, MPI_INFO_NULL, 0, comm, &family,
                       &code);
        meet(family, false);
    }
}

int main(int argc, char **argv)
{
    for (int round = 0; round < (argc > 1 ? 1 : 2); round++) {
        MPI_Session session;
        MPI_Comm family;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Comm comm = comm_of(session, "mpi://WORLD");
        MPI_Comm_get_parent(&family);
        if (argc > 1)
            meet(family, true);
        else if (round == 0)
            use_window_and_file(comm);
        else
            spawn_children(comm, argv[0]);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
    return 0;
}
