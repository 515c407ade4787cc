/* Goes past the limit that its argument names. It gets an error there, and can then go on. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "../load.h"
#include <limits.h>
#include <sys/resource.h>

enum { MAX_COMMS = 30622, MAX_REQUESTS = 1 << 20, MAX_HANDLES = 1 << 23 };

/* Lets the address space grow by only so much more. */
static void leave_room(long mib)
{
    rlim_t bytes = (rlim_t)(status_field("VmSize:") + mib * KIB) * KIB;
    expect(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
}

static void communicators(void)
{
    static MPI_Comm comms[MAX_COMMS];
    MPI_Comm extra;
    MPI_Request request;
    MPI_Win window;
    void *memory;
    for (int c = 0; c < MAX_COMMS; c++)
        expect(MPI_Comm_dup(MPI_COMM_WORLD, &comms[c]), MPI_SUCCESS);
    expect(class_of(MPI_Comm_dup(MPI_COMM_WORLD, &extra)), MPI_ERR_OTHER);
    expect(class_of(MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &extra)), MPI_ERR_OTHER);
    expect(class_of(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window)), MPI_ERR_OTHER);
    expect(class_of(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window)),
           MPI_ERR_OTHER);
    expect(class_of(MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window)),
           MPI_ERR_OTHER);
    expect(class_of(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window)),
           MPI_ERR_OTHER);
    int error = MPI_Comm_idup(MPI_COMM_WORLD, &extra, &request);
    expect(class_of(error ? error : MPI_Wait(&request, MPI_STATUS_IGNORE)), MPI_ERR_OTHER);
    MPI_Comm_free(&comms[0]);
    expect(MPI_Comm_dup(MPI_COMM_WORLD, &extra), MPI_SUCCESS);
    expect(MPI_Barrier(extra), MPI_SUCCESS);
}

static int never_freed(void *state)
{
    (void)state;
    abort();
}

static int never_asked(void *state, MPI_Status *status)
{
    (void)status;
    return never_freed(state);
}

static int never_cancelled(void *state, int complete)
{
    (void)complete;
    return never_freed(state);
}

static void requests(void)
{
    static MPI_Request receives[MAX_REQUESTS];
    static int exposed;
    MPI_Comm self = MPI_COMM_SELF;
    MPI_Request extra, persistent;
    MPI_Message message;
    MPI_Win window;
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, window);
    MPI_Send(NULL, 0, MPI_INT, 0, 1, self);
    for (int i = 0; i < MAX_REQUESTS; i++)
        expect(MPI_Irecv(NULL, 0, MPI_INT, 0, 0, self, &receives[i]), MPI_SUCCESS);

    expect(class_of(MPI_Irecv(NULL, 0, MPI_INT, 0, 0, self, &extra)), MPI_ERR_OTHER);
    expect(class_of(MPI_Issend(NULL, 0, MPI_INT, 0, 1, self, &extra)), MPI_ERR_OTHER);
    expect(class_of(MPI_Ibarrier(MPI_COMM_WORLD, &extra)), MPI_ERR_OTHER);
    expect(class_of(MPI_Barrier_init(self, MPI_INFO_NULL, &extra)), MPI_ERR_OTHER);
    expect(class_of(MPI_Grequest_start(never_asked, never_freed, never_cancelled, NULL, &extra)),
           MPI_ERR_OTHER);
    expect(class_of(MPI_Psend_init(&rank, 1, 1, MPI_INT, 0, 0, self, MPI_INFO_NULL, &extra)),
           MPI_ERR_OTHER);
    /* It needs no request. */
    expect(MPI_Accumulate(&size, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, MPI_SUM, window),
           MPI_SUCCESS);
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, self, &persistent);
    expect(class_of(MPI_Start(&persistent)), MPI_ERR_OTHER);
    expect(class_of(MPI_Mprobe(0, 1, self, &message, MPI_STATUS_IGNORE)), MPI_ERR_OTHER);

    for (int i = 0; i < MAX_REQUESTS; i++)
        MPI_Cancel(&receives[i]);
    expect(MPI_Waitall(MAX_REQUESTS, receives, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    expect(MPI_Mprobe(0, 1, self, &message, MPI_STATUS_IGNORE), MPI_SUCCESS);
    expect(MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Request_free(&persistent);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void persistent_requests(void)
{
    MPI_Request last, extra;
    for (int i = 0; i < MAX_REQUESTS; i++)
        expect(MPI_Send_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &last), MPI_SUCCESS);
    expect(class_of(MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &extra)), MPI_ERR_OTHER);
    MPI_Request_free(&last);
    expect(MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &extra), MPI_SUCCESS);
}

