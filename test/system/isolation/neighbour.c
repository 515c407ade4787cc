/* "neighbour NAME": a job that shares a node with others. It uses every kind of shared memory,
 * writes NAME.RANK with its pid, waits for the file "go", and checks that all it reads is its own.
 */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for syscall
#include "../../support/check.h"
#include <linux/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BYTES = 256 * KIB, ROUNDS = 20 };

static unsigned long tracer;

/* In the place of the C library's, to see whom Yama would admit on a kernel that has it. */
int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)
{
    if (option == PR_SET_PTRACER)
        tracer = a;
    return (int)syscall(SYS_prctl, option, a, b, c, d);
}

static void announce(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "%s.%d", name, rank);
    FILE *file = fopen(path, "w");
    expect(file && fprintf(file, "%d\n", getpid()) > 0 && !fclose(file), true);
    while (access("go", F_OK))
        usleep(10000);
}

static void swap(char *from, int job, int round, int bytes)
{
    char *to = blank(bytes);
    int sum = 0;
    memcpy(from, payload(job + rank, round), bytes);
    MPI_Sendrecv(from, bytes, MPI_BYTE, 1 - rank, 0, to, bytes, MPI_BYTE, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_received(to, payload(job + 1 - rank, round), bytes);
    MPI_Allreduce(&job, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(sum, 2LL * job);
    free(to);
}

int main(int argc, char **argv)
{
    static char own[BYTES], seen[BYTES];
    char *shareable, *exposed;
    MPI_Win window;
    expect(argc, 2);
    int job = 2 * argv[1][0];
    start(MPI_THREAD_MULTIPLE);
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &shareable);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    memcpy(exposed, payload(job + rank, 0), BYTES);
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2)
            announce(argv[1]);
        swap(own, job, round, 8);
        swap(own, job, round, BYTES);
        swap(shareable, job, round, BYTES);
        MPI_Win_fence(0, window);
        MPI_Get(seen, BYTES, MPI_BYTE, 1 - rank, 0, BYTES, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        expect(memcmp(seen, payload(job + 1 - rank, 0), BYTES), 0);
    }
    MPI_Win_free(&window);
    MPI_Free_mem(shareable);
    const char *fabrics = getenv("MEP_FABRICS");
    if (!fabrics || !strcmp(fabrics, "shm"))
        expect(tracer, getppid());
    MPI_Finalize();
    expect(!fabrics && tracer, false);
    return 0;
}
