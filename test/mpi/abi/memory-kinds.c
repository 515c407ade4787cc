/* MPI 4.1's memory allocation kinds, in the infos of sessions, communicators, windows and files.
 * ranks: 2
 * configurations: shm
 * env: MEP_CUDA=off
 */
#include "../../support/check.h"

#define SUPPORTED "mpi_memory_alloc_kinds"
#define ASSERTED "mpi_assert_memory_alloc_kinds"

/* Frees the info. `asserted` is NULL if there must be no such key. */
#define expect_kinds(get_info, object, supported, asserted)                                        \
    do {                                                                                           \
        MPI_Info used;                                                                             \
        get_info(object, &used);                                                                   \
        expect(says(used, SUPPORTED, supported), true);                                            \
        expect(says(used, ASSERTED, asserted), true);                                              \
        MPI_Info_free(&used);                                                                      \
    } while (0)

static MPI_Info wish;

static bool says(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int room = sizeof value, found;
    MPI_Info_get_string(info, key, &room, value, &found);
    return expected ? found && !strcmp(value, expected) : !found;
}

static MPI_Info with(const char *key, const char *value)
{
    MPI_Info_set(wish, key, value);
    return wish;
}

static void derived_from(MPI_Comm parent, const char *kinds)
{
    MPI_Comm comm;
    expect_kinds(MPI_Comm_get_info, parent, kinds, NULL);
    MPI_Comm_dup_with_info(parent, with(ASSERTED, "system,mpi:alloc_mem"), &comm);
    MPI_Comm_set_info(comm, with(ASSERTED, "system,rocm:device"));
    expect_kinds(MPI_Comm_get_info, comm, kinds, "system,mpi:alloc_mem");
    MPI_Comm_set_info(comm, with(ASSERTED, ""));
    expect_kinds(MPI_Comm_get_info, comm, kinds, "");
    MPI_Comm_free(&comm);
    comm = duplicate(parent); /* with the same handle */
    expect_kinds(MPI_Comm_get_info, comm, kinds, NULL);
    MPI_Comm_free(&comm);

    MPI_Win win;
    MPI_Win_create_dynamic(with(ASSERTED, "system"), parent, &win);
    expect_kinds(MPI_Win_get_info, win, kinds, "system");
    MPI_Win_set_info(win, with(ASSERTED, "mpi"));
    expect_kinds(MPI_Win_get_info, win, kinds, "mpi");
    MPI_Win_free(&win);

    MPI_File file;
    const char *own = rank ? "mpi" : "system";
    MPI_File_open(parent, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, with(ASSERTED, own), &file);
    expect_kinds(MPI_File_get_info, file, kinds, own);
    MPI_File_set_info(file, with(ASSERTED, "mpi:win_allocate"));
    expect_kinds(MPI_File_get_info, file, kinds, "mpi:win_allocate");
    MPI_File_close(&file);
    MPI_Info_delete(wish, ASSERTED);
}

static void in_session(MPI_Info request, const char *kinds)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(request, MPI_ERRORS_ARE_FATAL, &session);
    expect_kinds(MPI_Session_get_info, session, kinds, NULL);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "kinds", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    derived_from(comm, kinds);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Info_create(&wish);
    derived_from(MPI_COMM_WORLD, "mpi,system");
    in_session(with(SUPPORTED, "system, mpi:win_allocate:alloc_mem,cuda,system:x,mpi:,,level_zero"),
               "mpi,system,mpi:win_allocate:alloc_mem");
    in_session(MPI_INFO_NULL, "mpi,system");
    MPI_Info_free(&wish);
    return MPI_Finalize();
}