static void never_reduces(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    abort();
}

static void never_handles(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    abort();
}

static int make_op(int *handle)
{
    return MPI_Op_create(never_reduces, true, handle);
}

static int make_errhandler(int *handle)
{
    return MPI_Comm_create_errhandler(never_handles, handle);
}

static int make_keyval(int *handle)
{
    return MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, handle, NULL);
}

static int make_datatype(int *handle)
{
    return MPI_Type_contiguous(2, MPI_INT, handle);
}

static int make_group(int *handle)
{
    static MPI_Group world;
    if (!world)
        MPI_Comm_group(MPI_COMM_WORLD, &world);
    return MPI_Group_incl(world, 1, &rank, handle);
}

/* Every kind of handle is an int. */
static const struct kind {
    const char *name;
    int (*make)(int *handle), (*release)(int *handle);
} kinds[] = {{"ops", make_op, MPI_Op_free},
             {"errhandlers", make_errhandler, MPI_Errhandler_free},
             {"keyvals", make_keyval, MPI_Comm_free_keyval},
             {"infos", MPI_Info_create, MPI_Info_free},
             {"datatypes", make_datatype, MPI_Type_free},
             {"groups", make_group, MPI_Group_free}};

/* Returns how many it could make. */
static int use_up(const struct kind *kind)
{
    int count = 0, last = 0, handle, error;
    for (; !(error = kind->make(&handle)); count++)
        last = handle;
    expect(class_of(error), MPI_ERR_OTHER);
    expect(kind->release(&last), MPI_SUCCESS);
    expect(kind->make(&handle), MPI_SUCCESS);
    return count;
}

static void error_codes(void)
{
    int error_class, code;
    for (int i = 0; i < 127; i++)
        expect(MPI_Add_error_class(&error_class), MPI_SUCCESS);
    expect(class_of(MPI_Add_error_class(&code)), MPI_ERR_OTHER);
    for (int i = 0; i < 2047; i++)
        expect(MPI_Add_error_code(error_class, &code), MPI_SUCCESS);
    expect(class_of(MPI_Add_error_code(error_class, &code)), MPI_ERR_OTHER);
}

static void info_texts(void)
{
    static char text[MPI_MAX_INFO_VAL + 2];
    const char *end = text + sizeof text - 1;
    MPI_Info info;
    memset(text, 'a', sizeof text - 1);
    MPI_Info_create(&info);
    expect(MPI_Info_set(info, end - 255, end - 1024), MPI_SUCCESS);
    expect(class_of(MPI_Info_set(info, end - 256, "value")), MPI_ERR_INFO_KEY);
    expect(class_of(MPI_Info_set(info, "key", end - 1025)), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
}

static void tags(void)
{
    int *most, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &most, &found);
    expect(*most, 268435455);
    /* The first send on a communicator takes another way than the later ones. */
    for (int i = 0; i < 2; i++) {
        expect(MPI_Send(NULL, 0, MPI_INT, 0, *most, MPI_COMM_SELF), MPI_SUCCESS);
        expect(MPI_Recv(NULL, 0, MPI_INT, 0, *most, MPI_COMM_SELF, MPI_STATUS_IGNORE), MPI_SUCCESS);
        expect(class_of(MPI_Send(NULL, 0, MPI_INT, 0, *most + 1, MPI_COMM_SELF)), MPI_ERR_TAG);
    }
}

