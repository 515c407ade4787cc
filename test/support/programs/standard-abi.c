/* Two ranks on the standard ABI: everything that libmpi_abi converts. It uses nothing of MEP's, and
 * so can be built on any header of that ABI. */
#include "../check.h"

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define expect_same(a, b) expect((a) == (b), true)
#define refused(error_class, call) expect(class_of(call), error_class)

enum { MANY = 700, UNTOUCHED = 12345 }; /* more than the arrays on the layer's stack take */

static int peer;

/* Some of the standard's numbers, which no build of ours may change. */
static void numbers(void)
{
    int major, minor;
    MPI_Abi_get_version(&major, &minor);
    expect(major == 1 && minor == 0 && MPI_ABI_VERSION == 1, true);
    expect(sizeof(MPI_Status), 32);
    expect(MPI_Comm_toint(WORLD), 0x101);
    expect(MPI_Type_toint(MPI_UINT64_T), 0x259);
    expect(MPI_File_toint(MPI_FILE_NULL), 0x118);
    expect(MPI_ERR_ABI == 62 && MPI_PROC_NULL == -3 && MPI_MODE_NOSUCCEED == 16384, true);
    MPI_Query_thread(&major);
    expect(major, MPI_THREAD_MULTIPLE);
}

static int attribute(int keyval)
{
    int *value, found;
    MPI_Comm_get_attr(WORLD, keyval, &value, &found);
    expect(found, true);
    return *value;
}

static void messages(void)
{
    int got[MANY], index, flag;
    MPI_Request requests[2 * MANY + 1];
    MPI_Status status = {.MPI_ERROR = UNTOUCHED}, statuses[2 * MANY + 1];
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, 7, got, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 &status);
    expect_status(&status, peer, 7, sizeof(int));
    expect(status.MPI_ERROR, UNTOUCHED);
    MPI_Recv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    MPI_Status_get_source(&status, &index);
    expect(index, MPI_PROC_NULL);
    MPI_Status_set_tag(&status, -1);
    MPI_Status_set_elements(&status, MPI_SHORT, 3);
    expect_status(&status, MPI_PROC_NULL, -1, 6);

    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&got[i], 1, MPI_INT, peer, i, WORLD, &requests[i]);
        MPI_Isend(&rank, 1, MPI_INT, peer, i, WORLD, &requests[MANY + i]);
    }
    requests[2 * MANY] = MPI_REQUEST_NULL;
    MPI_Waitall(LENGTH(requests), requests, statuses);
    for (int i = 0; i < MANY; i++) {
        expect(got[i], peer);
        expect_status(&statuses[i], peer, i, sizeof(int));
        expect(requests[i] == MPI_REQUEST_NULL && requests[MANY + i] == MPI_REQUEST_NULL, true);
    }
    expect_status(&statuses[2 * MANY], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);

    MPI_Recv_init(got, 1, MPI_INT, MPI_ANY_SOURCE, 1, SELF, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Cancel(&requests[1]);
    MPI_Waitany(2, requests, &index, &status);
    expect(index == 1 && was_cancelled(&status) && requests[1] != MPI_REQUEST_NULL, true);
    MPI_Request_free(&requests[1]);
    expect_same(requests[1], MPI_REQUEST_NULL);

    MPI_Message message;
    MPI_Improbe(MPI_PROC_NULL, MPI_ANY_TAG, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    expect_same(message, MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    expect_same(message, MPI_MESSAGE_NULL);

    void *buffer;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(&rank, 1, MPI_INT, 0, 0, SELF);
    MPI_Recv(got, 1, MPI_INT, 0, 0, SELF, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&buffer, &index);
    expect_same(buffer, MPI_BUFFER_AUTOMATIC);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    expect(*count == 1 && *type == MPI_INT, true);
    *(int *)inout += *(int *)in;
}

static void add_twice(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    expect(*count == 1 && *type == MPI_INT, true);
    *(int *)inout = 2 * (*(int *)in + *(int *)inout);
}

static void collectives(void)
{
    MPI_Op ops[3] = {MPI_MAX};
    MPI_Op_create(add, true, &ops[1]);
    MPI_Op_create_c(add_twice, true, &ops[2]);
    for (int i = 0; i < LENGTH(ops); i++) {
        int value = rank + 1;
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, ops[i], WORLD, &request);
        if (i)
            MPI_Op_free(&ops[i]);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(value, ((int[]){2, 3, 6})[i]);
    }
    expect_same(ops[1], MPI_OP_NULL);

    /* A persistent call outlasts the converted array of its types. */
    int values[2] = {rank, rank}, ones[2] = {1, 1}, places[2] = {0, sizeof(int)};
    MPI_Datatype types[2] = {MPI_INT, MPI_INT};
    MPI_Request request;
    MPI_Alltoallw_init(MPI_IN_PLACE, NULL, NULL, NULL, values, ones, places, types, WORLD,
                       MPI_INFO_NULL, &request);
    messages();
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    expect(values[0] == 0 && values[1] == 1, true);

    MPI_Comm across;
    MPI_Intercomm_create(SELF, 0, WORLD, peer, 0, &across);
    MPI_Bcast(&values[rank], 1, MPI_INT, rank ? 0 : MPI_ROOT, across);
    expect(values[rank], 0);
    MPI_Comm_free(&across);
    expect_same(across, MPI_COMM_NULL);
}

static void communicators(void)
{
    MPI_Comm comm;
    MPI_Group group, none;
    int result, sides[2], got[2] = {UNTOUCHED, UNTOUCHED};
    MPI_Comm_split_type(WORLD, MPI_UNDEFINED, 0, MPI_INFO_NULL, &comm);
    expect_same(comm, MPI_COMM_NULL);
    MPI_Comm_split_type(SELF, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    MPI_Comm_compare(comm, SELF, &result);
    expect(result, MPI_CONGRUENT);
    expect_same(MPI_Comm_fromint(MPI_Comm_toint(comm)), comm);
    MPI_Comm_free(&comm);

    MPI_Comm_group(WORLD, &group);
    MPI_Group_difference(group, group, &none);
    expect_same(none, MPI_GROUP_EMPTY);
    MPI_Group_translate_ranks(group, 2, (int[]){MPI_PROC_NULL, 1}, none, sides);
    expect(sides[0] == MPI_PROC_NULL && sides[1] == MPI_UNDEFINED, true);
    MPI_Group_free(&group);

    MPI_Cart_create(WORLD, 1, &size, (int[]){false}, false, &comm);
    MPI_Topo_test(comm, &result);
    expect(result, MPI_CART);
    MPI_Cart_shift(comm, 0, 1, &sides[0], &sides[1]);
    expect(sides[rank] == MPI_PROC_NULL && sides[peer] == peer, true);
    MPI_Datatype types[2] = {MPI_INT, MPI_INT};
    MPI_Neighbor_alltoallw(&rank, (int[]){1, 1}, (MPI_Aint[]){0, 0}, types, got, (int[]){1, 1},
                           (MPI_Aint[]){0, sizeof(int)}, types, comm);
    expect(got[rank] == UNTOUCHED && got[peer] == peer, true);
    MPI_Comm_free(&comm);

    int in, out;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &peer, MPI_UNWEIGHTED, 1, &peer, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, false, &comm);
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &result);
    expect(result, false);
    sides[1] = UNTOUCHED;
    MPI_Dist_graph_neighbors(comm, 2, sides, MPI_UNWEIGHTED, 1, got, MPI_UNWEIGHTED);
    expect(sides[0] == peer && sides[1] == UNTOUCHED, true);
    MPI_Comm_free(&comm);
}

