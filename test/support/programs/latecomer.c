/* Ranks that begin sessions at different times. The argument is what the last rank does:
 *
 *   never     ends without MPI
 *   missed    the same, and the others then name it in a group
 *   session   begins a session once the others have used a communicator of their own
 *   init      calls MPI_Init then, and the others follow
 *   after     begins a session once the others have exited MPI for good
 *
 * With "waits", rank 0 is in MPI_Init while the others do the same as for "init". */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for usleep
#include "../session.h"
#include <fcntl.h>
#include <unistd.h>

enum { LONG_INTS = 300000, CALLS = 20 };

static void signal_by(const char *file)
{
    expect(close(creat(file, 0600)), 0);
}

static void await(const char *file)
{
    while (access(file, F_OK))
        usleep(10000);
}

static MPI_Group range_of(MPI_Session session, int first, int last)
{
    MPI_Group world, group;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{first, last, 1}}, &group);
    MPI_Group_free(&world);
    return group;
}

static int create(MPI_Session session, int first, int last, MPI_Comm *comm)
{
    MPI_Group group = range_of(session, first, last);
    int error = MPI_Comm_create_from_group(group, "range", MPI_INFO_NULL, MPI_ERRORS_RETURN, comm);
    MPI_Group_free(&group);
    return error;
}

/* Enough calls for the collectives to take shared memory, on two endpoints. */
static void use(MPI_Comm parent)
{
    static int out[LONG_INTS], in[LONG_INTS];
    int own, count, sum, cell = -1;
    MPI_Comm comm;
    MPI_Win window;
    MPI_Comm_dup(parent, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &count);
    int next = (own + 1) % count, previous = (own + count - 1) % count;
    for (int i = 0; i < CALLS; i++) {
        MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
        expect(sum, count * (count - 1) / 2);
    }
    for (int i = 0; i < LONG_INTS; i++)
        out[i] = i + own;
    MPI_Sendrecv(out, LONG_INTS, MPI_INT, next, 0, in, LONG_INTS, MPI_INT, previous, 0, comm,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < LONG_INTS; i++)
        expect(in[i], i + previous);
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&own, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    expect(cell, previous);
    MPI_Comm_free(&comm);
}

static void use_range(MPI_Session session, int first, int last)
{
    MPI_Comm comm;
    expect(create(session, first, last, &comm), MPI_SUCCESS);
    use(comm);
    MPI_Comm_free(&comm);
}

static void use_world(void)
{
    MPI_Init(NULL, NULL);
    use(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void signal_exit(void)
{
    signal_by("exited");
}

int main(int argc, char **argv)
{
    MPI_Session session;
    MPI_Comm comm;
    expect(argc, 2);
    const char *mode = argv[1];
    const char *number = getenv(getenv("PMI_RANK") ? "PMI_RANK" : "PMI_ID");
    if (!number)
        return EXIT_FAILURE;
    rank = (int)strtol(number, NULL, 10);
    int first = !strcmp(mode, "waits"), last = 2;
    bool inits = first || !strcmp(mode, "init");

    if (rank == last && (!strcmp(mode, "never") || !strcmp(mode, "missed")))
        return 0;
    if (rank == last)
        await(strcmp(mode, "after") ? "used" : "exited");
    if (inits && (rank == last || rank < first)) {
        use_world();
        return 0;
    }

    /* This runs after MPI's own handler. */
    atexit(signal_exit);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    use_range(session, rank, rank);
    if (rank < last)
        use_range(session, first, last - 1);
    signal_by("used");
    if (!strcmp(mode, "session"))
        use_range(session, 0, last);
    if (!strcmp(mode, "missed"))
        expect(class_of(create(session, 0, last, &comm)), MPI_ERR_GROUP);
    if (inits)
        use_world();
    return MPI_Session_finalize(&session);
}
