/* Queries take the short buffers and null handles that the standard allows, and write no further.
 * MPI_INFO_ENV tells how the process was started, and cannot be changed.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/refused.h"
#include <unistd.h>

_Static_assert(MPI_T_BIND_MPI_SESSION > MPI_T_BIND_MPI_INFO, "a value of its own");
_Static_assert(_Generic(MPI_Pready_list, int (*)(int, const int *, MPI_Request) : 1, default : 0),
               "the standard's prototype");

static void short_buffers(void)
{
    MPI_Info info;
    int found, length = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "green");
    expect(MPI_Info_get_string(info, "colour", &length, NULL, &found), MPI_SUCCESS);
    expect(found && length == sizeof "green", true);
    refused(MPI_ERR_ARG, MPI_Info_get_string(info, "colour", &length, NULL, &found));

    for (int letters = 0; letters <= 5; letters++) {
        char expected[] = "green", *first = blank(letters + 1), *second = blank(letters + 1);
        expected[letters] = '\0';
        expect(MPI_Info_get(info, "colour", letters, first, &found), MPI_SUCCESS);
        expect_received(first, expected, letters + 1);
        length = letters + 1;
        expect(MPI_Info_get_string(info, "colour", &length, second, &found), MPI_SUCCESS);
        expect_received(second, expected, letters + 1);
        expect(length, sizeof "green");
        free(first);
        free(second);
    }
    MPI_Info_free(&info);
}

static void null_names(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(MPI_COMM_NULL, name, &length);
    expect(strcmp(name, "MPI_COMM_NULL") == 0 && length == 13, true);
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, &length);
    expect(strcmp(name, "MPI_DATATYPE_NULL") == 0 && length == 17, true);
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    expect(strcmp(name, "MPI_WIN_NULL") == 0 && length == 12, true);
    refused(MPI_ERR_COMM, MPI_Comm_get_name(MPI_COMM_NULL, NULL, &length));
    refused(MPI_ERR_COMM, MPI_Comm_set_name(MPI_COMM_NULL, "name"));
}

/* `value` is NULL for a key that is not set. */
static bool holds(MPI_Info info, const char *key, const char *value)
{
    char actual[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, actual, &found);
    return value ? found && strcmp(actual, value) == 0 : !found;
}

static void environment(const char *command)
{
    char text[2 * MPI_MAX_INFO_VAL] = "";
    MPI_Info info = MPI_INFO_ENV;
    refused(MPI_ERR_INFO, MPI_Info_set(info, "maxprocs", "3"));
    refused(MPI_ERR_INFO, MPI_Info_delete(info, "maxprocs"));
    refused(MPI_ERR_INFO, MPI_Info_free(&info));
    expect(holds(info, "command", command) && holds(info, "argv", NULL), true);
    expect(holds(info, "maxprocs", "2"), true);
    expect(holds(info, "thread_level", "MPI_THREAD_MULTIPLE"), true);
    expect(getcwd(text, sizeof text) && holds(info, "wdir", text), true);

    MPI_Info_create_env(3, (char *[]){"ocean", "-n", "5", NULL}, &info);
    expect(holds(info, "command", "ocean") && holds(info, "argv", "-n 5"), true);
    expect(MPI_Info_set(info, "maxprocs", "3"), MPI_SUCCESS);
    MPI_Info_free(&info);
    memset(text, 'x', sizeof text - 1);
    MPI_Info_create_env(3, (char *[]){"ocean", text, text, NULL}, &info);
    expect(holds(info, "command", "ocean") && holds(info, "argv", NULL), true);
    MPI_Info_free(&info);
}

static void ignored_statuses(void)
{
    int number;
    refused(MPI_ERR_ARG, MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &number));
    refused(MPI_ERR_ARG, MPI_Get_elements(MPI_STATUS_IGNORE, MPI_INT, &number));
    refused(MPI_ERR_ARG, MPI_Test_cancelled(MPI_STATUS_IGNORE, &number));
    refused(MPI_ERR_ARG, MPI_Status_set_cancelled(MPI_STATUS_IGNORE, 1));
    refused(MPI_ERR_ARG, MPI_Status_set_elements(MPI_STATUS_IGNORE, MPI_INT, 1));
}

int main(int argc, char **argv)
{
    (void)argc;
    start_counting_errors();
    short_buffers();
    null_names();
    environment(argv[0]);
    ignored_statuses();
    return MPI_Finalize();
}
