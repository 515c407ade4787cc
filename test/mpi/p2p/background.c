/* Long messages arrive while both ranks are outside MPI, at the lowest thread level. The thread
 * that moves them takes no signal, runs no callback, outlives a fork, and sleeps afterwards.
 * ranks: 2
 * configurations: shm ofi ofi-tcp ucx
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX and Linux */
#include "../../support/check.h"
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAP_US = 1000 };

static int messages;
static pthread_t main_thread;

/* The test's time limit ends this if nothing moves. */
static void await_bytes(const unsigned char *buffer, const unsigned char *expected, size_t bytes,
                        size_t stride)
{
    for (size_t i = 0; i < bytes; i++) {
        while (((const volatile unsigned char *)buffer)[i * stride] != expected[i])
            usleep(NAP_US);
    }
}

/* Neither rank may enter MPI, and so help the other, before both have their data. */
static void meet_outside(void)
{
    char own[32], other[32];
    snprintf(own, sizeof own, "arrived.%d.%d", messages, rank);
    snprintf(other, sizeof other, "arrived.%d.%d", messages, 1 - rank);
    FILE *file = fopen(own, "w");
    expect(file && !fclose(file), true);
    while (remove(other))
        usleep(NAP_US);
}

static int note_deletion(MPI_Datatype type, int key, void *deleted, void *state)
{
    (void)type, (void)key, (void)state;
    expect(pthread_equal(pthread_self(), main_thread) != 0, true);
    *(bool *)deleted = true;
    return MPI_SUCCESS;
}

static MPI_Datatype spread(int bytes, bool *deleted)
{
    int key;
    MPI_Datatype type;
    MPI_Type_vector(bytes, 1, 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, note_deletion, &key, NULL);
    MPI_Type_set_attr(type, key, deleted);
    MPI_Type_free_keyval(&key);
    return type;
}

/* With `unexpected`, the receive finds that its message has been announced already. */
static void exchange_outside(MPI_Comm comm, int bytes, bool unexpected, bool gaps)
{
    MPI_Request requests[2];
    bool deleted = false;
    int peer = 1 - rank, tag = ++messages;
    unsigned char *in = blank(2 * (size_t)bytes);
    if (unexpected) {
        MPI_Isend(payload(rank, tag), bytes, MPI_BYTE, peer, tag, comm, &requests[0]);
        MPI_Probe(peer, tag, comm, MPI_STATUS_IGNORE);
    }
    MPI_Datatype type = gaps ? spread(bytes, &deleted) : MPI_BYTE;
    MPI_Irecv(in, gaps ? 1 : bytes, type, peer, tag, comm, &requests[1]);
    if (gaps)
        MPI_Type_free(&type);
    if (!unexpected)
        MPI_Isend(payload(rank, tag), bytes, MPI_BYTE, peer, tag, comm, &requests[0]);
    await_bytes(in, payload(peer, tag), bytes, gaps ? 2 : 1);
    meet_outside();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect(deleted, gaps);
    free(in);
}

/* A short receive does not summon the thread. */
static void answer_outside(MPI_Comm comm)
{
    int in = 0, tag = ++messages;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank)
        MPI_Irecv(&in, 1, MPI_INT, 0, tag, comm, &request);
    else
        MPI_Ssend(&tag, 1, MPI_INT, 1, tag, comm);
    meet_outside();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(in, rank ? tag : 0);
}

/* Short partitions that follow each other are held back, but not until the sender's next call. */
static void held_partitions_leave(MPI_Comm comm)
{
    enum { PARTS = 8, BYTES = 16 };
    MPI_Request request;
    int tag = ++messages;
    unsigned char *in = blank((size_t)PARTS * BYTES);
    if (rank)
        MPI_Precv_init(in, PARTS, BYTES, MPI_BYTE, 0, tag, comm, MPI_INFO_NULL, &request);
    else
        MPI_Psend_init((void *)payload(0, tag), PARTS, BYTES, MPI_BYTE, 1, tag, comm, MPI_INFO_NULL,
                       &request);
    MPI_Start(&request);
    MPI_Barrier(comm);
    for (int part = 0; !rank && part < PARTS - 1; part++)
        MPI_Pready(part, request);
    for (int arrived = !rank; !arrived;)
        MPI_Parrived(request, PARTS - 2, &arrived);
    meet_outside();
    if (!rank)
        MPI_Pready(PARTS - 1, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank)
        expect_received(in, payload(0, tag), (size_t)PARTS * BYTES);
    MPI_Request_free(&request);
    free(in);
}

