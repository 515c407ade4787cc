/* Registrations and ports, on a driver that counts them. A registration holds a copy of its first
 * byte, as a NIC would hold the page. */
#include "harness.h"
#include "transport/net/memory/registry.h"
#include "transport/net/pool.h"
#include "util/settings.h"
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 64 << 10, MIB = 1 << 20 };

static struct mep_job job = {.size = 2};
static struct mep_network network;
static atomic_uint made, held, last_access;
static bool is_limited;
static unsigned most_held = UINT32_MAX, refused_opens;

static void *open_device(const struct mep_network *owner, unsigned nic, void *frames, size_t bytes,
                         struct mep_address *address, struct mep_problem *problem)
{
    (void)owner, (void)nic, (void)bytes, (void)address;
    if (!refused_opens)
        return frames;
    refused_opens--;
    mep_problem_set(problem, 0, "no context is free");
    return NULL;
}

static void close_device(void *device)
{
    (void)device;
}

static int post(void *device, struct mep_net_transfer *transfer, mep_route to)
{
    (void)device, (void)transfer, (void)to;
    return 0;
}

static int register_memory(void *device, void *start, size_t bytes, unsigned access,
                           struct mep_registration *memory)
{
    (void)device, (void)bytes;
    if (held == most_held)
        return -ENOMEM;
    made++;
    held++;
    last_access = access;
    *memory = (struct mep_registration){.key = *(unsigned char *)start};
    return 0;
}

static void deregister_memory(void *device, struct mep_registration *memory)
{
    (void)device, (void)memory;
    held--;
}

static const char *describe(int error)
{
    return strerror(-error);
}

static int try_start(size_t pinned_bytes, struct mep_problem *problem)
{
    static const struct mep_driver driver = {.strerror = describe,
                                             .open = open_device,
                                             .close = close_device,
                                             .post = post,
                                             .register_memory = register_memory,
                                             .deregister_memory = deregister_memory};
    CHECK(!mep_settings_read(&mep_settings, problem));
    network = (struct mep_network){.job = &job,
                                   .driver = &driver,
                                   .title = "the mock",
                                   .pins_memory = true,
                                   .locks_memory = is_limited,
                                   .pinned_bytes = pinned_bytes,
                                   .frame_bytes = MEP_MIN_FRAME_BYTES,
                                   .rails = {1, {1}}};
    mep_network_add_nic(&network, "nic0");
    mep_pool_start(&network, 1);
    return mep_pool_open_first(&network, problem);
}

static void start(void)
{
    CHECK(!try_start(0, &(struct mep_problem){{0}}));
}

static void stop(void)
{
    mep_pool_stop(&network);
    CHECK_EQ(held, 0);
}

static unsigned char *map(void *place, size_t bytes, int flags)
{
    void *pages = mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static struct mep_mr *acquire(void *data, size_t bytes)
{
    struct mep_mr *mr;
    bool is_acquired =
        mep_mr_acquire(&network, network.first_port, data, bytes, MEP_MR_REMOTE_READ, &mr);
    CHECK(is_acquired == (mr != NULL));
    return mr;
}

/* Returns what a peer would read. */
static int transfer(void *data)
{
    struct mep_mr *mr = acquire(data, BYTES);
    CHECK(mr);
    int seen = (int)mr->memory.key;
    mep_mr_release(mr);
    return seen;
}

static void need_monitor(void)
{
    uintptr_t pages = (uintptr_t)map(NULL, BYTES, MAP_PRIVATE);
    if (!mep_monitor_watch((struct mep_interval){pages, pages + BYTES}))
        skip("this kernel gives no userfaultfd");
}

static void reused(void)
{
    need_monitor();
    start();
    unsigned char *data = map(NULL, (size_t)4 * BYTES, MAP_PRIVATE);
    mep_mr_release(acquire(data, (size_t)3 * BYTES));
    CHECK(last_access & MEP_MR_AFRESH);
    struct mep_mr *part = acquire(data + 5, BYTES);
    CHECK_EQ(mep_mr_address(part, data + 5), 5);
    mep_mr_release(part);
    CHECK_EQ(made, 1);

    /* Not for more bytes, another use or another port, nor ever for a window. */
    mep_mr_release(acquire(data, (size_t)4 * BYTES));
    CHECK(made == 2 && held == 1);
    CHECK(mep_mr_acquire(&network, network.first_port, data, BYTES, MEP_MR_DESTINATION, &part));
    mep_mr_release(part);
    CHECK(mep_mr_acquire(&network, mep_pool_assign(&network, 1, 0, 0), data, BYTES,
                         MEP_MR_REMOTE_READ, &part));
    mep_mr_release(part);
    CHECK(mep_mr_acquire(&network, network.first_port, data, BYTES, MEP_MR_REMOTE_WRITE, &part));
    mep_mr_release(part);
    CHECK(made == 5 && held == 3);
    stop();
}

static void expect_new_pages(unsigned char *data)
{
    static unsigned char generation;
    *data = ++generation;
    unsigned before = made;
    CHECK_EQ(transfer(data), generation);
    CHECK_EQ(transfer(data), generation);
    CHECK_EQ(made, before + 1);
}

static void never_stale(void)
{
    const size_t whole = (size_t)4 * BYTES;
    need_monitor();
    start();
    unsigned char *pages = map(NULL, whole, MAP_PRIVATE), *data = pages + BYTES;
    expect_new_pages(data);
    CHECK(!syscall(SYS_munmap, pages, whole));
    map(pages, whole, MAP_PRIVATE | MAP_FIXED);
    expect_new_pages(data);
    map(pages, whole, MAP_PRIVATE | MAP_FIXED);
    expect_new_pages(data);
    CHECK(!madvise(data, BYTES, MADV_DONTNEED));
    expect_new_pages(data);

    /* A mapping of which a part is registered can still be moved whole, away and over another. */
    unsigned char *other = map(NULL, whole, MAP_PRIVATE);
    expect_new_pages(other);
    CHECK(mremap(pages, whole, whole, MREMAP_MAYMOVE | MREMAP_FIXED, other) == other);
    map(pages, whole, MAP_PRIVATE | MAP_FIXED);
    expect_new_pages(other);
    expect_new_pages(data);
    CHECK_EQ(held, 2);

    for (int round = 0; round < 2; round++) {
        expect_new_pages((unsigned char *)sbrk((intptr_t)whole) + BYTES);
        sbrk(-(intptr_t)whole);
    }
    /* More changes than the monitor's log holds. */
    CHECK(!madvise(data, BYTES, MADV_DONTNEED));
    for (int round = 0; round < 1000; round++)
        CHECK(!madvise(pages, BYTES, MADV_DONTNEED));
    expect_new_pages(data);
    stop();
}

static void shared_memory_is_not_kept(void)
{
    start();
    transfer(map(NULL, BYTES, MAP_SHARED));
    CHECK(made == 1 && !held);
    stop();
}

/* One thread gets the addresses that another is still unmapping. */
static void map_and_transfer(unsigned thread)
{
    for (unsigned round = 0; round < 300; round++) {
        unsigned char *data = map(NULL, BYTES, MAP_PRIVATE);
        *data = (unsigned char)(4 * round + thread);
        CHECK_EQ(transfer(data), *data);
        munmap(data, BYTES);
    }
}

static void threads_swap_addresses(void)
{
    need_monitor();
    start();
    run_in_threads(4, map_and_transfer);
    stop();
}

static void child_holds_no_watch(void)
{
    need_monitor();
    start();
    unsigned char *data = map(NULL, BYTES, MAP_PRIVATE);
    transfer(data);
    int ends[2];
    CHECK(!pipe(ends));
    pid_t child = fork();
    close(ends[!child]);
    if (!child)
        _exit(read(ends[0], data, 1) || munmap(data, BYTES));
    stop();
    CHECK(!munmap(data, BYTES));
    close(ends[1]);
    int status;
    CHECK(waitpid(child, &status, 0) == child && !status);
}

static void limit_locked_memory(rlim_t bytes)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    CHECK(!syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){{0}}));
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, bytes}))
        skip("ulimit -l is too low");
    is_limited = true;
}

