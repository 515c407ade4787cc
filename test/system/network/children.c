/* Short jobs are spawned two at a time, and end while their parent goes on. */
#include "../../support/check.h"

enum { ROUNDS = 20, AT_ONCE = 2 };

int main(int argc, char **argv)
{
    (void)argc;
    MPI_Comm parent, children[AT_ONCE];
    start(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Barrier(parent);
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < AT_ONCE; i++)
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                           &children[i], MPI_ERRCODES_IGNORE);
        for (int i = 0; i < AT_ONCE; i++) {
            MPI_Barrier(children[i]);
            MPI_Comm_disconnect(&children[i]);
        }
    }
    return MPI_Finalize();
}
