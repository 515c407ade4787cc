/* The text of any error fits its buffer, every class has one, and an error keeps its own class
 * however many came before it.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

enum { RING_ERRORS = 128 }; /* MPICH remembers so many */

static void expect_text(int code, const char *unwanted)
{
    char *text = blank(MPI_MAX_ERROR_STRING);
    int length;
    MPI_Error_string(code, text, &length);
    expect(is_blank(text + MPI_MAX_ERROR_STRING, GUARD_BYTES), true);
    expect(length > 0 && length < MPI_MAX_ERROR_STRING, true);
    expect(strlen(text), length);
    expect(unwanted && strstr(text, unwanted) ? code : 0, 0);
    free(text);
}

/* Each call repeats the name in its line of the stack, so the buffer ends at each place in turn. */
static void long_stacks(void)
{
    for (int letters = 1; letters < 2 * MPI_MAX_INFO_KEY; letters++) {
        char name[2 * MPI_MAX_INFO_KEY] = "", port[MPI_MAX_PORT_NAME];
        MPI_Comm comm;
        MPI_Info info;
        memset(name, 'x', letters);
        expect_text(MPI_Comm_connect(name, MPI_INFO_NULL, 0, MPI_COMM_SELF, &comm), NULL);
        if (letters < 64)
            expect_text(MPI_Lookup_name(name, MPI_INFO_NULL, port), NULL);
        MPI_Info_create(&info);
        expect_text(MPI_Info_delete(info, name), NULL);
        MPI_Info_free(&info);
    }
}

static int fail(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)state;
    return *(int *)value;
}

static void errors_after_a_callback(void)
{
    int key, result = MPI_ERR_IO;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fail, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &result);
    expect(MPI_Comm_delete_attr(MPI_COMM_SELF, key), MPI_ERR_IO);
    for (int i = 0; i < 2 * RING_ERRORS; i++)
        expect(class_of(MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_SELF)), MPI_ERR_RANK);
    result = MPI_SUCCESS;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    long_stacks();
    errors_after_a_callback();
    for (int error_class = MPI_SUCCESS; error_class <= MPI_ERR_ABI; error_class++)
        if (error_class != 54) /* which MPICH's ABI leaves out */
            expect_text(error_class, "Unknown error class");
    expect_text(MPI_T_ERR_MEMORY, "revoked");
    expect_text(MPI_ERR_REQUEST, "fail");
    expect_text(MPIX_ERR_PROC_FAILED, "Unknown error class");
    expect_text(MPI_ERR_LASTCODE, NULL);
    expect_text(-1, NULL);
    return MPI_Finalize();
}
