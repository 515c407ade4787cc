/* Objects that are made, used and freed over and over leave nothing behind: no heap, no mapping, no
 * shared memory and no descriptor.
 * ranks: 2
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "load.h"
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

/* One leaked block in each cycle would be more, even in the shortest series. */
enum { HEAP_SLACK_BYTES = 48 * KIB, MAPPED_SLACK_KIB = 2 * KIB };

struct holdings {
    long heap_bytes, mapped_kib, descriptors, file_kib;
};

static struct holdings holdings(void)
{
    struct holdings now = {heap_bytes(), status_field("VmSize:"), 0, 0};
    DIR *directory = opendir("/proc/self/fd");
    for (const struct dirent *entry; (entry = readdir(directory)); now.descriptors++) {
        struct stat file;
        /* Shared memory has no name left. */
        if (!fstatat(dirfd(directory), entry->d_name, &file, 0) && !file.st_nlink)
            now.file_kib += file.st_blocks / 2;
    }
    closedir(directory);
    return now;
}

static void swap_numbers(int n, MPI_Datatype type, MPI_Comm comm)
{
    int out[3] = {n, n, n}, in[3] = {-1, -1, -1};
    MPI_Sendrecv(out, 1, type, 1 - rank, 0, in, 1, type, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    expect(in[0], n);
}

/* Three stay alive, so that the endpoints take turns. */
static void communicator(int n)
{
    static MPI_Comm comms[3] = {MPI_COMM_NULL, MPI_COMM_NULL, MPI_COMM_NULL};
    MPI_Comm fresh = duplicate(MPI_COMM_WORLD), *old = &comms[n % LENGTH(comms)];
    swap_numbers(n, MPI_INT, fresh);
    if (*old != MPI_COMM_NULL)
        MPI_Comm_free(old);
    *old = fresh;
}

static void communicator_with_boards(int n)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    for (int i = 0, sum; i < 20; i++) {
        MPI_Allreduce(&n, &sum, 1, MPI_INT, MPI_SUM, comm);
        expect(sum, size * n);
    }
    MPI_Comm_free(&comm);
}

static void window(int n)
{
    int own = 0, *memory = &own;
    MPI_Win win;
    if (n % 2)
        MPI_Win_create(memory, sizeof n, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    else
        MPI_Win_allocate(sizeof n, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(&n, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_fence(0, win);
    expect(*memory, n);
    MPI_Win_free(&win);
}

static void datatype(int n)
{
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    swap_numbers(n, type, MPI_COMM_WORLD);
    MPI_Type_free(&type);
}

static void requests(int n)
{
    int in = -1;
    MPI_Request three[3];
    MPI_Recv_init(&in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &three[0]);
    MPI_Start(&three[0]);
    MPI_Issend(&n, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &three[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, &three[2]);
    MPI_Waitall(3, three, MPI_STATUSES_IGNORE);
    MPI_Request_free(&three[0]);
    expect(in, n);
}

/* At its first malloc, a thread maps an arena. */
static void give_background_thread_work(int receiver)
{
    enum { BYTES = 1 << 20 };
    static char data[BYTES];
    data[BYTES - 1] = (char)(rank != receiver);
    if (rank == receiver) {
        MPI_Request request;
        MPI_Irecv(data, BYTES, MPI_CHAR, 1 - rank, 1, MPI_COMM_WORLD, &request);
        MPI_Send(NULL, 0, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
        while (!((volatile char *)data)[BYTES - 1])
            usleep(1000);
        MPI_Recv(data, 1000, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(NULL, 0, MPI_CHAR, receiver, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(data, 1000, MPI_CHAR, receiver, 0, MPI_COMM_WORLD);
        MPI_Send(data, BYTES, MPI_CHAR, receiver, 1, MPI_COMM_WORLD);
    }
}

static void expect_no_growth(void (*cycle)(int n), int count)
{
    /* The first cycles open endpoints, lanes and pools. */
    enum { WARM_UP = 1000 };
    for (int n = 0; n < WARM_UP; n++)
        cycle(n);
    struct holdings before = holdings();
    for (int n = WARM_UP; n < WARM_UP + count; n++)
        cycle(n);
    struct holdings after = holdings();
    expect_below(after.heap_bytes - before.heap_bytes, HEAP_SLACK_BYTES);
    expect_below(after.mapped_kib - before.mapped_kib, MAPPED_SLACK_KIB);
    expect_below(after.file_kib - before.file_kib, MAPPED_SLACK_KIB);
    expect(after.descriptors, before.descriptors);
}

int main(void)
{
    /* The network sees nothing of a communicator but its messages, and makes each cycle slow. */
    int communicators = getenv("MEP_FABRICS") ? 10000 : 100000;
    start(MPI_THREAD_MULTIPLE);
    MPI_Barrier(MPI_COMM_WORLD);
    give_background_thread_work(0);
    give_background_thread_work(1);
    expect_no_growth(communicator, communicators);
    expect_no_growth(communicator_with_boards, 2000);
    expect_no_growth(window, 2000);
    expect_no_growth(datatype, 10000);
    expect_no_growth(requests, 10000);
    return MPI_Finalize();
}
