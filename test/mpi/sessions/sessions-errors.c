/* An error of a constructor goes to the handler that it was given, and one of a session's group to
 * the session's. The program goes on. A session's queries answer as the standard says.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/raised.h"

static MPI_Session begin_after_refusals(void)
{
    const char *unknown[] = {"MPI_THREAD_SERIALISED", "3", "MPI_THREAD_MULTIPLE,"};
    MPI_Errhandler handler;
    MPI_Session session;
    MPI_Info wish;
    MPI_Session_create_errhandler(note_error, &handler);
    MPI_Info_create(&wish);
    for (int i = 0; i < LENGTH(unknown); i++) {
        MPI_Info_set(wish, "thread_level", unknown[i]);
        expect(class_of(MPI_Session_init(wish, MPI_ERRORS_RETURN, &session)), MPI_ERR_ARG);
        expect_raised(MPI_Session_init(wish, handler, &session), MPI_ERR_ARG, MPI_SESSION_NULL);
        expect(session, MPI_SESSION_NULL);
    }
    expect_raised(MPI_Session_init(MPI_INFO_NULL, handler, NULL), MPI_ERR_ARG, MPI_SESSION_NULL);
    expect_raised(MPI_Session_init(MPI_COMM_SELF, handler, &session), MPI_ERR_INFO,
                  MPI_SESSION_NULL);
    MPI_Info_set(wish, "thread_level", "MPI_THREAD_FUNNELED");
    expect(MPI_Session_init(wish, handler, &session), MPI_SUCCESS);
    MPI_Info_free(&wish);
    MPI_Errhandler_free(&handler);
    return session;
}

static void expect_own_handler(MPI_Comm *comm)
{
    expect_raised(MPI_Send(NULL, 0, MPI_INT, 2, 0, *comm), MPI_ERR_RANK, *comm);
    MPI_Comm_free(comm);
}

static void constructors(MPI_Group world)
{
    MPI_Errhandler handler;
    MPI_Group own, other;
    MPI_Comm comm;
    MPI_Comm_create_errhandler(note_error, &handler);
    expect(
        class_of(MPI_Comm_create_from_group(world, NULL, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm)),
        MPI_ERR_ARG);
    expect_raised(MPI_Comm_create_from_group(MPI_GROUP_NULL, "a", MPI_INFO_NULL, handler, &comm),
                  MPI_ERR_GROUP, MPI_COMM_NULL);
    MPI_Comm_create_from_group(world, "a", MPI_INFO_NULL, handler, &comm);
    expect_own_handler(&comm);

    MPI_Group_incl(world, 1, &rank, &own);
    MPI_Group_excl(world, 1, &rank, &other);
    expect_raised(
        MPI_Intercomm_create_from_groups(own, 0, other, 0, NULL, MPI_INFO_NULL, handler, &comm),
        MPI_ERR_ARG, MPI_COMM_NULL);
    MPI_Intercomm_create_from_groups(own, 0, other, 0, "b", MPI_INFO_NULL, handler, &comm);
    expect_own_handler(&comm);
    MPI_Group_free(&other);
    MPI_Group_free(&own);
    MPI_Errhandler_free(&handler);
}

static void process_sets(MPI_Session session)
{
    char name[MPI_MAX_PSET_NAME_LEN];
    int length = sizeof name, found;
    MPI_Info info;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    expect(strcmp(name, "mpi://WORLD"), 0);
    expect(length, sizeof "mpi://WORLD");
    length = 4;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    expect(strcmp(name, "mpi"), 0);
    expect(length, sizeof "mpi://WORLD");

    MPI_Session_get_pset_info(session, "mpi://world", &info);
    MPI_Info_get(info, "mpi_size", sizeof name - 1, name, &found);
    expect(found && strcmp(name, "2") == 0, true);
    MPI_Info_free(&info);
    expect_raised(MPI_Session_get_pset_info(session, "mpi://NONE", &info), MPI_ERR_ARG, session);
}

/* These belong to no object, so MPI_COMM_SELF comes before MPI_COMM_WORLD. */
static void wrong_handlers(void)
{
    MPI_Errhandler for_comms;
    MPI_Session session;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    note_errors_of(MPI_COMM_SELF);
    MPI_Comm_get_errhandler(MPI_COMM_SELF, &for_comms);
    expect_raised(MPI_Session_init(MPI_INFO_NULL, for_comms, &session), MPI_ERR_ARG, MPI_COMM_SELF);
    expect_raised(MPI_Session_init(MPI_INFO_NULL, MPI_ERRHANDLER_NULL, &session),
                  MPI_ERR_ERRHANDLER, MPI_COMM_SELF);
    MPI_Errhandler_free(&for_comms);
    MPI_Finalize();
}

int main(void)
{
    MPI_Session session = begin_after_refusals();
    MPI_Group world, part, none;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    constructors(world);
    process_sets(session);

    MPI_Group_incl(world, 1, &rank, &part);
    expect_raised(MPI_Group_incl(part, 1, (int[]){1}, &none), MPI_ERR_RANK, session);
    expect_raised(MPI_Group_union(world, MPI_GROUP_NULL, &none), MPI_ERR_GROUP, session);
    MPI_Group_free(&part);
    MPI_Group_free(&world);
    wrong_handlers();
    return MPI_Session_finalize(&session);
}
