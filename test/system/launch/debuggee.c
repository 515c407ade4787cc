/* With "crash", rank 1 does so while rank 0 waits for it. With "loop", each keeps making a file. */
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) static void meet(int rank, const char *how)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(how, "crash") && rank == 1)
        raise(SIGSEGV);
    while (!strcmp(how, "loop")) {
        fclose(fopen(rank ? "up1" : "up0", "w"));
        poll(NULL, 0, 20);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    meet(rank, argc > 1 ? argv[1] : "");
    if (argc > 1)
        printf("%d words, %s input\n", argc, getchar() == EOF ? "no" : "some");
    return MPI_Finalize();
}
