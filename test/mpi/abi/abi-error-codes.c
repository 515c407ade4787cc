/* Error classes, codes and strings can be removed and used again, by several threads at once.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/raised.h"

#define SELF MPI_COMM_SELF

static bool reads(int code, const char *expected)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return strcmp(text, expected) == 0;
}

static int last_used(void)
{
    int *last, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &found);
    return *last;
}

static void one_life(int error_class)
{
    char text[32];
    int code;
    MPI_Add_error_code(error_class, &code);
    expect(class_of(code), error_class);
    expect(reads(code, ""), true);
    snprintf(text, sizeof text, "code %d", code);
    MPI_Add_error_string(code, text);
    expect(reads(code, text), true);
    expect(MPI_Remove_error_string(code), MPI_SUCCESS);
    expect(reads(code, ""), true);
    expect(MPI_Remove_error_code(code), MPI_SUCCESS);
}

static void refusals(void)
{
    int before = last_used(), error_class, code;
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    expect(last_used(), error_class);
    expect_raised(MPI_Remove_error_class(error_class), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Remove_error_class(code), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Remove_error_code(error_class), MPI_ERR_ARG, SELF);

    /* A string must go before its code or class. */
    MPI_Add_error_string(error_class, "class");
    MPI_Add_error_string(code, "code");
    expect_raised(MPI_Remove_error_code(code), MPI_ERR_ARG, SELF);
    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    expect_raised(MPI_Remove_error_class(error_class), MPI_ERR_ARG, SELF);
    expect(reads(error_class, "class"), true);
    MPI_Remove_error_string(error_class);
    MPI_Remove_error_class(error_class);
    expect(last_used(), before);
    expect(reads(error_class, "class"), false);

    const int invalid[] = {code, error_class, MPI_SUCCESS, MPI_ERR_TAG, -1};
    for (int i = 0; i < LENGTH(invalid); i++) {
        expect_raised(MPI_Remove_error_class(invalid[i]), MPI_ERR_ARG, SELF);
        expect_raised(MPI_Remove_error_code(invalid[i]), MPI_ERR_ARG, SELF);
        expect_raised(MPI_Remove_error_string(invalid[i]), MPI_ERR_ARG, SELF);
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    /* Far more than can exist at once. */
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 10000; i++) {
        int error_class;
        MPI_Add_error_class(&error_class);
        one_life(error_class);
        one_life(MPI_ERR_IO);
        expect(MPI_Remove_error_class(error_class), MPI_SUCCESS);
    }
    note_errors_of(SELF);
    refusals();
    return MPI_Finalize();
}