/* The rank that is `late` makes its request only when the other has long left MPI. */
static void partitions_move_outside(MPI_Comm comm, int late)
{
    MPI_Request request;
    int tag = ++messages;
    unsigned char *in = blank(MIB);
    if (rank == late)
        usleep(100 * NAP_US);
    if (rank)
        MPI_Precv_init(in, 1, MIB, MPI_BYTE, 0, tag, comm, MPI_INFO_NULL, &request);
    else
        MPI_Psend_init((void *)payload(0, tag), 1, MIB, MPI_BYTE, 1, tag, comm, MPI_INFO_NULL,
                       &request);
    MPI_Start(&request);
    if (rank)
        await_bytes(in, payload(0, tag), MIB, 1);
    else
        MPI_Pready(0, request);
    meet_outside();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    free(in);
}

static unsigned char *tracked;

static void allow_writing(int number)
{
    (void)number;
    mprotect(tracked, MIB, PROT_READ | PROT_WRITE);
}

static void faults_reach_the_handler(MPI_Comm comm)
{
    MPI_Request requests[2];
    int peer = 1 - rank, tag = ++messages;
    tracked = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = allow_writing, .sa_flags = SA_RESETHAND},
              NULL);
    MPI_Irecv(tracked, MIB, MPI_BYTE, peer, tag, comm, &requests[0]);
    meet_outside();
    messages++;
    MPI_Isend(payload(rank, tag), MIB, MPI_BYTE, peer, tag, comm, &requests[1]);
    await_bytes(tracked, payload(peer, tag), MIB, 1);
    meet_outside();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    munmap(tracked, MIB);
}

static long wake_ups(void)
{
    glob_t tasks;
    long count = -1;
    expect(glob("/proc/self/task/*/status", 0, NULL, &tasks), 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char line[256];
        const char *label = "voluntary_ctxt_switches:";
        FILE *file = fopen(tasks.gl_pathv[i], "r");
        bool ours = file && fgets(line, sizeof line, file) && strstr(line, "mep-progress");
        while (ours && fgets(line, sizeof line, file)) {
            if (strncmp(line, label, strlen(label)) == 0)
                count = strtol(line + strlen(label), NULL, 10);
        }
        if (file)
            fclose(file);
    }
    globfree(&tasks);
    return count;
}

/* A thread that ticked would never let this end. */
static void await_sleep(void)
{
    for (long before = -1, now; (now = wake_ups()) != before; before = now)
        usleep(200 * NAP_US);
    expect(wake_ups() >= 0, true);
}

int main(void)
{
    /* A thread that took this signal would end the process. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    main_thread = pthread_self();
    start(MPI_THREAD_SINGLE);
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    expect(kill(getpid(), SIGUSR1), 0);

    static const int sizes[] = {200 * KIB, 4 * MIB + 3};
    for (int i = 0; i < 4 * LENGTH(sizes); i++)
        exchange_outside(i % 3 ? comm : MPI_COMM_WORLD, sizes[i / 4], i & 1, i & 2);
    answer_outside(comm);
    await_sleep();
    answer_outside(comm);
    partitions_move_outside(comm, 0);
    partitions_move_outside(comm, 1);
    held_partitions_leave(comm);
    /* A network may have the kernel write the data. */
    if (!getenv("MEP_FABRICS"))
        faults_reach_the_handler(comm);

    int status;
    pid_t child = fork();
    if (child == 0)
        exit(EXIT_SUCCESS);
    expect(waitpid(child, &status, 0), child);
    expect(status, 0);
    exchange_outside(comm, MIB, false, false);
    await_sleep();

    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
