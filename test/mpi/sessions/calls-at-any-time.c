/* What MPI allows at any time works before it starts, while another thread starts it, and after it
 * has ended. Handlers and error codes outlive it.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/raised.h"
#include <omp.h>

enum { HANDLERS = 100, ROUNDS = 200 };

static void make_handlers(MPI_Errhandler handlers[HANDLERS])
{
    for (int i = 0; i < HANDLERS; i++)
        MPI_Session_create_errhandler(note_error, &handlers[i]);
}

static void free_handlers(MPI_Errhandler handlers[HANDLERS])
{
    for (int i = 0; i < HANDLERS; i++) {
        for (int j = i + 1; j < HANDLERS; j++)
            expect(handlers[i] != handlers[j], true);
        MPI_Errhandler_free(&handlers[i]);
    }
}

static int add_code(int *error_class)
{
    int code;
    MPI_Add_error_class(error_class);
    MPI_Add_error_code(*error_class, &code);
    MPI_Add_error_string(code, "own text");
    return code;
}

static void remove_code(int code, int error_class)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    expect(class_of(code), error_class);
    MPI_Error_string(code, text, &length);
    expect(strcmp(text, "own text"), 0);
    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    MPI_Remove_error_class(error_class);
}

static void call_everything(void)
{
    MPI_Errhandler handlers[HANDLERS], predefined = MPI_ERRORS_RETURN;
    MPI_Info info, copy;
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int error_class, number, other, code = add_code(&error_class);
    make_handlers(handlers);
    free_handlers(handlers);
    MPI_Errhandler_free(&predefined);
    expect(predefined, MPI_ERRHANDLER_NULL);
    remove_code(code, error_class);

    expect(MPI_Pcontrol(1), MPI_SUCCESS);
    MPI_Get_version(&number, &other);
    expect(number, MPI_VERSION);
    MPI_Get_library_version(text, &number);
    expect(number, strlen(text));
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_dup(info, &copy);
    MPI_Info_get_valuelen(copy, "command", &number, &other);
    expect(other, true);
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
}

int main(void)
{
    MPI_Errhandler handlers[HANDLERS];
    MPI_Session session;
    int error_class, code = add_code(&error_class), *last_used, found;
    make_handlers(handlers);
    call_everything();

#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 0)
        start(MPI_THREAD_MULTIPLE);
    else
        for (int i = 0; i < ROUNDS; i++)
            call_everything();

    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last_used, &found);
    expect(*last_used, error_class);
    MPI_Session_init(MPI_INFO_NULL, handlers[HANDLERS - 1], &session);
    MPI_Session_call_errhandler(session, code);
    expect_raised(code, error_class, session);
    MPI_Session_finalize(&session);
    MPI_Finalize();

    call_everything();
    free_handlers(handlers);
    remove_code(code, error_class);
    return 0;
}
