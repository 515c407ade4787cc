#include "shm/cma.h"

#include "shm/arena.h"
#include "util/stall.h"
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

typedef ssize_t transfer_fn(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                            unsigned long, unsigned long);

static uint64_t secret;

void mep_cma_publish(struct mep_member *self)
{
    /* Yama denies siblings by default. Naming the launcher admits its descendants and no others. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    secret = mep_random() | 1;
    self->pid = getpid();
    self->secret = secret;
    self->secret_address = (uintptr_t)&secret;
}

/* One call moves less than 2 GiB, and may stop anywhere. */
static int transfer(transfer_fn *call, const struct mep_member *member, char *local,
                    uint64_t remote, size_t bytes)
{
    for (size_t moved = 0; moved < bytes;) {
        struct iovec here = {local + moved, bytes - moved};
        struct iovec there = {(void *)(uintptr_t)(remote + moved), bytes - moved};
        ssize_t count = call((pid_t)member->pid, &here, 1, &there, 1, 0);
        if (count <= 0)
            return count ? -errno : -EFAULT;
        moved += (size_t)count;
    }
    return 0;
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
    return error;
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
    return error;
}

bool mep_cma_probe(const struct mep_member *member)
{
    uint64_t found = 0;
    return secret && member->pid &&
           !mep_cma_read(member, &found, member->secret_address, sizeof found) &&
           found == member->secret;
}
