/* Long messages and puts from rank 0 to rank 1, in memory that makes trouble for registrations.
 *
 *   registered kinds     memory that comes and goes, constants, and a sender that stays away
 *   registered threads   four threads, and then a message that ulimit -l has no room for
 *   registered star      short messages between rank 0 and every other
 *   registered bursts    many eager messages at once, to both neighbours
 *   registered atomics   the NIC's, once nothing more can be registered */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for mremap
#include "../../support/ring.h"
#include "../../support/signal-files.h"
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The script knows the messages by these lengths. */
enum { BYTES = 100000, REUSED_BYTES = 70001, CONSTANT_BYTES = 90001, STRIPED_BYTES = 300000 };
enum { ROOM = 256 * KIB, ROUNDS = 2, THREADS = 4 };

static int sent;

static void transfer(unsigned char *data, int bytes)
{
    const unsigned char *contents = payload(0, ++sent);
    if (rank == 0) {
        MPI_Send(memcpy(data, contents, bytes), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Recv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(memcmp(data, contents, bytes), 0);
}

static unsigned char *map(void *place)
{
    void *pages = mmap(place, ROOM, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1, 0);
    expect(pages != MAP_FAILED, true);
    return pages;
}

static void remapped(void)
{
    unsigned char *data = map(NULL), *other = map(NULL);
    transfer(data, BYTES);
    munmap(data, ROOM);
    transfer(map(data), BYTES);
    syscall(SYS_munmap, data, ROOM);
    syscall(SYS_mmap, data, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
            -1, 0);
    transfer(data, BYTES);
    transfer(other, BYTES);
    /* No more, since UCX 1.13 splits a mapping where a registration ends. */
    const size_t moved = (size_t)64 * KIB;
    expect(syscall(SYS_mremap, data, moved, moved, MREMAP_MAYMOVE | MREMAP_FIXED, other),
           (long)other);
    transfer(map(data), BYTES);
    transfer(other, BYTES);
}

/* The kernel reports neither, and the libraries' hooks miss the first. */
static void silently_replaced(void)
{
    int file = memfd_create("pages", MFD_CLOEXEC), segment = shmget(IPC_PRIVATE, ROOM, 0600);
    unsigned char *data = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (int round = 0; round < ROUNDS; round++) {
        expect(ftruncate(file, 0) || ftruncate(file, ROOM), false);
        transfer(data, BYTES);
    }
    close(file);
    transfer(data = map(NULL), BYTES);
    expect(shmat(segment, data, SHM_REMAP) == data, true);
    shmctl(segment, IPC_RMID, NULL);
    transfer(data, BYTES);
}

static void allocated(void)
{
    /* So long that free gives the pages back. */
    const MPI_Aint bytes = (MPI_Aint)64 * MIB;
    unsigned char *data = malloc(bytes);
    transfer(data, BYTES);
    free(data);
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &data);
    transfer(data, BYTES);
    MPI_Free_mem(data);
    data = sbrk(ROOM);
    transfer(data + ROOM / 2, BYTES);
    if (sbrk(0) == data + ROOM)
        sbrk(-ROOM);
}

static void in_library(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);
    expect(library != NULL, true);
    transfer((unsigned char *)dlsym(library, "zeroed") + ROOM / 2, BYTES);
    transfer(dlsym(library, "filled"), BYTES);
    dlclose(library);
}

