/* Spawned jobs come and go while their parent holds too much. One that floods is held back too,
 * and none is sent anything after it has gone.
 * ranks: 1
 * env: MEP_UNRECEIVED_LIMIT=1M
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "load.h"

enum { BYTES = 12 * KIB, FEW = 256, COUNT = 8 * KIB, GROWTH_MIB = 48 };

static void be_child(MPI_Comm parent)
{
    int count;
    MPI_Recv(&count, 1, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
    MPI_Request *requests = start_flood(count, BYTES, 0, parent);
    MPI_Send(NULL, 0, MPI_BYTE, 0, count, parent);
    await_flood(count, requests);
    MPI_Comm_disconnect(&parent);
}

static void hear_child(char *program, int count)
{
    MPI_Comm child;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                   MPI_ERRCODES_IGNORE);
    MPI_Send(&count, 1, MPI_INT, 0, 0, child);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, count, child, MPI_STATUS_IGNORE);
    receive_flood(count, BYTES, 0, child);
    MPI_Comm_disconnect(&child);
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
    MPI_Request *requests = start_flood(FEW, BYTES, 0, MPI_COMM_WORLD);
    hear_child(argv[0], 1);
    long before_mib = peak_mib();
    hear_child(argv[0], COUNT);
    expect_below(peak_mib() - before_mib, GROWTH_MIB);
    /* The children have time to exit. */
    int found;
    for (double until = MPI_Wtime() + 0.3; MPI_Wtime() < until;)
        MPI_Iprobe(0, FEW, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    receive_flood(FEW, BYTES, 0, MPI_COMM_WORLD);
    await_flood(FEW, requests);
    return MPI_Finalize();
}
