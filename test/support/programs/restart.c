/* Calls MPI_Finalize, and then sums the ranks in a session. The argument is what happens besides:
 * "spawn" before and after, rank 1 "leaves" in between or "dies" in the session, it spawns a
 * "script" of two programs, it "nests" a program by system(), or for any other word nothing. */
#include "../session.h"
#include <unistd.h>

static void spawn(char *program, char *arguments[], MPI_Comm comm)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, comm, &children, MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv)
{
    MPI_Session session;
    MPI_Comm parent;
    int sum;
    expect(argc, 2);
    bool spawns = strcmp(argv[1], "spawn") == 0;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    if (spawns)
        spawn(argv[0], (char *[]){"nothing", NULL}, MPI_COMM_WORLD);
    if (strcmp(argv[1], "script") == 0)
        spawn("sh", (char *[]){"-c", "./restart child && ./restart orphan", NULL}, MPI_COMM_WORLD);
    if (strcmp(argv[1], "nests") == 0)
        expect(system("./restart nested") != 0, true); // NOLINT(cert-env33-c)
    MPI_Finalize();
    if (rank == 1 && strcmp(argv[1], "leaves") == 0)
        return 0;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (rank == 1 && strcmp(argv[1], "dies") == 0)
        _exit(3);
    MPI_Comm comm = comm_of(session, "mpi://WORLD");
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    if (spawns)
        spawn(argv[0], (char *[]){"nothing", NULL}, comm);
    printf("%s: %d\n", argv[1], sum);
    return MPI_Session_finalize(&session);
}
