/* Messages of 8 bytes for Callgrind to count, in the functions named counted_*.
 *
 *     instructions blocking|nonblocking|self single|multiple FILE
 *
 * The ranks take turns through a word in FILE, so no counted call has to wait. Rank 0 prints the
 * number of messages. */
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { WINDOW = 64, ROUNDS = 200, WARM_ROUNDS = 20 };

static MPI_Comm comm;
static int rank;
static double out, in[WINDOW];
static MPI_Request requests[2 * WINDOW];
static atomic_uint *turn;

static void send(void)
{
    MPI_Send(&out, 1, MPI_DOUBLE, 1, 0, comm);
}

static void receive(void)
{
    MPI_Recv(in, 1, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
}

static void post(void)
{
    for (int i = 0; i < WINDOW; i++)
        MPI_Irecv(&in[i], 1, MPI_DOUBLE, 0, 0, comm, &requests[i]);
}

static void send_window(void)
{
    for (int i = 0; i < WINDOW; i++)
        MPI_Isend(&out, 1, MPI_DOUBLE, 1, 0, comm, &requests[i]);
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
}

static void await_window(void)
{
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
}

static void send_to_self(void)
{
    post();
    for (int i = 0; i < WINDOW; i++)
        MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, comm, &requests[WINDOW + i]);
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
}

static __attribute__((noinline)) void counted_step(void (*step)(void))
{
    step();
    __asm__ volatile(""); /* no tail call, which would end the count */
}

static void take_turn(int whose, void (*step)(void), int round)
{
    static unsigned turns;
    if (whose == rank) {
        while (atomic_load(turn) != turns)
            sched_yield();
        if (round < 0)
            step();
        else
            counted_step(step);
        atomic_fetch_add(turn, 1);
    }
    turns++;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int provided, level = strcmp(argv[2], "multiple") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    turn = mmap(NULL, sizeof *turn, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[3], O_RDWR), 0);
    if (turn == MAP_FAILED)
        MPI_Abort(comm, 2);
    /* A first message needs both ranks inside MPI, to connect. */
    MPI_Sendrecv_replace(&out, 1, MPI_DOUBLE, !rank, 1, !rank, 1, comm, MPI_STATUS_IGNORE);

    for (int round = -WARM_ROUNDS; round < ROUNDS; round++) {
        if (!strcmp(argv[1], "self")) {
            take_turn(0, send_to_self, round);
        } else if (!strcmp(argv[1], "nonblocking")) {
            take_turn(1, post, round);
            take_turn(0, send_window, round);
            take_turn(1, await_window, round);
        } else {
            for (int i = 0; i < WINDOW; i++) {
                take_turn(0, send, round);
                take_turn(1, receive, round);
            }
        }
    }
    if (rank == 0)
        printf("messages %d\n", ROUNDS * WINDOW);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
