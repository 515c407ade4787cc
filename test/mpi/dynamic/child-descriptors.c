/* A program that a rank starts gets none of its connections, listeners or shared memory.
 * ranks: 2
 * configurations: shm ucx
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "../../support/check.h"
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int option(int descriptor, int name)
{
    int value = 0;
    getsockopt(descriptor, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static int look_around(void)
{
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++) {
        char link[32], target[64] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, target, sizeof target - 1) < 0)
            continue;
        expect(strstr(target, "memfd:mep") || strstr(target, "child-descriptors.data"), false);
        expect(option(descriptor, SO_ACCEPTCONN), false);
        expect(option(descriptor, SO_DOMAIN) == AF_INET, false);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return look_around();
    MPI_File file;
    void *memory;
    pid_t child;
    int status = -1;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Barrier(comm);
    MPI_Alloc_mem(MIB, MPI_INFO_NULL, &memory);
    MPI_File_open(comm, "child-descriptors.data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_shared(file, noise, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    expect(posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ),
           0);
    expect(waitpid(child, &status, 0), child);
    expect(status, 0);
    MPI_File_close(&file);
    MPI_Free_mem(memory);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
