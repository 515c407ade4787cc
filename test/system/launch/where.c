/* Prints "RANK/SIZE HOST node=RANKS app=N cpus=LIST" for every rank, in order. With the argument
 * "spawn N", it first starts N more, which print the same after "child". */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LINE_BYTES = 512 };

static void read_cpus(char cpus[LINE_BYTES])
{
    char line[LINE_BYTES];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "Cpus_allowed_list: %s", cpus);
    if (status)
        fclose(status);
}

int main(int argc, char **argv)
{
    int rank, size, on_node, *app, found;
    struct utsname host;
    char cpus[LINE_BYTES] = "", line[LINE_BYTES];
    MPI_Comm node, parent, children = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&parent);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &on_node);
    MPI_Comm_free(&node);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &found);
    if (argc == 3 && !strcmp(argv[1], "spawn"))
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, atoi(argv[2]), MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &children, MPI_ERRCODES_IGNORE);

    uname(&host);
    read_cpus(cpus);
    snprintf(line, sizeof line, "%s%d/%d %s node=%d app=%d cpus=%.300s",
             parent == MPI_COMM_NULL ? "" : "child ", rank, size, host.nodename, on_node,
             found ? *app : 0, cpus);
    char(*lines)[LINE_BYTES] = calloc(size, sizeof *lines);
    MPI_Gather(line, LINE_BYTES, MPI_CHAR, lines, LINE_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
    /* Not puts, whose two writes another job's output could part. */
    for (int r = 0; rank == 0 && r < size; r++)
        printf("%.*s\n", LINE_BYTES, lines[r]);
    fflush(stdout);
    free(lines);

    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    if (children != MPI_COMM_NULL)
        MPI_Comm_disconnect(&children);
    return MPI_Finalize();
}
