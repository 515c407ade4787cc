/* Prints the algorithm that a broadcast of each given length takes. */
#include "../forced.h"

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    for (int i = 1; i < argc; i++) {
        int bytes = (int)strtol(argv[i], NULL, 10);
        void *data = blank(bytes);
        if (rank == 0)
            memcpy(data, payload(0, i), bytes);
        for (int call = 0; call < 10; call++)
            MPI_Bcast(data, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        expect_received(data, payload(0, i), bytes);
        free(data);
        if (rank == 0)
            printf("%d %s\n", bytes, last_algorithm(MPI_COMM_WORLD));
    }
    return MPI_Finalize();
}
