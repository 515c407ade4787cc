/* A send to another job does not wait for the credit that it asks for, and yet its receiver is not
 * left with an answer for a process that has exited.
 * ranks: 1
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "load.h"
#include <unistd.h>

/* About that many make the 2 MiB after which a sender asks. The last are sent to a parent that is
 * outside MPI, and are enough for it to notice a closed connection before it comes to answer. */
enum { BYTES = 4000, GRANT = 2 * MIB / (BYTES + 128), EARLY = GRANT - 24, LATE = 28 };

static const char sent_file[] = "load-last-credit.sent";

static void be_child(MPI_Comm parent)
{
    for (int n = 0; n < EARLY; n++)
        MPI_Send(payload(rank, n), BYTES, MPI_BYTE, 0, n, parent);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, parent, MPI_STATUS_IGNORE);
    usleep(100000);
    for (int n = 0; n < LATE; n++)
        MPI_Send(payload(rank, n), BYTES, MPI_BYTE, 0, n, parent);
    fclose(fopen(sent_file, "w"));
    MPI_Comm_disconnect(&parent);
}

static void hear_child_late(char *program)
{
    MPI_Comm child;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                   MPI_ERRCODES_IGNORE);
    receive_flood(EARLY, BYTES, 0, child);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, child);
    while (unlink(sent_file))
        usleep(1000);
    /* The child has time to exit, if it would. */
    usleep(500000);
    receive_flood(LATE, BYTES, 0, child);
    MPI_Comm_disconnect(&child);
}

int main(int argc, char **argv)
{
    (void)argc;
    MPI_Comm parent;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        be_child(parent);
    else
        hear_child_late(argv[0]);
    return MPI_Finalize();
}
