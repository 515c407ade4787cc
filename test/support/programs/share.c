/* Two threads exchange messages with the other rank's, in the way that the argument names:
 * "own" or "one" communicator, or one that they use in "turns". Or only one does, and the other
 * polls for "progress". */
#include "../check.h"
#include <omp.h>
#include <stdatomic.h>
#include <threads.h>

enum { ROUNDS = 150 };

static void exchange_beside_poller(void)
{
    atomic_int polls = 0;
    atomic_bool over = false;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
        for (int found; !over; polls++) {
            MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
            thrd_sleep(&(struct timespec){0, 10000}, NULL);
        }
    } else {
        for (int round = 0, token = 0; round < ROUNDS; round++) {
            MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                                 MPI_STATUS_IGNORE);
            for (int before = polls; polls < before + 2;)
                thrd_sleep(&(struct timespec){0, 10000}, NULL);
        }
        atomic_store(&over, true);
    }
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_MULTIPLE);
    expect(argc, 2);
    if (!strcmp(argv[1], "progress")) {
        exchange_beside_poller();
        return MPI_Finalize();
    }
    bool own = !strcmp(argv[1], "own"), turns = !strcmp(argv[1], "turns");
    MPI_Comm comms[2] = {duplicate(MPI_COMM_WORLD)};
    comms[1] = own ? duplicate(MPI_COMM_WORLD) : comms[0];
#pragma omp parallel num_threads(2)
    for (int round = 0; round < ROUNDS; round++) {
        int thread = omp_get_thread_num(), token = 0;
        /* Each rank is late now and then, so that both threads of the other wait. */
        if (!turns && round % 50 == 25 * rank)
            thrd_sleep(&(struct timespec){0, 20000000}, NULL);
        if (!turns || round % 2 == thread)
            MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, thread, 1 - rank, thread,
                                 comms[thread], MPI_STATUS_IGNORE);
#pragma omp barrier
    }
    return MPI_Finalize();
}
