/* talker MODE NAME: two ranks that make the file NAME.up once they are connected.
 *   stream   they exchange checked messages of all sizes until the file "stop" exists
 *   listen   rank 0 only receives, while rank 1 stays outside MPI until then
 *   flood    the same, but rank 0 has also sent more than rank 1's kernel takes */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

enum { MAX_WORDS = 1 << 17, FLOOD = 2000, FLOOD_WORDS = 2048 };

static int rank;
static unsigned out[MAX_WORDS], in[MAX_WORDS];

static void fill(unsigned serial, int words)
{
    for (int i = 0; i < words; i++)
        out[i] = serial * 2654435761U + i;
}

static void check(unsigned serial, int words, const MPI_Status *status)
{
    int count;
    MPI_Get_count(status, MPI_UNSIGNED, &count);
    fill(serial, words);
    if (count != words || memcmp(in, out, words * sizeof *in) != 0) {
        fprintf(stderr, "message %u is wrong\n", serial);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
}

static void exchange(unsigned serial)
{
    MPI_Status status;
    int words = 1 << serial % 18;
    fill(serial, words);
    MPI_Sendrecv(out, words, MPI_UNSIGNED, 1 - rank, 0, in, MAX_WORDS, MPI_UNSIGNED, 1 - rank, 0,
                 MPI_COMM_WORLD, &status);
    check(serial, words, &status);
}

static void stream(void)
{
    for (int stop = 0, serial = 0; !stop; serial++) {
        exchange(serial);
        stop = !access("stop", F_OK) && serial % 18 == 17;
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
        thrd_sleep(&(struct timespec){0, 1000000}, NULL);
    }
}

static void wait_for_busy_rank(int sends)
{
    static MPI_Request requests[FLOOD];
    MPI_Status status;
    fill(1, FLOOD_WORDS);
    for (int i = 0; rank == 0 && i < sends; i++)
        MPI_Isend(out, FLOOD_WORDS, MPI_UNSIGNED, 1, 1, MPI_COMM_WORLD, &requests[i]);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 2, MPI_COMM_WORLD, &status);
        MPI_Waitall(sends, requests, MPI_STATUSES_IGNORE);
        return;
    }
    while (access("stop", F_OK))
        thrd_sleep(&(struct timespec){0, 50000000}, NULL);
    for (int i = 0; i < sends; i++) {
        MPI_Recv(in, MAX_WORDS, MPI_UNSIGNED, 0, 1, MPI_COMM_WORLD, &status);
        check(1, FLOOD_WORDS, &status);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, 2, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    char name[100];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(0);
    snprintf(name, sizeof name, "%s.up", argv[2]);
    FILE *file = rank ? NULL : fopen(name, "w");
    if (file)
        fclose(file);
    if (!strcmp(argv[1], "stream"))
        stream();
    else
        wait_for_busy_rank(strcmp(argv[1], "flood") ? 0 : FLOOD);
    return MPI_Finalize();
}
