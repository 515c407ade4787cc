/* Jobs of several shapes, on two ranks. The first argument names one, and the rest are ignored. */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/endpoint.h"
#include "../../support/session.h"
#include <omp.h>
#include <unistd.h>

enum { ROUNDS = 2000 };

static void send_to_self(MPI_Comm comm, int bytes)
{
    char out[64] = "", in[64];
    int own;
    MPI_Comm_rank(comm, &own);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Sendrecv(out, bytes, MPI_BYTE, own, 0, in, bytes, MPI_BYTE, own, 0, comm,
                     MPI_STATUS_IGNORE);
}

static void use_threads(void)
{
    MPI_Comm comms[] = {MPI_COMM_WORLD, duplicate_with("thread_id", "3"),
                        duplicate_with("thread_id", "5")};
#pragma omp parallel for ordered num_threads(3)
    for (int thread = 0; thread < 3; thread++) {
#pragma omp ordered
        send_to_self(comms[thread], 8 * (thread + 1));
    }
}

/* After many short receives, one that waits for half a second. */
static void keep_waiting(void)
{
    for (int i = 0; i <= ROUNDS; i++) {
        if (rank == 0 && i == ROUNDS)
            usleep(500000);
        int from = i == ROUNDS ? 0 : rank, to = i == ROUNDS ? 1 : rank;
        if (rank == from)
            MPI_Send(&i, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
        if (rank == to)
            MPI_Recv(&(int){0}, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (i == ROUNDS - 1)
            MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void spawn(char *program)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &other, MPI_ERRCODES_IGNORE);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, other);
    } else {
        for (int i = 0; i < 2; i++)
            MPI_Recv(&(int){0}, 1, MPI_INT, i, 0, other, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&other);
}

static void use_sessions(void)
{
    for (int i = 0; i < 2; i++) {
        MPI_Session session;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Comm comm = comm_of(session, "mpi://WORLD");
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
}

int main(int argc, char **argv)
{
    expect(argc > 1, true);
    if (!strcmp(argv[1], "sessions")) {
        use_sessions();
        return 0;
    }
    start(MPI_THREAD_MULTIPLE);
    if (!strcmp(argv[1], "threads"))
        use_threads();
    else if (!strcmp(argv[1], "wait"))
        keep_waiting();
    else if (!strcmp(argv[1], "spawn"))
        spawn(argv[0]);
    else if (!strcmp(argv[1], "move"))
        expect(chdir("/"), 0);
    fputs("at the end\n", stderr);
    return MPI_Finalize();
}
