/* A process of another job may exit as soon as its sends have ended, whichever of them was the
 * first to need a receipt. Its receiver then has nothing left to send it.
 * ranks: 1
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "load.h"
#include <unistd.h>

/* About that many make the 2 MiB after which a sender asks. */
enum { BYTES = 30 * KIB, STRETCH = 2 * MIB / BYTES };

static void be_child(MPI_Comm parent)
{
    int count;
    MPI_Recv(&count, 1, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
    for (int n = 0; n < count; n++)
        MPI_Send(payload(rank, n), BYTES, MPI_BYTE, 0, n, parent);
    MPI_Comm_free(&parent);
}

static void hear_child_late(char *program, int count)
{
    MPI_Comm child;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                   MPI_ERRCODES_IGNORE);
    MPI_Send(&count, 1, MPI_INT, 0, 0, child);
    MPI_Probe(0, STRETCH - 4, child, MPI_STATUS_IGNORE);
    usleep(200000);
    receive_flood(count, BYTES, 0, child);
    MPI_Comm_free(&child);
}

int main(int argc, char **argv)
{
    (void)argc;
    MPI_Comm parent;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        be_child(parent);
        return MPI_Finalize();
    }
    for (int count = STRETCH - 1; count <= STRETCH + 2; count++)
        hear_child_late(argv[0], count);
    return MPI_Finalize();
}
