/* Random nested datatypes select what a plain walk of their type maps does in MPI-IO, as buffers
 * and as views, native and in external32, for one rank and for two together. All ranks draw alike.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/random-type.h"

enum { TYPES = 800, COUNT = 2, ROOM = 256 * KIB, MARGIN = 64 };

static const char *const representations[FORMS] = {"native", "external32"};
static unsigned char memory[ROOM], model[ROOM], packed[FORMS][ROOM], got[ROOM];
static MPI_File own_files[2], shared_file, file;
static int views[FORMS];

static void view_bytes(void)
{
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
}

/* The file is to hold `model`, so its gaps must have been kept. */
static void check_file(MPI_Aint bytes)
{
    view_bytes();
    memset(got, BLANK, bytes + GUARD_BYTES);
    MPI_File_read_at(file, 0, got, (int)bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    expect_received(got, model, bytes);
}

static void blank_file(MPI_Aint bytes)
{
    view_bytes();
    memset(model, BLANK, bytes);
    MPI_File_write_at(file, 0, model, (int)bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

/* Writes the values in `packed` from a buffer, and reads them back in two steps. */
static void transfer(const struct map *map)
{
    MPI_Status status;
    struct range data = cover(data_of(map, COUNT, NATIVE), (struct range){0, 0});
    MPI_Aint origin = MARGIN - data.low, used = origin + data.high + MARGIN;
    int elements;
    memset(memory, BLANK, used);
    scatter(map, NATIVE, COUNT * map->count, packed[NATIVE], memory + origin);
    (below(2) ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, memory + origin, COUNT,
                                                           map->type, &status);
    MPI_Get_elements(&status, map->type, &elements);
    expect(elements, COUNT * map->count);
    memset(got, BLANK, used + GUARD_BYTES);
    for (int i = 0; i < COUNT; i++)
        (below(2) ? MPI_File_read : MPI_File_read_all)(
            file, got + origin + i * extent_of(map, NATIVE), 1, map->type, MPI_STATUS_IGNORE);
    expect_received(got, memory, used);
}

static void try_as_buffer(const struct map *map, enum form form)
{
    MPI_Aint bytes = COUNT * size_of(map, form);
    blank_file(bytes + MARGIN);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, representations[form], MPI_INFO_NULL);
    transfer(map);
    memcpy(model, packed[form], bytes);
    check_file(bytes + MARGIN);
}

static void try_as_view(const struct map *map, enum form form)
{
    MPI_Offset start = below(MARGIN), position, place;
    MPI_Aint bytes = start + data_of(map, COUNT, form).high + MARGIN;
    bool counts_bytes = form == NATIVE && below(2);
    blank_file(bytes);
    MPI_File_set_view(file, start, counts_bytes ? MPI_BYTE : map->type, map->type,
                      representations[form], MPI_INFO_NULL);
    transfer(map);
    MPI_File_get_position(file, &position);
    expect(position, COUNT * (counts_bytes ? size_of(map, NATIVE) : 1));
    int nth = counts_bytes ? below(COUNT * map->count) : map->count;
    MPI_File_get_byte_offset(file, counts_bytes ? gather(map, NATIVE, nth, model + start, got) : 1,
                             &place);
    expect(place, start + entry_of(map, nth).at[form]);
    scatter(map, form, COUNT * map->count, packed[form], model + start);
    check_file(bytes);
    views[form]++;
}

/* Each rank writes one element of the view, and reads the other's. */
static void try_together(const struct map *map, enum form form)
{
    struct range data = cover(data_of(map, COUNT, NATIVE), (struct range){0, 0});
    MPI_Aint origin = MARGIN - data.low, used = origin + data.high + MARGIN;
    MPI_Aint bytes = data_of(map, COUNT, form).high + MARGIN, step = extent_of(map, NATIVE);
    blank_file(bytes);
    MPI_File_set_view(file, 0, map->type, map->type, representations[form], MPI_INFO_NULL);
    memset(memory, BLANK, used);
    scatter(map, NATIVE, COUNT * map->count, packed[NATIVE], memory + origin);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_write_at_all(file, rank, memory + origin + rank * step, 1, map->type,
                          MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    memset(got, BLANK, used + GUARD_BYTES);
    for (int i = 0, nth = 1 - rank; i < COUNT; i++, nth = 1 - nth)
        MPI_File_read_at_all(file, nth, got + origin + nth * step, 1, map->type, MPI_STATUS_IGNORE);
    expect_received(got, memory, used);
    scatter(map, form, COUNT * map->count, packed[form], model);
    check_file(bytes);
    MPI_Barrier(MPI_COMM_WORLD);
}

static bool can_be_view(const struct map *map, enum form form)
{
    MPI_Aint end = 0;
    for (int i = 0; i < COUNT * map->count; i++) {
        struct entry entry = entry_of(map, i);
        if (entry.at[form] < end)
            return false;
        end = entry.at[form] + entry.basic->bytes[form];
    }
    return map->count > 0;
}

static void try_type(const struct map *map)
{
    make_values(map, COUNT * map->count, payload(0, below(KIB)), packed[NATIVE], packed[EXTERNAL]);
    for (int form = 0; form < FORMS; form++) {
        MPI_Aint extent;
        file = own_files[below(LENGTH(own_files))];
        MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, representations[form], MPI_INFO_NULL);
        MPI_File_get_type_extent(file, map->type, &extent);
        expect(extent, extent_of(map, form));
        if (!is_disjoint(map, COUNT))
            continue;
        try_as_buffer(map, form);
        if (!can_be_view(map, form))
            continue;
        try_as_view(map, form);
        file = shared_file;
        try_together(map, form);
    }
}

static void open_file(MPI_Comm comm, const char *stem, MPI_File *opened)
{
    char name[64];
    MPI_Info info;
    snprintf(name, sizeof name, "%s-%d.data", stem, comm == MPI_COMM_SELF ? rank : 0);
    MPI_Info_create(&info);
    /* With one process, a collective call would otherwise be made an independent one. */
    MPI_Info_set(info, "romio_cb_read", "enable");
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_Info_set(info, "cb_buffer_size", "4096");
    /* So that blocks lie across their ends. */
    MPI_Info_set(info, "ind_rd_buffer_size", "20");
    MPI_Info_set(info, "ind_wr_buffer_size", "50");
    MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, info,
                  opened);
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    open_file(MPI_COMM_SELF, "random-types", &own_files[0]);
    /* With this prefix, every access takes a lock. */
    open_file(MPI_COMM_SELF, "nfs:random-types-locked", &own_files[1]);
    open_file(MPI_COMM_WORLD, "random-types-shared", &shared_file);
    for_random_types(argv, TYPES, try_type);
    expect(argc > 1 || (views[NATIVE] > TYPES / 4 && views[EXTERNAL] > TYPES / 4), true);
    MPI_File_close(&own_files[0]);
    MPI_File_close(&own_files[1]);
    MPI_File_close(&shared_file);
    return MPI_Finalize();
}
