/* Random datatypes select the same items in MPI-IO as in MPI_Pack, as buffers and as views.
 * ranks: 1
 * configurations: shm
 */
#include "check.h"

enum { CASES = 1500, BYTES = sizeof(int), ITEMS = 1 << 16, ORIGIN = ITEMS / 2, COUNT = 2 };

static uint64_t stream = 1;
static int numbers[ITEMS], packed[ITEMS], got[ITEMS], scattered[ITEMS], zeros[ITEMS];

static int below(int bound)
{
    return (int)(next_random(&stream) % (unsigned)bound);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static MPI_Datatype random_type(int depth)
{
    if (!depth)
        return MPI_INT;
    MPI_Datatype type, part = random_type(depth - 1);
    int count = 1 + below(3), lengths[3], places[3];
    MPI_Aint offsets[3];
    for (int i = 0; i < 3; i++) {
        lengths[i] = below(3);
        places[i] = 3 * i + below(2) - !below(8);
        offsets[i] = (MPI_Aint)BYTES * (20 * i + below(8) - 4 * !below(8));
    }
    switch (below(7)) {
        // clang-format off
    case 0: MPI_Type_vector(count, lengths[0], places[1], part, &type); break;
    case 1: MPI_Type_indexed(count, lengths, places, part, &type); break;
    case 2: MPI_Type_create_hindexed(count, lengths, offsets, part, &type); break;
    case 3: MPI_Type_create_indexed_block(count, lengths[0], places, part, &type); break;
    case 4: MPI_Type_create_resized(part, offsets[0], offsets[1], &type); break;
    case 5: MPI_Type_create_subarray(1, (int[]){4}, &count, (int[]){1}, MPI_ORDER_C, part, &type); break;
        // clang-format on
    default:
        MPI_Type_create_struct(count, lengths, offsets, (MPI_Datatype[]){part, MPI_INT, part},
                               &type);
    }
    if (part != MPI_INT)
        MPI_Type_free(&part);
    return type;
}

static void try_as_buffer(MPI_File file, MPI_Datatype type, int items)
{
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    (below(2) ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, numbers + ORIGIN, COUNT, type,
                                                           MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, got, items, MPI_INT, MPI_STATUS_IGNORE);
    expect(memcmp(got, packed, (size_t)items * BYTES), 0);

    int bytes = 0;
    MPI_File_read_at(file, 0, scattered + ORIGIN, COUNT, type, MPI_STATUS_IGNORE);
    MPI_Pack(scattered + ORIGIN, COUNT, type, got, sizeof got, &bytes, MPI_COMM_SELF);
    expect(memcmp(got, packed, (size_t)items * BYTES), 0);
    MPI_Unpack(zeros, bytes, &(int){0}, scattered + ORIGIN, COUNT, type, MPI_COMM_SELF);
}

/* It reads in two steps, so the file pointer counts too. */
static void try_as_view(MPI_File file, MPI_Datatype type, int items)
{
    int first = below(items);
    MPI_Offset position, place;
    MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL);
    memset(got, 0, (size_t)items * BYTES);
    (below(2) ? MPI_File_read : MPI_File_read_all)(file, got, first, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_get_position(file, &position);
    MPI_File_get_byte_offset(file, first, &place);
    expect(position, first);
    expect(place / BYTES, packed[first]);
    MPI_File_read(file, got + first, items - first, MPI_INT, MPI_STATUS_IGNORE);
    expect(memcmp(got, packed, (size_t)items * BYTES), 0);
}

static bool can_be_view(int items)
{
    for (int i = 0; i < items; i++) {
        if (packed[i] <= (i ? packed[i - 1] : -1))
            return false;
    }
    return items > 0;
}

static MPI_File open_file(const char *name)
{
    MPI_File file;
    MPI_Info info;
    MPI_Info_create(&info);
    /* With one process, a collective call would otherwise be made an independent one. */
    MPI_Info_set(info, "romio_cb_read", "enable");
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_Info_set(info, "cb_buffer_size", "4096");
    /* So that blocks lie across its end. */
    MPI_Info_set(info, "ind_rd_buffer_size", "20");
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  info, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_Info_free(&info);
    return file;
}

static void try_types(MPI_File written, MPI_File viewed)
{
    int views = 0;
    MPI_File_write_at(viewed, 0, numbers + ORIGIN, ORIGIN, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < CASES; i++) {
        int bytes = 0;
        MPI_Datatype type = random_type(1 + below(3));
        MPI_Type_commit(&type);
        MPI_Pack(numbers + ORIGIN, COUNT, type, packed, sizeof packed, &bytes, MPI_COMM_SELF);
        try_as_buffer(written, type, bytes / BYTES);
        if (can_be_view(bytes / BYTES) && ++views)
            try_as_view(viewed, type, bytes / BYTES);
        MPI_Type_free(&type);
    }
    expect(views > CASES / 4, true);
    MPI_File_close(&written);
    MPI_File_close(&viewed);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    for (int i = 0; i < ITEMS; i++)
        numbers[i] = i - ORIGIN;
    try_types(open_file("ufs:random-buffers.data"), open_file("ufs:random-views.data"));
    /* Its driver has loops of its own, and works on a local file too. */
    try_types(open_file("nfs:random-buffers.data"), open_file("nfs:random-views.data"));
    return MPI_Finalize();
}
