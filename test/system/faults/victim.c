/* victim WHERE HOW: rank 1 of three or more ends at that place, with a signal or an exit status.
 * Just before, it says so and makes the file "died". With HOW as "never", the job runs for ever in
 * that place, and the file is "up". */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

enum { VICTIM = 1, LONG_BYTES = 8 << 20 };

static const char *where, *how;
static int rank;
static char out[LONG_BYTES], in[LONG_BYTES];

static int is_at(const char *place)
{
    return !strcmp(where, place);
}

static void touch(const char *name)
{
    FILE *file = fopen(name, "w");
    if (!file || fclose(file))
        abort();
}

static void die(void)
{
    if (rank != VICTIM)
        return;
    if (!strcmp(how, "never")) {
        touch("up");
        return;
    }
    fputs("last words\n", stderr);
    touch("died");
    if (!strcmp(how, "KILL") || !strcmp(how, "SEGV"))
        raise(*how == 'K' ? SIGKILL : SIGSEGV);
    _exit(atoi(how));
}

static int die_later(void *unused)
{
    (void)unused;
    thrd_sleep(&(struct timespec){0, 20000000}, NULL);
    die();
    return 0;
}

/* All kinds of shared memory: from MPI_Alloc_mem, in windows, and the collectives' boards. */
static MPI_Win share_memory(void)
{
    MPI_Comm node;
    MPI_Win window;
    void *memory;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Alloc_mem(LONG_BYTES, MPI_INFO_NULL, &memory);
    MPI_Win_allocate_shared(LONG_BYTES, 1, MPI_INFO_NULL, node, &memory, &window);
    MPI_Win_allocate(LONG_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    for (int i = 0; i < 10; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_create(in, LONG_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    return window;
}

/* The victim's partners are both its neighbours, since one may be on its node and one not. */
static void pass_long_messages(int from_victim)
{
    for (int partner = VICTIM - 1; partner <= VICTIM + 1; partner += 2) {
        int sender = from_victim ? VICTIM : partner, receiver = from_victim ? partner : VICTIM;
        if (rank == sender)
            MPI_Send(out, LONG_BYTES, MPI_BYTE, receiver, 0, MPI_COMM_WORLD);
        if (rank == receiver)
            MPI_Recv(in, LONG_BYTES, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void work(MPI_Win window)
{
    if (is_at("sending") || is_at("receiving")) {
        pass_long_messages(is_at("sending"));
    } else if (is_at("barrier")) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (is_at("allreduce")) {
        MPI_Allreduce(out, in, LONG_BYTES / sizeof(int), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } else if (is_at("window")) {
        if (rank == 0)
            MPI_Put(out, LONG_BYTES, MPI_BYTE, VICTIM, 0, LONG_BYTES, MPI_BYTE, window);
        MPI_Win_fence(0, window);
    } else {
        abort();
    }
}

/* Between the RTS of a long message and its data. */
static void die_in_rendezvous(void)
{
    MPI_Request request;
    if (rank == VICTIM && is_at("rts-sent"))
        MPI_Isend(out, LONG_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    else if (rank == VICTIM)
        MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    die();
    pass_long_messages(is_at("rts-sent"));
}

int main(int argc, char **argv)
{
    int provided;
    thrd_t thread;
    const char *id = getenv(getenv("PMI_RANK") ? "PMI_RANK" : "PMI_ID");
    if (argc != 3 || !id)
        abort();
    where = argv[1], how = argv[2];
    rank = atoi(id);
    if (is_at("before"))
        die();
    if (is_at("late") && rank == VICTIM) {
        die_later(NULL);
        pause();
    }
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Win window = share_memory();
    MPI_Win_fence(0, window);
    if (is_at("rts-sent") || is_at("rts-received")) {
        die_in_rendezvous();
    } else if (is_at("end")) {
        die_later(NULL);
    } else {
        work(window);
        thrd_create(&thread, die_later, NULL);
        for (;;)
            work(window);
    }
    return MPI_Finalize();
}
