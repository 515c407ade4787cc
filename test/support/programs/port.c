/* One of two jobs that were started apart: "port accept FILE" or "port connect FILE". */
#include "../ring.h"
#include <threads.h>

static void expect_refusal(const char *port)
{
    MPI_Comm none;
    MPI_Info soon;
    MPI_Info_create(&soon);
    MPI_Info_set(soon, "timeout", "1");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Comm_connect(port, soon, 0, MPI_COMM_WORLD, &none)), MPI_ERR_PORT);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Info_free(&soon);
}

static void publish(const char *path, const char *port)
{
    FILE *file = fopen("port.new", "w");
    expect(file && fputs(port, file) >= 0 && !fclose(file) && !rename("port.new", path), true);
}

static void look_up(const char *path, char *port)
{
    FILE *file;
    while (!(file = fopen(path, "r")))
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    expect(fgets(port, MPI_MAX_PORT_NAME, file) && !fclose(file), true);
}

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm between, merged;
    expect(argc, 3);
    bool accepts = strcmp(argv[1], "accept") == 0;
    start(accepts ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    if (accepts) {
        if (rank == 0) {
            MPI_Open_port(MPI_INFO_NULL, port);
            publish(argv[2], port);
        }
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &between);
    } else {
        expect_refusal("no port at all");
        expect_refusal("tag#0$connentry#0123$");
        expect_refusal("tag#0$connentry#a!b$");
        MPI_Open_port(MPI_INFO_NULL, port);
        expect_refusal(port); /* nobody accepts on it */
        MPI_Close_port(port);
        look_up(argv[2], port);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &between);
    }
    MPI_Intercomm_merge(between, accepts, &merged);
    for (int i = 0; i < LENGTH(typical_sizes); i++)
        exchange(ring_of(merged), typical_sizes[i], i);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&between);
    return MPI_Finalize();
}
