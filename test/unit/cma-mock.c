#include "cma-mock.h"

#include "harness.h"
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The core's probe reads one word. */
enum { PROBE_BYTES = 8 };

struct cma_mock cma_reads, cma_writes;

static ssize_t transfer(struct cma_mock *mock, long call, pid_t pid, const struct iovec *local,
                        const struct iovec *remote)
{
    bool is_data = local->iov_len != PROBE_BYTES;
    if (is_data && mock->before)
        mock->before();
    if (mock->denied || (is_data && mock->data_denied)) {
        mock->refusals++;
        errno = EPERM;
        return -1;
    }
    ssize_t moved = syscall(call, pid, local, 1UL, remote, 1UL, 0UL);
    if (is_data && moved > 0)
        mock->bytes += (size_t)moved;
    return moved;
}

/* The parameters are named as in the C library's header. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    CHECK(liovcnt == 1 && riovcnt == 1 && !flags);
    return transfer(&cma_reads, SYS_process_vm_readv, pid, lvec, rvec);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                          const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    CHECK(liovcnt == 1 && riovcnt == 1 && !flags);
    return transfer(&cma_writes, SYS_process_vm_writev, pid, lvec, rvec);
}

/* A child that reads its parent needs the same permission as one that reads its sibling. */
void require_cma(void)
{
    int status = 0;
    prctl(PR_SET_PTRACER, getpid(), 0, 0, 0);
    pid_t child = fork();
    if (child == 0) {
        struct iovec word = {&status, sizeof status};
        _exit(syscall(SYS_process_vm_readv, getppid(), &word, 1UL, &word, 1UL, 0UL) < 0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (status)
        skip("this machine denies cross-memory attach");
}