static void constants(void)
{
    static const unsigned char constant[CONSTANT_BYTES] = "\1\2\3";
    const int lengths[] = {8, 2000, CONSTANT_BYTES};
    unsigned char *data = blank(CONSTANT_BYTES);
    if (rank == 0)
        MPI_Send(constant, CONSTANT_BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(data, CONSTANT_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_received(data, constant, rank ? CONSTANT_BYTES : 0);
    MPI_Win window;
    MPI_Win_create(data, CONSTANT_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    /* The first rounds may go in packets anyway, until the target's key is known. */
    for (int round = 0; round < 2 * LENGTH(lengths); round++) {
        int bytes = lengths[round % LENGTH(lengths)];
        memset(data, BLANK, CONSTANT_BYTES);
        MPI_Win_fence(0, window);
        if (rank == 0)
            MPI_Put(constant, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        expect_received(data, constant, rank ? bytes : 0);
    }
    MPI_Win_free(&window);
    free(data);
}

static void child_reads(const unsigned char *data, const unsigned char *contents)
{
    int status;
    pid_t child = fork();
    if (!child)
        _exit(memcmp(data, contents, REUSED_BYTES) != 0);
    expect(waitpid(child, &status, 0), child);
    expect(status, 0);
}

/* With no background thread, only the NICs can move it. */
static void sender_stays_away(int bytes, const char *file)
{
    struct ring ring = ring_of(MPI_COMM_WORLD);
    exchange(ring, bytes, 0);
    if (rank == 0) {
        unsigned char *copy = memcpy(blank(bytes), payload(ring.me, 1), bytes);
        MPI_Request request = start_send(ring, bytes, 1);
        child_reads(payload(ring.me, 1), copy);
        free(copy);
        await_file(file);
        unlink(file);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        receive(ring, bytes, 1);
        make_file(file);
    }
}

static void kinds(void)
{
    unsigned char *data = map(NULL);
    for (int round = 0; round < 5; round++)
        transfer(data, REUSED_BYTES);
    child_reads(data, payload(0, sent));
    remapped();
    silently_replaced();
    for (int round = 0; round < ROUNDS; round++)
        allocated();
    for (int round = 0; round < ROUNDS; round++)
        in_library();
    constants();
    sender_stays_away(BYTES, "whole");
    sender_stays_away(STRIPED_BYTES, "striped");
}

static void threads(int mebibytes)
{
    MPI_Comm comms[THREADS];
    for (int t = 0; t < THREADS; t++)
        comms[t] = duplicate(MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for num_threads(THREADS) schedule(static, 1)
        for (int t = 0; t < THREADS; t++)
            exchange(ring_of(comms[t]), round ? BYTES : 8, round);
    }
    int bytes = mebibytes * MIB;
    unsigned char *data = calloc(bytes, 1);
    if (rank == 0) {
        memcpy(data + bytes - BYTES, payload(0, 0), BYTES);
        MPI_Send(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(memcmp(data + bytes - BYTES, payload(0, 0), BYTES), 0);
    }
    free(data);
}

static void star(void)
{
    for (int peer = 1; peer < size; peer++) {
        int heard = -1;
        if (rank == 0 || rank == peer) {
            MPI_Sendrecv(&rank, 1, MPI_INT, peer - rank, 0, &heard, 1, MPI_INT, peer - rank, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            expect(heard, peer - rank);
        }
    }
}

static void bursts(void)
{
    enum { SENDS = 48, SHORT_BYTES = 32000 };
    MPI_Request requests[2][SENDS];
    struct ring ring = ring_of(MPI_COMM_WORLD), back = ring;
    back.to = ring.from, back.from = ring.to;
    for (int i = 0; i < SENDS; i++) {
        requests[0][i] = start_send(ring, SHORT_BYTES, i);
        requests[1][i] = start_send(back, SHORT_BYTES, i);
    }
    for (int i = 0; i < SENDS; i++) {
        receive(ring, SHORT_BYTES, i);
        receive(back, SHORT_BYTES, i);
    }
    MPI_Waitall(2 * SENDS, requests[0], MPI_STATUSES_IGNORE);
}

static void atomics(void)
{
    enum { ADDS = 20 };
    int64_t *counter, before;
    MPI_Win window;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "which_accumulate_ops", "sum");
    MPI_Info_set(info, "accumulate_max_bytes", "8");
    MPI_Win_allocate(sizeof *counter, sizeof *counter, info, MPI_COMM_WORLD, &counter, &window);
    MPI_Info_free(&info);
    *counter = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    expect(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0}), 0);
    MPI_Win_lock_all(0, window);
    for (int64_t add = 0; add < ADDS; add++) {
        MPI_Fetch_and_op(&(int64_t){1}, &before, MPI_INT64_T, !rank, 0, MPI_SUM, window);
        MPI_Win_flush(!rank, window);
        expect(before, add);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void print_pinned(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) {
        if (!strncmp(line, "VmPin:", 6))
            printf("pinned: %ld KiB\n", strtol(line + 6, NULL, 10));
    }
    fclose(status);
}

int main(int argc, char **argv)
{
    expect(argc >= 2, true);
    start(MPI_THREAD_MULTIPLE);
    exchange(ring_of(MPI_COMM_WORLD), 8, 0);
    print_pinned();
    if (!strcmp(argv[1], "kinds"))
        kinds();
    else if (!strcmp(argv[1], "star"))
        star();
    else if (!strcmp(argv[1], "bursts"))
        bursts();
    else if (!strcmp(argv[1], "atomics"))
        atomics();
    else if (argc == 3)
        threads((int)strtol(argv[2], NULL, 10));
    return MPI_Finalize();
}
