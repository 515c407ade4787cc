/* Repeats a step of the kernel "self" at 8 bytes, for an instruction counter.
 *
 *   steps COUNT */
#include "kernel.h"

int main(int argc, char **argv)
{
    require(argc == 2, "usage: steps COUNT");
    MPI_Init(&argc, &argv);
    const struct kernel *kernel = message_kernels;
    while (strcmp(kernel->name, "self") != 0)
        kernel++;
    struct worker worker = {.comm = MPI_COMM_WORLD, .rank = world_rank(), .bytes = 8};
    kernel->open(&worker, kernel->options);
    for (long steps = strtol(argv[1], NULL, 10); steps > 0; steps--, worker.round++)
        kernel->step(&worker);
    buffers_free(&worker);
    return MPI_Finalize();
}
