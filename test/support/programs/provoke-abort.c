/* Makes an error on the kind of object named, whose handler is MPI_ERRORS_ABORT. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (strcmp(argv[1], "communicator") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ABORT);
        MPI_Send(NULL, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (strcmp(argv[1], "window") == 0) {
        MPI_Win window;
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_set_errhandler(window, MPI_ERRORS_ABORT);
        MPI_Win_lock(MPI_LOCK_SHARED, -7, 0, window);
    } else if (strcmp(argv[1], "file") == 0) {
        MPI_File file;
        MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ABORT);
        MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    } else {
        MPI_Session session;
        MPI_Group group;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ABORT, &session);
        MPI_Group_from_session_pset(session, "absent", &group);
    }
    puts("survived");
    return MPI_Finalize();
}
