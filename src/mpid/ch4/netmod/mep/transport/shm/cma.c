#include "transport/shm/cma.h"

#include "memory/arena.h"
#include "util/notice.h"
#include "util/parse.h"
#include "util/stall.h"
#include "util/trace.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

typedef ssize_t transfer_fn(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                            unsigned long, unsigned long);

/* What follows `key` in one of a process's files under /proc, or NULL. The caller frees it. */
static char *look_up(pid_t pid, const char *what, char separator, const char *key)
{
    char path[48], *entry = NULL, *value = NULL;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, what);
    FILE *file = fopen(path, "re");
    for (size_t room = 0; file && !value && getdelim(&entry, &room, separator, file) > 0;) {
        if (!strncmp(entry, key, strlen(key)))
            value = strdup(entry + strlen(key));
    }
    free(entry);
    if (file)
        fclose(file);
    return value;
}

/* A script or a tool that was started as this rank, and has forked rather than become it. */
static bool is_wrapper(pid_t pid)
{
    bool by_port = !getenv("PMI_FD");
    const char *own = getenv(by_port ? "PMI_PORT" : "PMI_FD");
    char *theirs = own ? look_up(pid, "environ", '\0', by_port ? "PMI_PORT=" : "PMI_FD=") : NULL;
    bool same = theirs && !strcmp(theirs, own);
    free(theirs);
    return same;
}

static pid_t find_launcher(void)
{
    pid_t pid = getppid();
    while (is_wrapper(pid)) {
        char *text = look_up(pid, "status", '\n', "PPid:");
        pid_t parent = text ? (pid_t)mep_parse_count(text) : 0;
        free(text);
        if (parent <= 0)
            break;
        pid = parent;
    }
    return pid;
}

void mep_cma_publish(struct mep_segment *segment)
{
    struct mep_member *self = mep_segment_self(segment);
    /* Yama denies siblings by default. Naming the launcher admits its descendants and no others. */
    pid_t launcher = find_launcher();
    if (!prctl(PR_SET_PTRACER, launcher, 0, 0, 0))
        MEP_TRACE(MEP_TRACE_CMA, "Yama admits the descendants of process %d", launcher);
    self->secret = segment->secret = mep_random() | 1;
    self->secret_address = (uintptr_t)&segment->secret;
}

void mep_cma_withdraw(const struct mep_segment *segment)
{
    if (segment->secret)
        prctl(PR_SET_PTRACER, 0, 0, 0, 0);
}

/* One call moves less than 2 GiB, and may stop anywhere. */
static int transfer(transfer_fn *call, pid_t pid, char *local, uint64_t remote, size_t bytes)
{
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
 * ends too and another process gets it. */
static int noting_denial(int error)
{
    if (error == -EPERM || error == -EACCES || error == -ENOSYS)
        mep_notice(MEP_NOTICE_CMA);
    return error;
}

int mep_cma_read(const struct mep_segment *segment, unsigned member, void *to, uint64_t from,
                 size_t bytes)
{
    const char *view = mep_arena_view(segment, member, from, bytes);
    uint64_t stall_ns = mep_stall_begin_copy(bytes);
    int error = 0;
    if (view)
        memcpy(to, view, bytes);
    else
        error = transfer(process_vm_readv, mep_cma_pid(segment, member), to, from, bytes);
    mep_stall_end(stall_ns);
    return noting_denial(error);
}

int mep_cma_write(const struct mep_segment *segment, unsigned member, uint64_t to, const void *from,
                  size_t bytes)
{
    char *view = mep_arena_view(segment, member, to, bytes);
    uint64_t stall_ns = mep_stall_begin_copy(bytes);
    int error = 0;
    if (view)
        memcpy(view, from, bytes);
    else
        error = transfer(process_vm_writev, mep_cma_pid(segment, member), (char *)from, to, bytes);
    mep_stall_end(stall_ns);
    return noting_denial(error);
}

int mep_cma_move_blocks(const struct mep_segment *segment, unsigned member, bool writing,
                        struct mep_cma_blocks blocks)
{
    transfer_fn *call = writing ? process_vm_writev : process_vm_readv;
    ssize_t moved = call(mep_cma_pid(segment, member), blocks.here, blocks.here_count, blocks.there,
                         blocks.there_count, 0);
    return noting_denial(moved < 0 ? -errno : (size_t)moved < blocks.bytes ? -EFAULT : 0);
}

bool mep_cma_is_wanted(const struct mep_segment *segment, unsigned member)
{
    return segment->secret && segment->directory->members[member].secret;
}

static int probe(const struct mep_segment *segment, unsigned member)
{
    const struct mep_member *theirs = &segment->directory->members[member];
    pid_t pid = mep_segment_pid(segment, member);
    if (!pid) {
        MEP_TRACE(MEP_TRACE_CMA, "rank %u is in another PID namespace", segment->peers[member]);
        return -EPERM;
    }
    /* The member has ended, unless it lives in this process: the secret tells which. */
    bool ended_or_here = pid == MEP_PID_NONE;
    if (ended_or_here)
        pid = getpid();
    uint64_t found = 0;
    int error =
        transfer(process_vm_readv, pid, (char *)&found, theirs->secret_address, sizeof found);
    MEP_TRACE(MEP_TRACE_CMA, "reading rank %u, process %d: %s", segment->peers[member], pid,
              found == theirs->secret ? "it works"
              : error                 ? strerror(-error)
                                      : "that is another process");
    if (found != theirs->secret)
        return error == -ESRCH || ended_or_here ? -ESRCH : -EPERM;
    atomic_store_explicit(&segment->neighbours[member].pid, pid, memory_order_relaxed);
    return 0;
}

bool mep_cma_probe_quietly(const struct mep_segment *segment, unsigned member)
{
    return mep_cma_is_wanted(segment, member) && !probe(segment, member);
}

bool mep_cma_probe(const struct mep_segment *segment, unsigned member)
{
    return mep_cma_is_wanted(segment, member) && !noting_denial(probe(segment, member));
}
