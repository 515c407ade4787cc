/* Collectives stay right when CMA is denied midway, and when there are no more boards.
 * ranks: 3
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for readlinkat */
#include "../../support/deny.h"
#include "../../support/endpoint.h"
#include "../../support/forced.h"
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COUNT = 100000, WITH_BOARDS = 256, COMMS = 300 };

static int out[3 * COUNT], in[3 * COUNT];

static void use(MPI_Comm comm, int count)
{
    for (int i = 0; i < size * count; i++)
        out[i] = i + rank;
    MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, comm);
    for (int i = 0; i < size * count; i++)
        expect(in[i], rank * count + i % count + i / count);
    MPI_Allreduce(out, in, count, MPI_INT, MPI_MAX, comm);
    MPI_Bcast(out, count, MPI_INT, size - 1, comm);
    for (int i = 0; i < count; i++)
        expect(in[i] == i + size - 1 && out[i] == in[i], true);
}

/* Of the node's shared memory. */
static long long blocks_in_use(void)
{
    long long blocks = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    MPI_Barrier(MPI_COMM_WORLD);
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        char target[100] = "";
        struct stat status;
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "memfd:mep-segment") &&
            !fstatat(dirfd(descriptors), entry->d_name, &status, 0))
            blocks = status.st_blocks;
    }
    closedir(descriptors);
    MPI_Barrier(MPI_COMM_WORLD);
    expect(blocks > 0, true);
    return blocks;
}

static void outgrow_the_boards(void)
{
    static MPI_Comm comms[COMMS];
    for (int i = 0; i < COMMS; i++) {
        comms[i] = duplicate(MPI_COMM_WORLD);
        adjust(comms[i], "alltoall", "shm");
        long long before = reported(comms[i], "mep_endpoint_bytes_shared");
        use(comms[i], 10);
        /* MPI_COMM_WORLD has boards too. */
        expect(reported(comms[i], "mep_endpoint_bytes_shared") > before, i < WITH_BOARDS - 1);
    }
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    adjust(MPI_COMM_WORLD, "alltoall", "shm");
    use(MPI_COMM_WORLD, 10);
    outgrow_the_boards();
    long long blocks = blocks_in_use();
    outgrow_the_boards();
    expect(blocks_in_use(), blocks);

    /* Each communicator meets the refusal in another collective. */
    const char *const names[] = {"alltoall", "allreduce", "bcast"};
    MPI_Comm comms[LENGTH(names)];
    for (int i = 0; i < LENGTH(names); i++) {
        comms[i] = duplicate(MPI_COMM_WORLD);
        for (int j = 0; j < LENGTH(names); j++)
            adjust(comms[i], names[j], i == j ? "cma" : "shm");
        use(comms[i], COUNT);
    }
    expect(rank == 1 ? deny_cross_memory() : 0, 0);
    for (int i = 0; i < LENGTH(names); i++) {
        use(comms[i], COUNT - 1);
        use(comms[i], COUNT - 2);
        MPI_Comm_free(&comms[i]);
    }
    return MPI_Finalize();
}
