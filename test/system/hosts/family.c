/*   family COMMAND    spawns two children, writes the name of a port to the file "port", and runs
 *                     the command while they live
 *   family name       connects to the port that the file "name" holds */
#include "../../support/check.h"

static void connect_to(const char *path)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm other;
    FILE *file = fopen(path, "r");
    expect(file && fgets(port, sizeof port, file) && !fclose(file), true);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

static void run(const char *command)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    FILE *file = fopen("port", "w");
    expect(file && fputs(port, file) >= 0 && !fclose(file), true);
    expect(system(command), 0); /* NOLINT */
    MPI_Close_port(port);
}

int main(int argc, char **argv)
{
    MPI_Comm other, all;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&other);
    bool is_child = other != MPI_COMM_NULL;
    if (!is_child && argc > 1 && !strcmp(argv[1], "name"))
        connect_to(argv[1]);
    if (!is_child)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, is_child, &all);
    MPI_Barrier(all);
    if (!is_child && rank == 0)
        run(argv[1]);
    MPI_Barrier(all);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
