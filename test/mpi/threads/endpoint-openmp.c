/* Under thread split, an endpoint is tied to the OpenMP thread that uses it, and its memory is
 * placed. llvm-openmp.sh runs this with LLVM's runtime too.
 * ranks: 2
 * env: MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp
 * configurations: shm ofi
 */
#include "../../support/endpoint.h"
#include <omp.h>

enum { THREADS = 3 };

static bool numa_node_exists(int node)
{
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/node/node%d/cpulist", node);
    FILE *file = fopen(path, "r");
    if (file)
        fclose(file);
    return file || node == 0; /* a kernel without NUMA lists none */
}

int main(void)
{
    MPI_Comm comms[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int c = 0; c < THREADS; c++) {
        comms[c] = duplicate(MPI_COMM_WORLD);
        expect(agreed_endpoint(comms[c]), c + 1);
        expect(reported(comms[c], "mep_endpoint_thread"), ABSENT);
    }

    /* Backwards, so that no thread's number can be guessed from its endpoint's. */
#pragma omp parallel num_threads(THREADS)
    {
        expect(omp_get_num_threads(), THREADS);
        expect_working(comms[THREADS - 1 - omp_get_thread_num()]);
    }

    for (int c = 0; c < THREADS; c++) {
        expect(reported(comms[c], "mep_endpoint_thread"), THREADS - 1 - c);
        expect(numa_node_exists(reported(comms[c], "mep_endpoint_numa_node")), true);
    }
    for (int c = 0; c < THREADS; c++)
        MPI_Comm_free(&comms[c]);
    return MPI_Finalize();
}
