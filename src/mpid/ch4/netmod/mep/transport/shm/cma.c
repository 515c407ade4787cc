#include "transport/shm/cma.h"

#include "memory/arena.h"
#include "transport/shm/segment.h"
#include "util/notice.h"
#include "util/stall.h"
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

typedef ssize_t transfer_fn(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                            unsigned long, unsigned long);

static uint64_t secret;
/* By member, once probed. */
static _Atomic pid_t pids[MEP_MAX_MEMBERS];

void mep_cma_publish(void)
{
    struct mep_member *self = mep_segment_self();
    /* Yama denies siblings by default. Naming the launcher admits its descendants and no others. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    secret = mep_random() | 1;
    self->secret = secret;
    self->secret_address = (uintptr_t)&secret;
}

void mep_cma_withdraw(void)
{
    if (secret)
        prctl(PR_SET_PTRACER, 0, 0, 0, 0);
}

/* One call moves less than 2 GiB, and may stop anywhere. */
static int transfer(transfer_fn *call, const struct mep_member *member, char *local,
                    uint64_t remote, size_t bytes)
{
    pid_t pid = atomic_load_explicit(&pids[mep_segment_index(member)], memory_order_relaxed);
    for (size_t moved = 0; moved < bytes;) {
        struct iovec here = {local + moved, bytes - moved};
        struct iovec there = {(void *)(uintptr_t)(remote + moved), bytes - moved};
        ssize_t count = call(pid, &here, 1, &there, 1, 0);
        if (count <= 0)
            return count ? -errno : -EFAULT;
        moved += (size_t)count;
    }
    return 0;
}

/* Other errors are those of a wrong buffer, or ESRCH: the rank has died, which the launcher tells,
 * or its first thread has ended. Another thread's id would serve then, but only until that thread
 * ends too and a stranger gets it. */
static int noting_denial(int error)
{
    if (error == -EPERM || error == -EACCES || error == -ENOSYS)
        mep_notice(MEP_NOTICE_CMA);
    return error;
}

int mep_cma_read(const struct mep_member *member, void *to, uint64_t from, size_t bytes)
{
    const char *view = mep_arena_view(member, from, bytes);
    uint64_t stall_ns = mep_stall_begin_copy(bytes);
    int error = 0;
    if (view)
        memcpy(to, view, bytes);
    else
        error = transfer(process_vm_readv, member, to, from, bytes);
    mep_stall_end(stall_ns);
    return noting_denial(error);
}

int mep_cma_write(const struct mep_member *member, uint64_t to, const void *from, size_t bytes)
{
    char *view = mep_arena_view(member, to, bytes);
    uint64_t stall_ns = mep_stall_begin_copy(bytes);
    int error = 0;
    if (view)
        memcpy(view, from, bytes);
    else
        error = transfer(process_vm_writev, member, (char *)from, to, bytes);
    mep_stall_end(stall_ns);
    return noting_denial(error);
}

bool mep_cma_is_wanted(const struct mep_member *member)
{
    return secret && member->secret;
}

static int probe(const struct mep_member *member)
{
    unsigned index = mep_segment_index(member);
    pid_t pid = mep_segment_pid(index);
    if (pid <= 0)
        return pid == MEP_PID_ENDED ? -ESRCH : -EPERM;
    atomic_store_explicit(&pids[index], pid, memory_order_relaxed);
    uint64_t found = 0;
    int error =
        transfer(process_vm_readv, member, (char *)&found, member->secret_address, sizeof found);
    return error == -ESRCH ? error : found == member->secret ? 0 : -EPERM;
}

bool mep_cma_probe_quietly(const struct mep_member *member)
{
    return mep_cma_is_wanted(member) && !probe(member);
}

bool mep_cma_probe(const struct mep_member *member)
{
    return mep_cma_is_wanted(member) && !noting_denial(probe(member));
}
