/* MPI_Finalize deletes the attributes of MPI_COMM_SELF while a session is open. A callback may end
 * a session, and another goes on with its files. A session tells the thread level that it has.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/session.h"

static int end_session(MPI_Comm comm, int key, void *session, void *state)
{
    (void)comm, (void)key, (void)state;
    return MPI_Session_finalize(session);
}

static MPI_File open_file(MPI_Comm comm, const char *name)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    expect(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    return file;
}

static void use_and_close(MPI_File *file)
{
    int read = -1;
    MPI_File_write_at_all(*file, rank * sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(*file, rank * sizeof rank, &read, 1, MPI_INT, MPI_STATUS_IGNORE);
    expect(read, rank);
    expect(MPI_File_close(file), MPI_SUCCESS);
}

int main(void)
{
    MPI_Session brief, lasting;
    MPI_Info info;
    char level[MPI_MAX_INFO_VAL + 1];
    int key, found;
    start(MPI_THREAD_FUNNELED);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &brief);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &lasting);
    MPI_Session_get_info(lasting, &info);
    MPI_Info_get(info, "thread_level", MPI_MAX_INFO_VAL, level, &found);
    expect(found && strcmp(level, "MPI_THREAD_FUNNELED") == 0, true);
    MPI_Info_free(&info);

    MPI_Comm comm = comm_of(lasting, "mpi://WORLD");
    MPI_File file = open_file(comm, "sessions-beside-world.1");
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_session, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &brief);
    MPI_Comm_free_keyval(&key);
    MPI_Finalize();
    expect(brief, MPI_SESSION_NULL);

    use_and_close(&file);
    file = open_file(comm, "sessions-beside-world.2");
    use_and_close(&file);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&lasting);
}