static void datatypes(void)
{
    MPI_Datatype array, both, parts[2];
    MPI_Aint addresses[2];
    MPI_Count counts[2];
    int integers[12], n, combiner;
    const int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},
              blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    MPI_Type_create_darray_c(2, rank, 2, (MPI_Count[]){4, 4}, ways, blocks, (int[]){2, 1},
                             MPI_ORDER_FORTRAN, MPI_DOUBLE_INT, &array);
    MPI_Type_get_contents_c(array, 12, 0, 2, 1, integers, addresses, counts, parts);
    expect(memcmp(&integers[3], ways, sizeof ways), 0);
    expect(memcmp(&integers[5], blocks, sizeof blocks), 0);
    expect(integers[9], MPI_ORDER_FORTRAN);
    expect_same(parts[0], MPI_DOUBLE_INT);

    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 16}, (MPI_Datatype[]){MPI_CHAR, array},
                           &both);
    MPI_Type_commit(&both);
    MPI_Type_get_envelope(both, &n, &n, &n, &combiner);
    expect(combiner, MPI_COMBINER_STRUCT);
    MPI_Type_get_contents(both, 3, 2, 2, integers, addresses, parts);
    expect_same(parts[0], MPI_CHAR);
    MPI_Type_size(parts[1], &n);
    expect(n, 8 * 12);
    MPI_Type_free(&parts[1]);
    MPI_Type_free(&both);
    MPI_Type_free(&array);
    expect_same(array, MPI_DATATYPE_NULL);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &array);
    expect_same(array, MPI_REAL8);
}

