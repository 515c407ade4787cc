/* MPI_ERRORS_ABORT can be set on every kind of object, new communicators inherit it, and an error
 * reaches the handler of its session, or of MPI_COMM_SELF if it has no object. A handler may
 * use the object that it is called for.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"

static int session_errors;

static void expect_abort(MPI_Errhandler handler)
{
    expect(handler, MPI_ERRORS_ABORT);
    MPI_Errhandler_free(&handler);
}

#define expect_inherited(call, ...)                                                                \
    do {                                                                                           \
        MPI_Comm made;                                                                             \
        MPI_Errhandler handler;                                                                    \
        call(__VA_ARGS__, &made);                                                                  \
        MPI_Comm_get_errhandler(made, &handler);                                                   \
        expect(handler, MPI_ERRORS_ABORT);                                                         \
        MPI_Comm_free(&made);                                                                      \
    } while (0)

static void communicators(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD), alone, inter;
    MPI_Group group;
    int periodic = 0;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT);
    MPI_Comm_group(comm, &group);
    expect_inherited(MPI_Comm_dup, comm);
    expect_inherited(MPI_Comm_create, comm, group);
    expect_inherited(MPI_Comm_create_group, comm, group, 0);
    expect_inherited(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
    expect_inherited(MPI_Cart_create, comm, 1, &size, &periodic, 1);
    expect_inherited(MPI_Comm_create_from_group, group, "tag", MPI_INFO_NULL, MPI_ERRORS_ABORT);
    MPI_Group_free(&group);

    MPI_Comm_split(comm, rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, comm, 1 - rank, 0, &inter);
    MPI_Comm_group(inter, &group);
    expect_inherited(MPI_Comm_create, inter, group);
    expect_inherited(MPI_Intercomm_merge, inter, rank);
    MPI_Group_free(&group);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&alone);
    MPI_Comm_free(&comm);
}

static void window_and_file(void)
{
    MPI_Errhandler handler;
    MPI_Win window;
    MPI_File file;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_ABORT);
    MPI_Win_get_errhandler(window, &handler);
    expect_abort(handler);
    MPI_Win_free(&window);

    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ABORT);
    MPI_File_open(MPI_COMM_WORLD, "error-handlers.data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_get_errhandler(file, &handler);
    expect_abort(handler);
    MPI_File_close(&file);
}

static void replace_on_comm(MPI_Comm *comm, int *code, ...)
{
    (void)code;
    MPI_Comm_set_errhandler(*comm, MPI_ERRORS_RETURN);
}

static void replace_on_window(MPI_Win *window, int *code, ...)
{
    (void)code;
    MPI_Win_set_errhandler(*window, MPI_ERRORS_RETURN);
}

static void handlers_replace_themselves(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Errhandler handler;
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
    for (int called = 0; called < 2; called++) {
        MPI_Comm_create_errhandler(replace_on_comm, &handler);
        MPI_Comm_set_errhandler(comm, handler);
        MPI_Errhandler_free(&handler);
        if (called)
            MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
        else
            expect(class_of(MPI_Send(NULL, 0, MPI_INT, size, 0, comm)), MPI_ERR_RANK);
        MPI_Comm_get_errhandler(comm, &handler);
        expect(handler, MPI_ERRORS_RETURN);

        MPI_Win_create_errhandler(replace_on_window, &handler);
        MPI_Win_set_errhandler(window, handler);
        MPI_Errhandler_free(&handler);
        if (called)
            MPI_Win_call_errhandler(window, MPI_ERR_OTHER);
        else
            expect(class_of(MPI_Win_flush(size, window)), MPI_ERR_RANK);
        MPI_Win_get_errhandler(window, &handler);
        expect(handler, MPI_ERRORS_RETURN);
    }
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
}

static void count_session_error(MPI_Session *session, int *code, ...)
{
    (void)session;
    expect(class_of(*code), MPI_ERR_ARG);
    session_errors++;
}

static void session(void)
{
    MPI_Session session;
    MPI_Errhandler handler;
    int sets, length = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ABORT, &session);
    MPI_Session_get_errhandler(session, &handler);
    expect_abort(handler);

    MPI_Session_create_errhandler(count_session_error, &handler);
    MPI_Session_set_errhandler(session, handler);
    MPI_Errhandler_free(&handler);
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
    int code = MPI_Session_get_nth_pset(session, MPI_INFO_NULL, sets, &length, NULL);
    expect(class_of(code), MPI_ERR_ARG);
    expect(session_errors, 1);
    MPI_Session_finalize(&session);
}

int main(void)
{
    int bytes;
    start(MPI_THREAD_MULTIPLE);
    communicators();
    window_and_file();
    handlers_replace_themselves();
    session();
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Type_size(MPI_DATATYPE_NULL, &bytes)), MPI_ERR_TYPE);
    return MPI_Finalize();
}
