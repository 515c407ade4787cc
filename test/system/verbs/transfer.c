/* "transfer BYTES [ROUNDS]": two ranks swap messages of that length, and check the last. */
#include "../../support/check.h"

int main(int argc, char **argv)
{
    expect(argc >= 2, true);
    int bytes = atoi(argv[1]), rounds = argc > 2 ? atoi(argv[2]) : 1;
    start(MPI_THREAD_SINGLE);
    char *sent = malloc(bytes), *received = blank(bytes);
    memset(sent, 'a' + rank, bytes);
    for (int round = 0; round < rounds; round++)
        MPI_Sendrecv(sent, bytes, MPI_BYTE, 1 - rank, 0, received, bytes, MPI_BYTE, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    memset(sent, 'b' - rank, bytes);
    expect(memcmp(sent, received, bytes), 0);
    free(sent);
    free(received);
    MPI_Finalize();
    return 0;
}
