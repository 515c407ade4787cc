/* Threads replace the error handler of one object, also while a communicator inherits it.
 * ranks: 1
 * configurations: shm split
 */
#include "../../support/check.h"
#include <omp.h>

enum { THREADS = 2, ROUNDS = 100000, COPIES = 10000 };

static _Atomic int calls;

/* Communicators and sessions are both ints. */
static void count_call(int *object, int *code, ...)
{
    (void)object, (void)code;
    calls++;
}

static void count_file_call(MPI_File *file, int *code, ...)
{
    (void)file, (void)code;
    calls++;
}

static void replace_on_file_and_session(void)
{
    MPI_File file;
    MPI_Session session;
    MPI_File_open(MPI_COMM_SELF, "threads-handlers.data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Errhandler handler;
        MPI_File_create_errhandler(count_file_call, &handler);
        expect(MPI_File_set_errhandler(file, handler), MPI_SUCCESS);
        MPI_Errhandler_free(&handler);
        MPI_Session_create_errhandler(count_call, &handler);
        expect(MPI_Session_set_errhandler(session, handler), MPI_SUCCESS);
        MPI_Errhandler_free(&handler);
    }
    MPI_File_call_errhandler(file, MPI_ERR_OTHER);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    expect(calls, 2);
    MPI_Session_finalize(&session);
    MPI_File_close(&file);
}

static void replace_on(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_call, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

static void inherit_while_replaced(void)
{
    static _Atomic bool done;
    MPI_Comm parent = duplicate(MPI_COMM_SELF);
    MPI_Group group;
    MPI_Comm_group(parent, &group);
    replace_on(parent);
    calls = 0;
#pragma omp parallel num_threads(THREADS)
    if (omp_get_thread_num() == 0) {
        for (int i = 0; i < COPIES; i++) {
            MPI_Comm children[2] = {duplicate(parent)};
            MPI_Comm_create(parent, group, &children[1]);
            for (int k = 0; k < LENGTH(children); k++) {
                MPI_Comm_call_errhandler(children[k], MPI_ERR_OTHER);
                MPI_Comm_free(&children[k]);
            }
        }
        done = true;
    } else {
        while (!done)
            replace_on(parent);
    }
    expect(calls, 2 * COPIES);
    MPI_Group_free(&group);
    MPI_Comm_free(&parent);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    replace_on_file_and_session();
    inherit_while_replaced();
    return MPI_Finalize();
}
