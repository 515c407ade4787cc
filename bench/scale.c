/* Does one thing COUNT times over, for bench/scaling, and prints by how many bytes the process
 * grew. Only `counted` is to be counted. A rank talks to itself, so that no instruction goes into
 * waiting.
 *
 *   scale CASE COUNT */
#include "common.h"

#include <malloc.h>
#include <pthread.h>

static int count;
static MPI_Request *sends, *receives;
static MPI_Comm *comms;
static double most_bytes;

static double heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void note_peak(void)
{
    most_bytes = heap_bytes();
}

static __attribute__((noinline)) void counted(void (*work)(void))
{
    work();
    /* So that the call above is no jump. */
    __asm__ volatile("");
}

static void receives_in_reverse(void)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD, &receives[i]);
    for (int i = count - 1; i >= 0; i--) {
        MPI_Send(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD);
        if (i == count - 1)
            note_peak();
    }
    MPI_Waitall(count, receives, MPI_STATUSES_IGNORE);
}

static void receive_in_reverse(void)
{
    for (int i = count - 1; i >= 0; i--) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (i == count - 1)
            note_peak();
    }
}

static void messages_in_reverse(void)
{
    for (int i = 0; i < count; i++)
        MPI_Send(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD);
    receive_in_reverse();
}

static void start_synchronous(void)
{
    for (int i = 0; i < count; i++)
        MPI_Issend(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD, &sends[i]);
}

static void synchronous_in_reverse(void)
{
    start_synchronous();
    receive_in_reverse();
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void synchronous_cancelled(void)
{
    start_synchronous();
    note_peak();
    for (int i = count - 1; i >= 0; i--)
        MPI_Cancel(&sends[i]);
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void persistent(void)
{
    for (int i = 0; i < count; i++) {
        MPI_Recv_init(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD, &receives[i]);
        MPI_Send_init(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD, &sends[i]);
    }
    MPI_Startall(count, receives);
    MPI_Startall(count, sends);
    note_peak();
    MPI_Waitall(count, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void exchange(MPI_Comm comm)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, comm, &request);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void communicators(void)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        exchange(comms[i]);
    }
    note_peak();
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&comms[i]);
}

static _Thread_local MPI_Comm own_comm;

static void exchange_often(void)
{
    for (int i = 0; i < 1000; i++)
        exchange(own_comm);
}

static void *be_thread(void *comm)
{
    own_comm = *(MPI_Comm *)comm;
    counted(exchange_often);
    return NULL;
}

static void threads(void)
{
    pthread_t *all = allocate(count * sizeof *all);
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < count; i++)
        require(!pthread_create(&all[i], NULL, be_thread, &comms[i]), "cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(all[i], NULL);
    note_peak();
    free(all);
}

static void start(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    note_peak();
}

static const struct {
    const char *name;
    void (*work)(void);
} cases[] = {{"receives", receives_in_reverse},
             {"messages", messages_in_reverse},
             {"synchronous", synchronous_in_reverse},
             {"cancels", synchronous_cancelled},
             {"persistent", persistent},
             {"communicators", communicators},
             {"threads", threads},
             {"ranks", start},
             {NULL, NULL}};

int main(int argc, char **argv)
{
    require(argc == 3, "usage: scale CASE COUNT");
    int n = 0;
    while (cases[n].name && strcmp(cases[n].name, argv[1]) != 0)
        n++;
    require(cases[n].name, "no such case");
    count = (int)strtol(argv[2], NULL, 10);
    sends = allocate(count * sizeof *sends);
    receives = allocate(count * sizeof *receives);
    comms = allocate(count * sizeof *comms);
    if (cases[n].work != start)
        start();
    double before = heap_bytes();
    counted(cases[n].work);
    report("bytes:0", most_bytes - before, false);
    return MPI_Finalize();
}
