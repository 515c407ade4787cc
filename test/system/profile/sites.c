/* The same call with the same arguments from two lines, which are inlined in several places. */
#include <mpi.h>

#define SELF &out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE

static int out, in;

static inline void often(void)
{
    MPI_Sendrecv(SELF); /* often */
    out++;
}

static inline void seldom(void)
{
    MPI_Sendrecv(SELF); /* seldom */
    out--;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 1500; i++) {
        often();
        if (i % 500 == 499)
            seldom();
        often();
    }
    if (rank == 0)
        MPI_Send(&out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
