/* Every way to read and write a file does on device buffers what it does on the host's. */
#include "device.h"

enum { COUNT = 2000 };

// clang-format off
enum way {
    PLAIN, AT, SHARED, ALL, AT_ALL, ORDERED, ALL_SPLIT, AT_ALL_SPLIT, ORDERED_SPLIT,
    I_PLAIN, I_AT, I_SHARED, I_ALL, I_AT_ALL, WAYS
};
// clang-format on

#define EITHER(before, after, ...)                                                                 \
    (writing ? MPI_File_##before##write##after(file, __VA_ARGS__)                                  \
             : MPI_File_##before##read##after(file, __VA_ARGS__))

static MPI_Request begin(MPI_File file, enum way way, bool writing, void *data, int count,
                         MPI_Datatype type)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status *none = MPI_STATUS_IGNORE;
    // clang-format off
    switch (way) {
    case PLAIN: EITHER(, , data, count, type, none); break;
    case AT: EITHER(, _at, 0, data, count, type, none); break;
    case SHARED: EITHER(, _shared, data, count, type, none); break;
    case ALL: EITHER(, _all, data, count, type, none); break;
    case AT_ALL: EITHER(, _at_all, 0, data, count, type, none); break;
    case ORDERED: EITHER(, _ordered, data, count, type, none); break;
    case ALL_SPLIT: EITHER(, _all_begin, data, count, type); EITHER(, _all_end, data, none); break;
    case AT_ALL_SPLIT: EITHER(, _at_all_begin, 0, data, count, type); EITHER(, _at_all_end, data, none); break;
    case ORDERED_SPLIT: EITHER(, _ordered_begin, data, count, type); EITHER(, _ordered_end, data, none); break;
    case I_PLAIN: EITHER(i, , data, count, type, &request); break;
    case I_AT: EITHER(i, _at, 0, data, count, type, &request); break;
    case I_SHARED: EITHER(i, _shared, data, count, type, &request); break;
    case I_ALL: EITHER(i, _all, data, count, type, &request); break;
    default: EITHER(i, _at_all, 0, data, count, type, &request);
    }
    // clang-format on
    return request;
}

/* The ranks' ints alternate in one file, unless each needs a shared pointer of its own. */
static MPI_File open_file(enum way way, const char *representation)
{
    bool alone = way == SHARED || way == I_SHARED || way == ORDERED || way == ORDERED_SPLIT ||
                 way == AT || way == I_AT;
    MPI_File file;
    MPI_Datatype view;
    MPI_File_open(alone ? MPI_COMM_SELF : MPI_COMM_WORLD, alone && rank ? "second" : "first",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_Type_create_resized(MPI_INT, 0, (alone ? 1 : 2) * (MPI_Aint)sizeof(int), &view);
    MPI_Type_commit(&view);
    MPI_File_set_view(file, alone ? 0 : rank * (MPI_Offset)sizeof(int), MPI_INT, view,
                      representation, MPI_INFO_NULL);
    MPI_Type_free(&view);
    return file;
}

static void rewind_file(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_seek(file, 0, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
}

static void compare(enum way way, enum memory kind, enum shape shape, const char *representation)
{
    MPI_File file = open_file(way, representation);
    MPI_Datatype type = new_shape(shape);
    struct twins out = new_twins(kind, COUNT * EXTENT_BYTES);
    struct twins in = new_twins(kind, COUNT * EXTENT_BYTES);
    MPI_Sendrecv(out.model, COUNT, type, 0, 0, in.model, COUNT, type, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);

    MPI_Request request = begin(file, way, true, out.buffer, COUNT, type);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    rewind_file(file);
    request = begin(file, way, false, in.buffer, COUNT, type);
    /* The data must be there as soon as the request says so. */
    for (int done = false; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    free_twins(&in);
    free_twins(&out);
    MPI_Type_free(&type);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void past_the_end(void)
{
    MPI_File file = open_file(AT, "native");
    MPI_Status status;
    int count;
    struct twins in = new_twins(DEVICE, 100 * sizeof(int));
    MPI_File_write_at(file, 0, memset(in.model, 7, 10 * sizeof(int)), 10, MPI_INT, &status);
    MPI_File_read_at(file, 0, in.buffer, 100, MPI_INT, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    expect(count, 10);
    free_twins(&in);
    MPI_File_close(&file);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    start_device();
    for (int way = 0; way < WAYS; way++) {
        compare(way, DEVICE, DENSE, "native");
        compare(way, rank ? HOST : DEVICE, STRIDED, "native");
    }
    compare(AT, DEVICE, DENSE, "external32");
    compare(ALL, POOLED, DENSE, "external32");
    past_the_end();
    return MPI_Finalize();
}
