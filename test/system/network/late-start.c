/* A job on one node starts the network to spawn a child. Another thread might be in getenv by then,
 * so the array that it would be reading must stay as it is. */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for setenv
#include "../../support/check.h"

extern char **environ;

int main(int argc, char **argv)
{
    (void)argc;
    MPI_Comm other;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        /* From now on the array is the C library's, which moves it to add an entry. */
        setenv("SET_BY_THE_PROGRAM", "1", 1);
        char **array = environ;
        size_t bytes = sizeof *array;
        for (char **entry = array; *entry; entry++)
            bytes += sizeof *entry;
        void *before = malloc(bytes);
        expect(before != NULL, true);
        memcpy(before, array, bytes);
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        expect(environ != array && getenv("SET_BY_THE_PROGRAM"), true);
        expect(memcmp(before, array, bytes), 0);
        free(before);
    }
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
