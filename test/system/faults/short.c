/* Uses every path that needs a resource, and checks each result:
 *
 *   short [WHEN FAULT [NUMBER]]
 *
 * Ranks that have the fault meet it "early", just after MPI_Init, or "midway", between two rounds.
 * The second round uses new communicators. SHORT_CHURN in the environment has it make and free
 * many in between, and SHORT_SPLIT says that the ranks can share no memory.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for syscall */
#include "../../support/check.h"
#include "../../support/deny.h"
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { COMMS = 3, LONG_BYTES = 300000, CHURN = 200, TAG = 7 };

static unsigned char in[LONG_BYTES];

static void exchange(MPI_Comm comm, const void *out, void *to, int bytes, int nth)
{
    for (int step = 1; step < size; step++) {
        int next = (rank + step) % size, previous = (rank + size - step) % size;
        memset(to, 0, bytes);
        MPI_Sendrecv(out, bytes, MPI_BYTE, next, TAG, to, bytes, MPI_BYTE, previous, TAG, comm,
                     MPI_STATUS_IGNORE);
        expect(memcmp(to, payload(previous, nth), bytes), 0);
    }
}

static void send_messages(MPI_Comm comm)
{
    static const int lengths[] = {8, 20000, 30000, 30000, LONG_BYTES};
    for (int i = 0; i < LENGTH(lengths); i++)
        exchange(comm, payload(rank, i), in, lengths[i], i);
}

static void send_from_alloc_mem(void)
{
    char *memory;
    MPI_Alloc_mem(2L * LONG_BYTES, MPI_INFO_NULL, &memory);
    memcpy(memory, payload(rank, 1), LONG_BYTES);
    exchange(MPI_COMM_WORLD, memory, memory + LONG_BYTES, LONG_BYTES, 1);
    MPI_Free_mem(memory);
}

/* Enough of them for the communicator to earn its boards. */
static void make_collectives(MPI_Comm comm, int long_ones)
{
    for (int i = 0; i < 10; i++) {
        int sum, own = rank + i;
        MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
        expect(sum, size * (size - 1) / 2 + size * i);
    }
    for (int i = 0; i < long_ones; i++) {
        int bytes = LONG_BYTES / size;
        MPI_Allgather(payload(rank, i), bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm);
        for (int from = 0; from < size; from++)
            expect(memcmp(in + (size_t)from * bytes, payload(from, i), bytes), 0);
    }
}

/* The window has LONG_BYTES and a counter. */
static void use_window(MPI_Win window, unsigned char *base, int nth)
{
    int next = (rank + 1) % size, one = 1, count = 0;
    memcpy(base + LONG_BYTES, &count, sizeof count);
    MPI_Win_fence(0, window);
    MPI_Put(payload(rank, nth), LONG_BYTES, MPI_BYTE, next, 0, LONG_BYTES, MPI_BYTE, window);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(&one, 1, MPI_INT, target, LONG_BYTES, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Get(in, LONG_BYTES, MPI_BYTE, next, 0, LONG_BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    memcpy(&count, base + LONG_BYTES, sizeof count);
    expect(count, size);
    expect(memcmp(base, payload((rank + size - 1) % size, nth), LONG_BYTES), 0);
    expect(memcmp(in, payload(rank, nth), LONG_BYTES), 0);
}

static void use_allocated_window(void)
{
    MPI_Win window;
    unsigned char *base;
    MPI_Win_allocate(LONG_BYTES + sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    use_window(window, base, 2);
    MPI_Win_free(&window);
}

/* This one call may fail, on all ranks of the node. */
static void use_shared_window(MPI_Aint bytes)
{
    MPI_Comm node;
    MPI_Win window;
    int *own, *first, member, unit;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &member);
    MPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
    int error = MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, node, &own, &window);
    if (error) {
        expect(class_of(error), MPI_ERR_NO_MEM);
        fputs("no shared window\n", stdout);
    } else {
        /* Shared memory that is used again must be clean. A rank alone has private memory. */
        expect(member ? own[0] | own[bytes / sizeof *own - 1] : 0, 0);
        own[0] = own[bytes / sizeof *own - 1] = 1 + member;
        MPI_Win_fence(0, window);
        MPI_Win_shared_query(window, 0, &bytes, &unit, &first);
        expect(first[bytes / sizeof *first - 1], 1);
        MPI_Win_free(&window);
    }
    MPI_Comm_free(&node);
}

/* A program that takes its one host for one node must not get a window that is not shared. */
static void expect_no_shared_world(void)
{
    MPI_Win window;
    void *base;
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, comm, &base, &window)),
           MPI_ERR_RMA_SHARED);
    MPI_Comm_free(&comm);
}