static void oldest_make_room(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    need_monitor();
    limit_locked_memory((rlim_t)7 * MIB);
    start();
    unsigned char *data = map(NULL, (size_t)4 * MIB + MEP_MOST_KEPT_MRS * page, MAP_PRIVATE);
    struct mep_mr *first = acquire(data, (size_t)2 * MIB);
    capture_errors();
    CHECK(!acquire(data + MIB, (size_t)2 * MIB));
    mep_mr_release(first);
    mep_mr_release(acquire(data + MIB, (size_t)2 * MIB));
    CHECK(made == 2 && held == 1);
    CHECK(!acquire(data, (size_t)4 * MIB));

    for (unsigned n = 0; n <= MEP_MOST_KEPT_MRS; n++)
        mep_mr_release(acquire(data + (size_t)4 * MIB + n, 1));
    CHECK_EQ(held, MEP_MOST_KEPT_MRS);

    /* The driver has a limit of its own. */
    most_held = MEP_MOST_KEPT_MRS;
    transfer(data);
    CHECK_EQ(held, 1);
    stop();
}

static void ports_fit_the_limit(void)
{
    struct mep_problem problem;
    limit_locked_memory((rlim_t)7 * MIB);
    CHECK(try_start((size_t)8 * MIB, &problem));
    CHECK_TEXT(problem.text,
               "an endpoint of the mock (nic0) pins 8192 KiB or more: raise ulimit -l, "
               "which is 7168");
    stop();
    CHECK(!try_start((size_t)2 * MIB, &problem));
    CHECK_EQ(mep_port_index(mep_pool_assign(&network, 1, 0, 0)), 1);
    CHECK_EQ(mep_port_index(mep_pool_assign(&network, 2, 0, 0)), 0);
    stop();
}

static void one_refused_port(void)
{
    start();
    refused_opens = 1;
    CHECK(mep_pool_assign(&network, 1, 0, 0) == network.first_port);
    CHECK_EQ(mep_port_index(mep_pool_assign(&network, 2, 0, 0)), 2);
    stop();
}

/* The stream is static memory of the C library. */
static void library_memory_avoids_a_hidden_cache(void)
{
    start();
    network.hides_cache = true;
    CHECK(!acquire(stdout, 1));
    mep_mr_release(acquire(&network, 1));
    network.hides_cache = false;
    mep_mr_release(acquire(stdout, 1));
    CHECK(made == 2 && last_access & MEP_MR_AFRESH);
    stop();
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(reused),
                                      CASE(never_stale),
                                      CASE(shared_memory_is_not_kept),
                                      CASE(threads_swap_addresses),
                                      CASE(child_holds_no_watch),
                                      CASE(oldest_make_room),
                                      CASE(ports_fit_the_limit),
                                      CASE(one_refused_port),
                                      CASE(library_memory_avoids_a_hidden_cache)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
