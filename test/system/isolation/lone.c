/*   lone send N     rank 1 sends N bytes to rank 0, then cancels a send of them, then has a window
 *                   of them, and says when it has done each
 *   lone ignore N   rank 1 sends N bytes that must not arrive; rank 0's own traffic goes on */
#include "../../support/check.h"

static void send_once(char *data, int bytes)
{
    MPI_Request request;
    MPI_Status status;
    if (rank == 0) {
        MPI_Recv(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        puts("delivered");
    } else {
        printf("buffer %p\n", (void *)data);
        MPI_Ssend(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        puts("sent");
        MPI_Issend(data, bytes, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        expect(was_cancelled(&status), true);
        puts("cancelled");
    }
    MPI_Win window;
    MPI_Win_create(data, rank ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_free(&window);
    if (rank == 1)
        puts("freed");
}

/* Rank 1's frames are out of step after the one that was replaced, so only rank 0 sends then. */
static void ignore(char *data, int bytes)
{
    int found = 0;
    if (rank == 1) {
        MPI_Send(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(data, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    for (double end = MPI_Wtime() + 0.5; !found && MPI_Wtime() < end;)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    expect(found, false);
    MPI_Send(data, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    expect(argc, 3);
    start(MPI_THREAD_SINGLE);
    /* Whole lines, so that those of the two ranks do not mix. */
    static char lines[BUFSIZ];
    setvbuf(stdout, lines, _IOLBF, sizeof lines);
    int bytes = (int)strtol(argv[2], NULL, 10);
    char *data = blank(bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    (strcmp(argv[1], "send") ? ignore : send_once)(data, bytes);
    free(data);
    return MPI_Finalize();
}
