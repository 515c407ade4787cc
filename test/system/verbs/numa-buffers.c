/* Buffers that serial code has used on NUMA node 0 follow a thread on node 1 that takes over.
 * ranks: 2
 * configurations: shm ofi
 * env: MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp MEP_PIN_DOMAIN=off MEP_ENDPOINTS=4
 */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_setaffinity
#include "../../support/endpoint.h"
#include <omp.h>
#include <sched.h>

/* Enough to earn a lane and fill it, and to take an endpoint from its owner. */
enum { BYTES = 4 * KIB, ROUNDS = 400, RING_PAGES = 64 };

static void move_to_node(int node)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(2 * node + rank, &cpus);
    expect(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

static void talk(MPI_Comm comm, int rounds)
{
    char *received = blank(BYTES);
    for (int round = 0; round < rounds; round++) {
        MPI_Sendrecv(payload(rank, round), BYTES, MPI_BYTE, 1 - rank, 0, received, BYTES, MPI_BYTE,
                     1 - rank, 0, comm, MPI_STATUS_IGNORE);
        expect_received(received, payload(1 - rank, round), BYTES);
    }
    free(received);
}

/* Of the mappings that are meant for node 1, the pages that are on the node with this label. */
static long pages_on(const char *label)
{
    char line[1024];
    long pages = 0;
    FILE *maps = fopen("/proc/self/numa_maps", "r");
    expect(maps != NULL, true);
    while (fgets(line, sizeof line, maps)) {
        const char *count = strstr(line, label);
        if (count && strstr(line, " prefer:1 ")) {
            pages += strtol(count + strlen(label), NULL, 10);
            fputs(line, stdout);
        }
    }
    fclose(maps);
    return pages;
}

int main(void)
{
    /* MPI_Init places the endpoints too, and comes before the rank is known. */
    cpu_set_t first_node;
    CPU_ZERO(&first_node);
    CPU_SET(0, &first_node);
    CPU_SET(1, &first_node);
    expect(sched_setaffinity(0, sizeof first_node, &first_node), 0);
    start(MPI_THREAD_MULTIPLE);
    move_to_node(0);
    MPI_Comm early[] = {duplicate(MPI_COMM_WORLD), duplicate(MPI_COMM_WORLD)};
    /* From here on MEP knows that the program has threads. */
#pragma omp parallel num_threads(2)
    {
        move_to_node(omp_get_thread_num());
        talk(early[omp_get_thread_num()], 2);
    }

    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    talk(comm, ROUNDS);
    expect(reported(comm, "mep_endpoint_numa_node"), 0);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        talk(comm, ROUNDS);

    expect(reported(comm, "mep_endpoint_numa_node"), 1);
    /* A neighbour's page faults also map a few pages around them, which then cannot move. */
    long near = pages_on(" N1="), far = pages_on(" N0=");
    expect(near >= RING_PAGES && far < RING_PAGES / 2, true);
    MPI_Finalize();
    return 0;
}
