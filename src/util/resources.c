#include "util/resources.h"

#include "util/system.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A library that has failed has given back what it took, so that much may be free again. */
enum { FEW_DESCRIPTORS = 16, LITTLE_ADDRESS_SPACE = 128 << 20 };

uint64_t mep_resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX
                                                                          : limit.rlim_cur;
}

/* The kernel hands out the lowest free number, so at least that many are open. */
static uint64_t open_descriptors(void)
{
    int trial = eventfd(0, EFD_CLOEXEC);
    if (trial < 0)
        return errno == EMFILE ? mep_resource_limit(RLIMIT_NOFILE) : 0;
    close(trial);
    return (uint64_t)trial;
}

static bool few_descriptors_are_free(void)
{
    int trials[FEW_DESCRIPTORS], count = 0;
    while (count < FEW_DESCRIPTORS && (trials[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        count++;
    bool few = count < FEW_DESCRIPTORS && errno == EMFILE;
    while (count)
        close(trials[--count]);
    return few;
}

/* Returns the soft limit, which is at least `needed` if the hard one allows. */
static uint64_t raise_descriptors(uint64_t needed)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < needed) {
        limit.rlim_cur = mep_min(2 * needed, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    return mep_resource_limit(RLIMIT_NOFILE);
}

uint64_t mep_descriptors_left(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit))
        return UINT64_MAX;
    uint64_t open = open_descriptors(), ours = limit.rlim_max - limit.rlim_max / 3;
    return ours > open ? ours - open : 0;
}

bool mep_descriptors_spare(size_t count)
{
    uint64_t needed = (open_descriptors() + count) * 3 / 2;
    return raise_descriptors(needed) >= needed;
}

bool mep_descriptors_are_exhausted(void)
{
    uint64_t limit = mep_resource_limit(RLIMIT_NOFILE);
    return open_descriptors() == limit && raise_descriptors(limit + 1) == limit;
}

/* The number with which a file of /proc begins, or 0. It takes no memory. */
static uint64_t first_number(const char *path)
{
    char text[32] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t bytes = read(file, text, sizeof text - 1);
    close(file);
    return bytes > 0 ? strtoull(text, NULL, 10) : 0;
}

uint64_t mep_address_space_left(void)
{
    uint64_t limit = mep_resource_limit(RLIMIT_AS);
    if (limit == UINT64_MAX)
        return limit;
    uint64_t used = first_number("/proc/thread-self/statm") * (uint64_t)sysconf(_SC_PAGESIZE);
    return used < limit ? limit - used : 0;
}

uint64_t mep_locked_memory_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit))
        return UINT64_MAX;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_max == RLIM_INFINITY)
        return UINT64_MAX;
    /* CAP_IPC_LOCK lifts it, but not within a user namespace, so a trial decides. It takes no
     * pages. */
    size_t bytes = limit.rlim_max + (size_t)sysconf(_SC_PAGESIZE);
    void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (trial == MAP_FAILED)
        return limit.rlim_max;
    munmap(trial, bytes);
    return UINT64_MAX;
}

bool mep_memory_is_strict(void)
{
    return first_number("/proc/sys/vm/overcommit_memory") == 2;
}

void mep_resources_explain(char *text, size_t room)
{
    size_t used = strlen(text);
    uint64_t descriptors = mep_resource_limit(RLIMIT_NOFILE);
    if (mep_address_space_left() < LITTLE_ADDRESS_SPACE && !strstr(text, "ulimit -v"))
        snprintf(text + used, room - used,
                 "; address space is short: raise ulimit -v, which is %" PRIu64,
                 mep_resource_limit(RLIMIT_AS) >> 10);
    else if (few_descriptors_are_free() && !strstr(text, "ulimit -n"))
        snprintf(text + used, room - used,
                 "; descriptors are short: raise ulimit -n, which is %" PRIu64, descriptors);
}
