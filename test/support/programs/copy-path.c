/* Prints how a large message crosses the node: "path=direct" by cross-memory attach, "path=shm"
 * without it, or "path=denied" if the system refuses it. Our definitions of the two system calls
 * take the place of the C library's. */
#include "../ring.h"
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Strict C11 hides the C library's declaration. */
long syscall(long, ...);

enum { BYTES = 4 * MIB };

static atomic_long moved_bytes, refusals;

static ssize_t counted(long result)
{
    if (result < 0)
        refusals++;
    else
        moved_bytes += result;
    return result;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    return counted(syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags));
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                          const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    return counted(syscall(SYS_process_vm_writev, pid, lvec, liovcnt, rvec, riovcnt, flags));
}

static void exchange_allocated(void)
{
    char *data;
    MPI_Alloc_mem(2L * BYTES, MPI_INFO_NULL, &data);
    memcpy(data, payload(rank, 0), BYTES);
    MPI_Sendrecv(data, BYTES, MPI_BYTE, 1 - rank, 0, data + BYTES, BYTES, MPI_BYTE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(memcmp(data + BYTES, payload(1 - rank, 0), BYTES), 0);
    MPI_Free_mem(data);
}

/* With an argument, the buffers come from MPI_Alloc_mem. */
int main(int argc, char **argv)
{
    start(MPI_THREAD_MULTIPLE);
    if (argc > 1 && argv[1])
        exchange_allocated();
    else
        exchange(ring_of(MPI_COMM_WORLD), BYTES, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    long totals[] = {moved_bytes, refusals};
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    /* A few bytes may be the library's test of whether it is permitted. */
    if (rank == 0)
        printf("path=%s\n", totals[0] >= BYTES ? "direct" : totals[1] ? "denied" : "shm");
    return MPI_Finalize();
}
