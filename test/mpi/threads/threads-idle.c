/* A thread that computes keeps its endpoint while another waits: nobody calls membarrier, which
 * would interrupt it.
 * ranks: 2
 * configurations: shm ofi ucx
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX and Linux */
#include "../../support/check.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROUNDS_TO_OWN = 2000, WAITS = 3, NAP_US = 60000 };

static atomic_int barriers;
static MPI_Comm own, other;
static pthread_barrier_t turn;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < LENGTH(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    barriers += number == SYS_membarrier;
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}

static void exchange(MPI_Comm comm, int rounds)
{
    for (int round = 0, in; round < rounds; round++) {
        MPI_Sendrecv(&round, 1, MPI_INT, 1 - rank, 0, &in, 1, MPI_INT, 1 - rank, 0, comm,
                     MPI_STATUS_IGNORE);
        expect(in, round);
    }
}

/* Endpoints wire up once a second thread has used one. */
static void *wire_up(void *unused)
{
    exchange(own, 2);
    exchange(other, 2);
    return unused;
}

static void *own_and_leave(void *unused)
{
    exchange(own, ROUNDS_TO_OWN);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    return unused;
}

int main(void)
{
    pthread_t thread;
    start(MPI_THREAD_MULTIPLE);
    expect(barriers > 0, true);
    own = duplicate(MPI_COMM_WORLD);
    other = duplicate(MPI_COMM_WORLD);
    exchange(own, 1);
    expect(pthread_create(&thread, NULL, wire_up, NULL), 0);
    pthread_join(thread, NULL);
    exchange(other, 1);
    /* For the background thread to finish with the wire-up. */
    usleep(NAP_US);
    pthread_barrier_init(&turn, NULL, 2);
    expect(pthread_create(&thread, NULL, own_and_leave, NULL), 0);
    pthread_barrier_wait(&turn);

    int before = barriers;
    /* Only to a rank that waits: a message for one that naps would be work for the background. */
    for (int i = 0; i < 2 * WAITS; i++) {
        if (i % 2 == rank) {
            usleep(NAP_US);
            MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 1, other);
        } else {
            MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 1, other, MPI_STATUS_IGNORE);
        }
    }
    expect(barriers, before);

    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
    MPI_Comm_free(&own);
    MPI_Comm_free(&other);
    return MPI_Finalize();
}
