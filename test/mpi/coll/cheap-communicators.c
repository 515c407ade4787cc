/* Once a few have come and gone, a communicator and its collectives take no system call but those
 * of waiting.
 * ranks: 3
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for nanosleep */
#include "../../support/deny.h"
#include "../../support/endpoint.h"
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { WARM_ROUNDS = 600, ROUNDS = 300, CALLS = 10 };

static void use_a_communicator(int round)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + round) % size, &comm);
    long long shared = reported(comm, "mep_endpoint_bytes_shared");
    for (int call = 0; call < CALLS; call++) {
        double sum = rank;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(2 * sum, size * size * (size - 1));
    }
    expect(reported(comm, "mep_endpoint_bytes_shared") > shared, true);
    MPI_Comm_free(&comm);
}

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* For this thread. The heap may still grow, as with a longer queue of messages. */
static void forbid_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(sched_yield),
        ALLOW(futex),
        ALLOW(clock_nanosleep),
        ALLOW(clock_gettime),
        ALLOW(membarrier),
        ALLOW(brk),
        ALLOW(write),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {LENGTH(rules), rules};
    expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
           0);
}

static void *use_more(void *done)
{
    for (int round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
        if (round == WARM_ROUNDS)
            forbid_calls();
        use_a_communicator(round);
    }
    atomic_store((atomic_bool *)done, true);
    /* Ending would take a call. */
    for (;;)
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    return NULL;
}

int main(void)
{
    static atomic_bool done;
    pthread_t thread;
    /* A thread's own heap would grow by mprotect. */
    expect(mallopt(M_ARENA_MAX, 1), 1);
    start(MPI_THREAD_SERIALIZED);
    expect(pthread_create(&thread, NULL, use_more, &done), 0);
    while (!atomic_load(&done))
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return MPI_Finalize();
}
