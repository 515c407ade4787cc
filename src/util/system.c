#include "util/system.h"

#include "util/message.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_NUMA_NODES = 1024 };

void (*mep_describe_memory)(char *text, size_t room);

void mep_out_of_memory(size_t bytes)
{
    char cause[MEP_MESSAGE_BYTES] = "";
    if (mep_describe_memory)
        mep_describe_memory(cause, sizeof cause);
    mep_die("out of memory: %zu more bytes are needed%s", bytes, cause);
}

static void *checked(void *memory, size_t bytes)
{
    if (!memory)
        mep_out_of_memory(bytes);
    return memory;
}

void *mep_alloc(size_t bytes)
{
    return checked(malloc(bytes ? bytes : 1), bytes);
}

void *mep_realloc(void *memory, size_t bytes)
{
    return checked(realloc(memory, bytes ? bytes : 1), bytes);
}

void *mep_alloc_lines(size_t bytes)
{
    bytes = mep_round_up(bytes, MEP_LINE_BYTES);
    return memset(checked(aligned_alloc(MEP_LINE_BYTES, bytes), bytes), 0, bytes);
}

void *mep_alloc_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return checked(pages == MAP_FAILED ? NULL : pages, bytes);
}

int mep_cpu_count(void)
{
    cpu_set_t sets[MEP_MAX_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) ? 1 : CPU_COUNT_S(sizeof sets, sets);
}

void mep_cpu_visit(unsigned nth, unsigned count)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    unsigned skipped = nth * (unsigned)CPU_COUNT(&allowed) / count, cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || skipped--)
        cpu++;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (!sched_setaffinity(0, sizeof one, &one))
        sched_setaffinity(0, sizeof allowed, &allowed);
}

uint64_t mep_random(void)
{
    uint64_t value;
    if (TEMP_FAILURE_RETRY(getrandom(&value, sizeof value, 0)) == sizeof value)
        return value;
    /* An old kernel, or a container's filter, refuses that call. */
    int device = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (device < 0 || read(device, &value, sizeof value) != sizeof value)
        mep_die("neither getrandom nor /dev/urandom gives a random key: %s", strerror(errno));
    close(device);
    return value;
}

uint64_t mep_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

void mep_back_off(unsigned *spins)
{
    enum { SPINS_BEFORE_YIELD = 64 };
    if (++*spins >= SPINS_BEFORE_YIELD) {
        sched_yield();
        return;
    }
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void mep_thread_hurry(void)
{
    /* The kernel's struct sched_attr, which older C libraries lack. From Linux 6.12 on, a thread
     * with a short time slice may interrupt one with a longer. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (!syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) &&
        attributes.policy == SCHED_OTHER) {
        attributes.slice_ns = 100000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

int mep_numa_node(void)
{
    unsigned cpu, node;
    return syscall(SYS_getcpu, &cpu, &node, NULL) ? 0 : (int)node;
}

void mep_numa_move(void *start, size_t bytes, int node)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uintptr_t first = mep_round_up((uintptr_t)start, page);
    uintptr_t end = ((uintptr_t)start + bytes) / page * page;
    unsigned long nodes[MAX_NUMA_NODES / MEP_WORD_BITS] = {0};
    if (node >= MAX_NUMA_NODES || first >= end)
        return;
    nodes[node / MEP_WORD_BITS] = 1UL << node % MEP_WORD_BITS;
    syscall(SYS_mbind, first, end - first, MPOL_PREFERRED, nodes, MAX_NUMA_NODES + 1, MPOL_MF_MOVE);
}