static void sizes(void)
{
    const MPI_Count half = (MPI_Count)1 << 59, lengths[] = {half, half}, places[] = {0, 0};
    const MPI_Datatype doubles[] = {MPI_DOUBLE, MPI_DOUBLE};
    MPI_Comm self = MPI_COMM_SELF;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Count bytes;
    double data = 0;
    const int errors[] = {
        MPI_Type_contiguous_c(2 * half, MPI_DOUBLE, &type),
        MPI_Type_vector_c(2, half, 0, MPI_DOUBLE, &type),
        MPI_Type_create_indexed_block_c(2, half, places, MPI_DOUBLE, &type),
        MPI_Type_indexed_c(2, lengths, places, MPI_DOUBLE, &type),
        MPI_Type_create_struct_c(2, lengths, places, doubles, &type),
        MPI_Pack_size_c(4 * half, MPI_DOUBLE, self, &bytes),
        MPI_Pack_external_size_c("external32", 4 * half, MPI_DOUBLE, &bytes),
        MPI_Pack_c(&data, 4 * half, MPI_DOUBLE, &bytes, sizeof bytes, &(MPI_Count){0}, self),
        MPI_Send_c(&data, 4 * half, MPI_DOUBLE, 0, 0, self),
        MPI_Bsend_c(&data, 4 * half, MPI_DOUBLE, 0, 0, self),
        MPI_Irecv_c(&data, 4 * half, MPI_DOUBLE, 0, 0, self, &request),
        MPI_Send_init_c(&data, 4 * half, MPI_DOUBLE, 0, 0, self, &request),
        MPI_Bcast_c(&data, 4 * half, MPI_DOUBLE, 0, self),
        MPI_Iallreduce_c(&data, &bytes, 4 * half, MPI_DOUBLE, MPI_SUM, self, &request),
        MPI_Alltoallv_c(&data, (MPI_Count[]){4 * half}, (MPI_Aint[]){0}, MPI_DOUBLE, &bytes,
                        (MPI_Count[]){4 * half}, (MPI_Aint[]){0}, MPI_DOUBLE, self),
    };
    for (int i = 0; i < LENGTH(errors); i++)
        expect_at(__FILE__, __LINE__, "100 i + its class", 100 * i + class_of(errors[i]),
                  100 * i + MPI_ERR_COUNT);

    MPI_Aint packed_bytes;
    MPI_Type_contiguous(INT_MAX, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external_size("external32", 3, type, &packed_bytes);
    expect(packed_bytes, 3 * 8LL * INT_MAX);
    expect(class_of(MPI_Bcast(&data, INT_MAX, type, 0, self)), MPI_ERR_COUNT);
    MPI_Type_free(&type);
}

/* Two words, which each level but the first either moves up by one or only wraps. */
static MPI_Datatype nest(int levels, bool moves)
{
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    for (int level = 1; level < levels; level++) {
        MPI_Datatype inner = type;
        if (moves)
            MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){sizeof(int)}, inner, &type);
        else
            MPI_Type_dup(inner, &type);
        MPI_Type_free(&inner);
    }
    return type;
}

/* Each level puts a short or a char after the bytes so far, and a gap before it. */
static MPI_Datatype chain(int levels)
{
    MPI_Datatype type;
    MPI_Type_contiguous(1, MPI_CHAR, &type);
    for (int level = 1; level < levels; level++) {
        MPI_Datatype inner = type;
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4 * level},
                               (MPI_Datatype[]){inner, level % 2 ? MPI_SHORT : MPI_CHAR}, &type);
        MPI_Type_free(&inner);
    }
    return type;
}