static int copy_from_int(MPI_Datatype type, int keyval, void *state, void *in, void *out, int *flag)
{
    expect(type == MPI_INT && keyval == *(int *)state && in == &peer, true);
    *(void **)out = &rank;
    *flag = true;
    return MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)keyval, (void)value;
    *(MPI_Comm *)state = comm;
    return MPI_SUCCESS;
}

static void attributes(void)
{
    expect(attribute(MPI_HOST), MPI_PROC_NULL);
    expect(attribute(MPI_IO), MPI_ANY_SOURCE);
    expect(attribute(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);

    int keyval, found, *value;
    MPI_Comm deleted, copy;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &keyval, &deleted);
    MPI_Comm_set_attr(SELF, keyval, &peer);
    MPI_Comm_get_attr(copy = duplicate(SELF), keyval, &value, &found);
    expect(found && value == &peer, true);
    MPI_Comm_free(&(MPI_Comm){copy});
    expect_same(deleted, copy);
    MPI_Comm_delete_attr(SELF, keyval);
    expect_same(deleted, SELF);
    MPI_Comm_free_keyval(&keyval);
    expect(keyval, MPI_KEYVAL_INVALID);

    MPI_Datatype type;
    MPI_Type_create_keyval(copy_from_int, MPI_TYPE_NULL_DELETE_FN, &keyval, &keyval);
    MPI_Type_set_attr(MPI_INT, keyval, &peer);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_get_attr(type, keyval, &value, &found);
    expect(found && value == &rank, true);
    MPI_Type_free(&type);
    MPI_Type_delete_attr(MPI_INT, keyval);
    MPI_Type_free_keyval(&keyval);
}

static int handled;
static const void *handled_on;

#define HANDLER(kind)                                                                              \
    static void on_##kind(MPI_##kind *object, int *code, ...)                                      \
    {                                                                                              \
        handled = *code;                                                                           \
        handled_on = *object;                                                                      \
    }
HANDLER(Comm)
HANDLER(File)
HANDLER(Session)
HANDLER(Win)

static int query(void *state, MPI_Status *status)
{
    status->MPI_SOURCE = MPI_PROC_NULL;
    status->MPI_TAG = 5;
    MPI_Status_set_cancelled(status, false);
    MPI_Status_set_elements(status, MPI_INT, 2);
    return *(int *)state;
}

static int release(void *state)
{
    *(int *)state = UNTOUCHED;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

static void errors(void)
{
    MPI_Errhandler handler;
    /* A function that comes again takes no more room. */
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_create_errhandler(on_Comm, &handler);
        MPI_Comm_set_errhandler(SELF, handler);
        MPI_Comm_set_errhandler(WORLD, handler);
        MPI_Errhandler_free(&handler);
    }
    for (int code = MPI_ERR_BUFFER; code <= MPI_ERR_ABI; code++) {
        expect(class_of(code), code);
        MPI_Comm_call_errhandler(WORLD, code);
        expect(handled == code && handled_on == WORLD, true);
    }

    /* What is a constant only in the other ABI is none here. */
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int got, state = MPI_SUCCESS;
    refused(MPI_ERR_RANK, MPI_Irecv(&got, 1, MPI_INT, -2, 0, SELF, requests));
    refused(MPI_ERR_TAG, MPI_Irecv(&got, 1, MPI_INT, 0, -1, SELF, requests));
    refused(MPI_ERR_REQUEST, MPI_Wait(&(MPI_Request){MPI_Request_fromint(0x181)}, statuses));
    refused(MPI_ERR_ARG, MPI_Isend(&got, 1, MPI_INT, 0, 0, SELF, NULL));
    refused(MPI_ERR_RANK, MPI_Send(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, SELF));
    refused(MPI_ERR_TYPE, MPI_Send(&got, 1, MPI_DATATYPE_NULL, 0, 0, SELF));
    refused(MPI_ERR_COMM, MPI_Barrier(MPI_Comm_fromint(0x107)));
    refused(MPI_ERR_ARG, MPI_Comm_dup(SELF, NULL));
    expect(class_of(handled) == MPI_ERR_ARG && handled_on == SELF, true);

    MPI_Irecv(&got, 1, MPI_INT, 0, 0, SELF, &requests[0]);
    MPI_Isend(noise, 2, MPI_INT, 0, 0, SELF, &requests[1]);
    refused(MPI_ERR_IN_STATUS, MPI_Waitall(2, requests, statuses));
    refused(MPI_ERR_TRUNCATE, statuses[0].MPI_ERROR);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    MPI_Grequest_start(query, release, cancel, &state, requests);
    MPI_Grequest_complete(requests[0]);
    MPI_Wait(requests, statuses);
    expect_status(statuses, MPI_PROC_NULL, 5, 2 * sizeof(int));
    expect(state, UNTOUCHED);

    MPI_Comm children;
    int codes[3] = {0, 0, UNTOUCHED};
    refused(MPI_ERR_SPAWN, MPI_Comm_spawn("./no-such-program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0,
                                          WORLD, &children, codes));
    expect(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN && codes[2] == UNTOUCHED, true);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_get_errhandler(WORLD, &handler);
    expect_same(handler, MPI_ERRORS_ARE_FATAL);
}

