/* To a forked child, memory from MPI_Alloc_mem and MPI_Win_allocate is like any other: it keeps
 * what was there at the fork, and neither side sees what the other writes later.
 *
 * ranks: 2
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/check.h"
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 3 * MIB + 5, WRITTEN = MIB + 77 };

/* The middle is never touched before the fork. */
static void write_ends(unsigned char *data, int variant)
{
    memcpy(data, payload(rank, variant), WRITTEN);
    data[BYTES - 1] = (unsigned char)variant;
}

static bool has_ends(const unsigned char *data, int variant)
{
    return !memcmp(data, payload(rank, variant), WRITTEN) && data[BYTES - 1] == variant;
}

static void fork_and_write(unsigned char *data)
{
    int go[2], status;
    write_ends(data, 1);
    expect(pipe(go), 0);
    pid_t child = fork();
    if (!child) {
        bool kept = read(go[0], &(char){0}, 1) == 1 && has_ends(data, 1) && data[2 * MIB] != 2;
        memset(data, 3, BYTES);
        _exit(!kept);
    }
    write_ends(data, 2);
    data[2 * MIB] = 2;
    expect(write(go[1], "", 1), 1);
    expect(waitpid(child, &status, 0), child);
    expect(status, 0);
    expect(has_ends(data, 2) && data[2 * MIB] == 2, true);
    data[2 * MIB] = 0;
    close(go[0]);
    close(go[1]);
}

int main(void)
{
    unsigned char *allocated, *part, *got = blank(WRITTEN);
    MPI_Win windows[2];
    start(MPI_THREAD_SINGLE);
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &allocated);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &part, &windows[0]);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &part, &windows[1]);
    MPI_Win_free(&windows[0]);
    fork_and_write(allocated);
    fork_and_write(part);

    /* The other rank still reaches the parent's memory. */
    MPI_Sendrecv(allocated, WRITTEN, MPI_BYTE, !rank, 0, got, WRITTEN, MPI_BYTE, !rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_received(got, payload(!rank, 2), WRITTEN);
    memset(got, BLANK, WRITTEN);
    MPI_Win_fence(0, windows[1]);
    MPI_Get(got, WRITTEN, MPI_BYTE, !rank, 0, WRITTEN, MPI_BYTE, windows[1]);
    MPI_Win_fence(0, windows[1]);
    expect_received(got, payload(!rank, 2), WRITTEN);

    MPI_Win_free(&windows[1]);
    fork_and_write(allocated);
    MPI_Free_mem(allocated);
    free(got);
    return MPI_Finalize();
}