static void nesting(void)
{
    enum { MAX_LOOPS = 1024, FAR = 1000000 };
    static int numbers[FAR + 2];
    memcpy(numbers, (int[]){1, 0, 2}, 3 * sizeof(int));
    memcpy(numbers + FAR - 1, (int[]){3, 0, 4}, 3 * sizeof(int));
    for (int moves = 0; moves < 2; moves++) {
        MPI_Datatype type = nest(FAR, moves);
        int packed[2];
        expect(MPI_Type_commit(&type), MPI_SUCCESS);
        MPI_Pack(numbers, 1, type, packed, sizeof packed, &(int){0}, MPI_COMM_SELF);
        expect(10 * packed[0] + packed[1], moves ? 34 : 12);
        MPI_Type_free(&type);
    }
    /* Sixteen such levels make one loop. */
    static char bytes[2 * 16 * MAX_LOOPS];
    MPI_Datatype deepest = chain(16 * MAX_LOOPS + 1);
    int position = 0;
    numbers[16 * MAX_LOOPS] = 0x05050505;
    expect(MPI_Type_commit(&deepest), MPI_SUCCESS);
    MPI_Pack(numbers, 1, deepest, bytes, sizeof bytes, &position, MPI_COMM_SELF);
    expect(bytes[position - 1], 5);
    MPI_Type_free(&deepest);
    for (int far = 0; far < 2; far++) {
        MPI_Datatype type = chain(far ? FAR : 16 * MAX_LOOPS + 2);
        for (int again = 0; again < 2; again++)
            expect(class_of(MPI_Type_commit(&type)), MPI_ERR_TYPE);
        expect(class_of(MPI_Type_dup(type, &(MPI_Datatype){0})), MPI_ERR_TYPE);
        expect(class_of(MPI_Send(numbers, 1, type, 0, 0, MPI_COMM_SELF)), MPI_ERR_TYPE);
        expect(MPI_Type_free(&type), MPI_SUCCESS);
    }
}

static void packed_buffers(void)
{
    int numbers[3] = {1, 2, 3};
    char *packed = blank(sizeof numbers);
    MPI_Aint position = 1;
    expect(class_of(MPI_Pack_external("external32", numbers, 3, MPI_INT, packed, 12, &position)),
           MPI_ERR_TRUNCATE);
    expect(class_of(MPI_Unpack_external("external32", packed, 12, &position, numbers, 3, MPI_INT)),
           MPI_ERR_TRUNCATE);
    expect(is_blank(packed, sizeof numbers + GUARD_BYTES) && position == 1 && numbers[2] == 3, 1);
    position = 0;
    expect(MPI_Pack_external("external32", numbers, 3, MPI_INT, packed, 12, &position), 0);
    expect_received(packed, "\0\0\0\1\0\0\0\2\0\0\0\3", sizeof numbers);
    free(packed);
}

/* This one ends the job. */
static void unreceived_messages(void)
{
    leave_room(32);
    while (rank == 0)
        MPI_Send(noise, 8 * KIB, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static const struct {
    const char *name;
    void (*pass)(void);
} limits[] = {{"communicators", communicators},
              {"requests", requests},
              {"persistent-requests", persistent_requests},
              {"error-codes", error_codes},
              {"info-texts", info_texts},
              {"tags", tags},
              {"sizes", sizes},
              {"nesting", nesting},
              {"packed-buffers", packed_buffers},
              {"unreceived-messages", unreceived_messages}};

/* A kind of handle is used up within so many MiB, if a second argument says so. */
int main(int argc, char **argv)
{
    int tried = 0;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 0; i < LENGTH(limits); i++) {
        if (!strcmp(argv[1], limits[i].name) && ++tried)
            limits[i].pass();
    }
    for (int i = 0; i < LENGTH(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) != 0)
            continue;
        if (argc > 2)
            leave_room(strtol(argv[2], NULL, 10));
        int count = use_up(&kinds[i]);
        /* MPICH has a few more in a table of its own. */
        expect(count / KIB == MAX_HANDLES / KIB, argc == 2);
        tried++;
    }
    expect(tried, 1);
    return MPI_Finalize();
}