static void windows(void)
{
    MPI_Win win;
    MPI_Errhandler handler;
    int *base, *value, found;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &value, &found);
    expect(*value, MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_get_attr(win, MPI_WIN_MODEL, &value, &found);
    expect(*value, MPI_WIN_UNIFIED);
    MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE, win);
    MPI_Put(&rank, 1, MPI_INT, peer, 0, 1, MPI_INT, win);
    MPI_Put(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, MPI_MODE_NOCHECK, win);
    MPI_Fetch_and_op(NULL, &found, MPI_INT, rank, 0, MPI_NO_OP, win);
    MPI_Win_unlock(rank, win);
    expect(found, peer);

    MPI_Win_create_errhandler(on_Win, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    refused(MPI_ERR_ARG, MPI_Win_lock(234, 0, 0, win));
    expect(class_of(handled) == MPI_ERR_ARG && handled_on == win, true);
    MPI_Win_free(&win);
    expect_same(win, MPI_WIN_NULL);
}

static void files(void)
{
    const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File file;
    MPI_Errhandler handler;
    MPI_Request request;
    int got;
    MPI_File_create_errhandler(on_File, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    refused(MPI_ERR_NO_SUCH_FILE,
            MPI_File_open(SELF, "none", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    expect(handled_on == MPI_FILE_NULL && file == MPI_FILE_NULL, true);
    expect(MPI_File_open(WORLD, "file", mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_get_amode(file, &got);
    expect(got, mode);
    expect_same(MPI_File_fromint(MPI_File_toint(file)), file);
    MPI_File_set_view(file, rank * sizeof(int), MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_iwrite(file, &peer, 1, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_seek(file, -1, MPI_SEEK_CUR);
    MPI_File_read(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    expect(got, peer);
    MPI_File_call_errhandler(file, MPI_ERR_IO);
    expect(handled == MPI_ERR_IO && handled_on == file, true);
    MPI_File_close(&file);
    expect_same(file, MPI_FILE_NULL);

    MPI_File_open(WORLD, "stream", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL,
                  MPI_INFO_NULL, &file);
    expect(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
                             MPI_INFO_NULL),
           MPI_SUCCESS);
    MPI_File_close(&file);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
}

static void sessions(void)
{
    MPI_Session session;
    MPI_Errhandler handler;
    MPI_Group group;
    MPI_Comm comm;
    char tag[MPI_MAX_STRINGTAG_LEN] = "";
    MPI_Session_create_errhandler(on_Session, &handler);
    MPI_Session_init(MPI_INFO_NULL, handler, &session);
    MPI_Errhandler_free(&handler);
    MPI_Session_call_errhandler(session, MPI_ERR_SESSION);
    expect(handled == MPI_ERR_SESSION && handled_on == session, true);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, memset(tag, 'x', sizeof tag - 1), MPI_INFO_NULL,
                               MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    expect_same(session, MPI_SESSION_NULL);
}

static void tools(void)
{
    int provided, count, verbosity, binding, scope;
    MPI_Datatype type;
    expect(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided);
    expect(provided, MPI_THREAD_MULTIPLE);
    MPI_T_cvar_get_info(0, NULL, NULL, &verbosity, &type, NULL, NULL, NULL, &binding, &scope);
    expect(verbosity >= MPI_T_VERBOSITY_USER_BASIC && verbosity <= MPI_T_VERBOSITY_MPIDEV_ALL,
           true);
    expect(binding == MPI_T_BIND_NO_OBJECT && scope <= MPI_T_SCOPE_ALL_EQ, true);
    expect(type == MPI_INT || type == MPI_CHAR, true);

    MPI_T_pvar_session session;
    MPI_T_pvar_session_create(&session);
    expect(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    peer = 1 - rank;
    numbers();
    messages();
    collectives();
    communicators();
    datatypes();
    attributes();
    windows();
    files();
    sessions();
    tools();
    errors();
    return MPI_Finalize();
}