static void work(MPI_Win created, unsigned char *base, int round)
{
    MPI_Comm comms[COMMS];
    int count = round ? COMMS : 1;
    send_messages(MPI_COMM_WORLD);
    send_from_alloc_mem();
    make_collectives(MPI_COMM_WORLD, 6);
    use_window(created, base, round);
    for (int i = 0; i < count; i++) {
        comms[i] = duplicate(MPI_COMM_WORLD);
        send_messages(comms[i]);
        make_collectives(comms[i], 1);
    }
    use_allocated_window();
    use_shared_window(LONG_BYTES);
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&comms[i]);
}

static void fill_dev_shm(void)
{
    int file = open("/dev/shm/filler", O_WRONLY | O_CREAT | O_APPEND, 0600);
    expect(file >= 0, true);
    while (write(file, in, sizeof in) > 0)
        continue;
    expect(errno, ENOSPC);
    close(file);
}

/* MEP's threads may open some meanwhile, so ours need not be consecutive. */
static void leave_descriptors(int count)
{
    enum { KEPT = 128 };
    int newest[KEPT], opened = 0;
    for (int next; (next = open("/dev/null", O_RDONLY)) >= 0;)
        newest[opened++ % KEPT] = next;
    expect(count <= KEPT, true);
    while (count-- > 0 && opened > 0)
        close(newest[--opened % KEPT]);
}

static void lower_limit(int resource, rlim_t value)
{
    expect(setrlimit(resource, &(struct rlimit){value, value}), 0);
}

static void leave_address_space(rlim_t kib)
{
    char text[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    expect(file && fgets(text, sizeof text, file), true);
    fclose(file);
    lower_limit(RLIMIT_AS, strtoul(text, NULL, 10) * sysconf(_SC_PAGESIZE) + kib * 1024);
}

/* Else root could read a process that is not dumpable. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    expect(syscall(SYS_capset, &header, none), 0);
}

static void meet_fault(const char *fault, int number)
{
    if (!strcmp(fault, "full")) {
        fill_dev_shm();
    } else if (!strcmp(fault, "seccomp")) {
        expect(deny_cross_memory(), 0);
    } else if (!strcmp(fault, "undumpable")) {
        expect(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), 0);
    } else if (!strcmp(fault, "-n")) {
        lower_limit(RLIMIT_NOFILE, 512);
        leave_descriptors(number);
    } else if (!strcmp(fault, "abort")) {
        leave_address_space(0);
        abort();
    } else if (!strcmp(fault, "-v")) {
        leave_address_space(number);
    } else {
        expect(strcmp(fault, "-l"), 0);
        lower_limit(RLIMIT_MEMLOCK, (rlim_t)number * 1024);
    }
}

/* Two are alive at a time, and of different lengths, so that gaps open and close. */
static void churn(void)
{
    MPI_Comm comms[2] = {duplicate(MPI_COMM_WORLD)};
    for (int i = 1; i <= CHURN; i++) {
        comms[i % 2] = duplicate(MPI_COMM_WORLD);
        make_collectives(comms[i % 2], 0);
        use_shared_window(4096L * (1 + i * 37 % 100));
        MPI_Comm_free(&comms[1 - i % 2]);
    }
    MPI_Comm_free(&comms[CHURN % 2]);
}

static void *probe(void *unused)
{
    MPI_Iprobe(0, TAG + 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    return unused;
}

/* Only with a second thread do the communicators ask for ports of their own. Under the tightest
 * limits there is none. */
static void show_a_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    probe(NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512L * KIB);
    if (!pthread_create(&thread, &attributes, probe, NULL))
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    static unsigned char base[LONG_BYTES + sizeof(int)] __attribute__((aligned(8)));
    const char *when = argc > 1 ? argv[1] : "never";
    int number = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
    MPI_Win created;
    drop_capabilities();
    start(MPI_THREAD_MULTIPLE);
    if (!strcmp(when, "early"))
        meet_fault(argv[2], number);
    /* So that the first thing that rank 1 does is to accept a connection. */
    if (rank == 1)
        MPI_Recv(in, 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (rank == 0)
        MPI_Send(in, 1, MPI_BYTE, 1, TAG, MPI_COMM_WORLD);
    show_a_thread();
    MPI_Win_create(base, sizeof base, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &created);
    work(created, base, 0);
    if (!strcmp(when, "midway"))
        meet_fault(argv[2], number);
    if (getenv("SHORT_CHURN"))
        churn();
    if (getenv("SHORT_SPLIT"))
        expect_no_shared_world();
    work(created, base, 1);
    MPI_Win_free(&created);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("all is right\n");
    return MPI_Finalize();
}
