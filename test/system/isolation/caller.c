/*   caller open FILE      writes the name of a port, and ends
 *   caller accept FILE    writes it, and accepts one job, which must be the one that says so
 *   caller stale FILE     connects to a port whose job has ended, which must fail
 *   caller connect FILE   connects */
#include "../../support/check.h"

static void store(const char *path, const char *port)
{
    FILE *file = fopen("port.new", "w");
    expect(file && fputs(port, file) >= 0 && !fclose(file) && !rename("port.new", path), true);
}

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "", word[16] = "";
    MPI_Comm between;
    expect(argc, 3);
    start(MPI_THREAD_SINGLE);
    bool accepts = !strcmp(argv[1], "accept"), stale = !strcmp(argv[1], "stale");
    if (accepts || !strcmp(argv[1], "open")) {
        MPI_Open_port(MPI_INFO_NULL, port);
        store(argv[2], port);
    } else {
        MPI_Info soon;
        FILE *file = fopen(argv[2], "r");
        expect(file && fgets(port, sizeof port, file) && !fclose(file), true);
        MPI_Info_create(&soon);
        MPI_Info_set(soon, "timeout", stale ? "1" : "30");
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        expect(class_of(MPI_Comm_connect(port, soon, 0, MPI_COMM_WORLD, &between)),
               stale ? MPI_ERR_PORT : MPI_SUCCESS);
        MPI_Info_free(&soon);
        if (!stale) {
            MPI_Send(argv[1], sizeof "connect", MPI_CHAR, 0, 0, between);
            MPI_Comm_disconnect(&between);
        }
    }
    if (accepts) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &between);
        MPI_Recv(word, sizeof word, MPI_CHAR, 0, 0, between, MPI_STATUS_IGNORE);
        expect(strcmp(word, "connect"), 0);
        MPI_Comm_disconnect(&between);
    }
    return MPI_Finalize();
}
