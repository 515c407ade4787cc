/* How far apart the two workers of a job are: the time that a cache line takes between them. The
 * host of a virtual machine changes that for seconds at a time, and times on a node with it. The
 * lines lie in the file that BENCH_LINES names, so the library under test has no part in it. */
#include "kernel.h"

#include <fcntl.h>
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TRIPS = 40, TRIES = 5, SPINS_PER_YIELD = 100000 };

static struct side {
    _Alignas(128) atomic_long trips;
} * sides;

static double bounce_ns(int side)
{
    double least_s = 1;
    long trips = atomic_load(&sides[side].trips);
    for (int try = 0; try < TRIES; try++) {
        double start = now_s();
        for (int trip = 0; trip < TRIPS; trip++) {
            for (long spins = 1; atomic_load(&sides[!side].trips) < trips + side; spins++) {
                if (spins % SPINS_PER_YIELD == 0)
                    sched_yield();
            }
            atomic_store_explicit(&sides[side].trips, ++trips, memory_order_release);
        }
        double seconds = now_s() - start;
        least_s = seconds < least_s ? seconds : least_s;
    }
    return least_s * 1e9 / (2 * TRIPS);
}

double distance_ns(int threads)
{
    const char *path = getenv("BENCH_LINES");
    int rank = world_rank();
    double ns = 0;
    if (!path || world_size() * threads != 2)
        return 0;
    if (!sides) {
        int file = open(path, O_RDWR);
        sides = mmap(NULL, 2 * sizeof *sides, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        require(sides != MAP_FAILED, "cannot map BENCH_LINES");
        close(file);
    }
#pragma omp parallel num_threads(threads) reduction(max : ns)
    ns = bounce_ns(rank + omp_get_thread_num());
    return ns;
}
