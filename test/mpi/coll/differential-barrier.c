/* In no form of the barrier does a process leave before all its peers have entered, as a clock that
 * the processes of one host share shows. See differential.h for the seed.
 * ranks: 5
 * env: ROUNDS=15
 * configurations: shm ofi mixed
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): for the clock */
#include "differential.h"
#include <time.h>

enum { LATE_NS = 300000 };

static long long entered_ns;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void arrive(void)
{
    if (own_below(group.size + 1) == 0)
        nanosleep(&(struct timespec){.tv_nsec = LATE_NS}, NULL);
    entered_ns = now_ns();
}

static void call_barrier(void)
{
    call_with_suffix(Barrier, Ibarrier, , group.comm);
}

static void verify(void)
{
    long long left_ns = now_ns(), peer_entered_ns;
    MPI_Request requests[MAX_RANKS];
    for (int peer = 0; peer < group.peers; peer++)
        MPI_Isend(&entered_ns, 1, MPI_LONG_LONG, peer, 0, group.comm, &requests[peer]);
    for (int peer = 0; peer < group.peers; peer++) {
        MPI_Recv(&peer_entered_ns, 1, MPI_LONG_LONG, peer, 0, group.comm, MPI_STATUS_IGNORE);
        expect(peer_entered_ns <= left_ns, true);
    }
    MPI_Waitall(group.peers, requests, MPI_STATUSES_IGNORE);
}

static void one_case(void)
{
    test.large = test.in_place = false;
    name_case("barrier");
    run_case(arrive, call_barrier, verify);
}

int main(void)
{
    return run_differential(one_case);
}
