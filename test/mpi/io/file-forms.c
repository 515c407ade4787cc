/* Every form of read and write, with seeded views, buffers and hints, against plain system calls:
 * in both representations, across 2 and 4 GiB of a sparse file, and at the file's end.
 * ranks: 3
 * configurations: shm ofi mixed
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "file-forms.h"
#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

enum { ROUNDS = 12, MOST_PERIOD = 40, MOST_ITEMS = 1500, UNTOUCHED = -7 };
enum { SLOTS = 4 * MOST_ITEMS * MOST_PERIOD };
static const char name[] = "file-forms.data";

/* The file is an array of slots, each a long. In each period, a slot belongs to one rank or none.
 */
static struct plan {
    struct call call;
    bool external, shared;
    MPI_Offset displacement;
    int period, owners[MOST_PERIOD];
    int first, items, stride; /* the stride is the buffer's */
    size_t slot_bytes;
} plan;

static uint64_t common;
static int descriptor;

static int pick(int below)
{
    return (int)(next_random(&common) % (unsigned)below);
}

static int pick_own(int below)
{
    int own = 0;
    for (int i = 0; i < size; i++) {
        int value = pick(below);
        own = i == rank ? value : own;
    }
    return own;
}

static int own_places(int places[MOST_PERIOD])
{
    int count = 0;
    for (int i = 0; i < plan.period; i++) {
        if (plan.owners[i] == (plan.shared ? 0 : rank))
            places[count++] = i;
    }
    return count;
}

static int slot_of(int position)
{
    int places[MOST_PERIOD], count = own_places(places);
    return count ? position / count * plan.period + places[position % count] : 0;
}

static void make_plan(enum form form)
{
    static const MPI_Offset borders[] = {4096, 1LL << 31, 1LL << 32, 5LL << 32};
    plan = (struct plan){.call = {.form = form, .large = pick(2)}, .shared = form >= SHARED};
    plan.external = pick(2);
    plan.slot_bytes = plan.external ? 4 : sizeof(long);
    plan.displacement = borders[pick(LENGTH(borders))] - pick(4096);
    plan.period = size + pick(pick(2) ? 2 : MOST_PERIOD - size);
    for (int i = 0; i < plan.period; i++)
        plan.owners[i] = i < size ? i : pick(2) ? plan.owners[i - 1] : pick(size + 1);
    if (plan.shared && pick(2))
        memset(plan.owners, 0, sizeof plan.owners);
    plan.items = pick_own(MOST_ITEMS);
    plan.items *= pick_own(5) != 0;
    plan.first = plan.shared ? pick(100) : pick_own(100);
    plan.stride = 1 + pick_own(2);
}

static MPI_File open_file(void)
{
    static const char *const hints[][4] = {
        {"cb_buffer_size", "1000", "8192", "16777216"},
        {"cb_config_list", "*:1", "*:2", "*:*"},
        {"striping_unit", "1", "333", "4096"},
        {"romio_cb_read", "automatic", "enable", "automatic"},
        {"romio_cb_write", "automatic", "enable", "disable"},
        {"romio_ds_read", "automatic", "enable", "disable"},
        {"romio_ds_write", "automatic", "enable", "disable"},
        {"ind_rd_buffer_size", "13", "1209", "4194304"},
        {"ind_wr_buffer_size", "13", "1107", "524288"},
    };
    MPI_Info info;
    MPI_File file;
    MPI_Datatype period, filetype;
    int places[MOST_PERIOD];
    MPI_Info_create(&info);
    for (int i = 0; i < LENGTH(hints); i++)
        MPI_Info_set(info, hints[i][0], hints[i][1 + pick(3)]);
    MPI_File_open(MPI_COMM_WORLD, pick(4) ? name : "nfs:file-forms.data", SCRATCH_MODE, info,
                  &file);
    MPI_Info_free(&info);
    MPI_File_set_atomicity(file, !pick(5));
    MPI_Type_create_indexed_block(own_places(places), 1, places, MPI_LONG, &period);
    MPI_Type_create_resized(period, 0, plan.period * (MPI_Aint)plan.slot_bytes, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, plan.displacement, MPI_LONG, filetype,
                      plan.external ? "external32" : "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    MPI_Type_free(&period);
    return file;
}

static void put(char *image, int slot, long value)
{
    uint32_t external = htobe32((uint32_t)value);
    memcpy(image + slot * plan.slot_bytes, plan.external ? (void *)&external : &value,
           plan.slot_bytes);
}

/* Also checks the pointer that the call moves. */
static void transfer(MPI_File file, bool writing, long *buffer, int first, MPI_Count *done)
{
    MPI_Status status;
    MPI_Offset pointer;
    struct call call = plan.call;
    call.writing = writing;
    call.offset = first;
    call.data = buffer;
    call.count = plan.items;
    call.type = new_comb(1, MPI_LONG, plan.stride * (MPI_Aint)sizeof(long));
    MPI_File_seek(file, plan.shared || has_offset(call.form) ? 0 : first, MPI_SEEK_SET);
    if (plan.shared)
        MPI_File_seek_shared(file, plan.first, MPI_SEEK_SET);
    bool in_turn = call.form == SHARED || call.form == I_SHARED;
    for (int turn = 0; turn < (in_turn ? size : 1); turn++) {
        if (!in_turn || turn == rank)
            expect(make_call(file, call, &status), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    *done = elements_of(&status, call.type);
    MPI_Type_free(&call.type);

    int end = first + plan.items;
    if (plan.shared)
        MPI_Bcast(&end, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    (plan.shared ? MPI_File_get_position_shared : MPI_File_get_position)(file, &pointer);
    if (plan.shared || *done == plan.items)
        expect(pointer, has_offset(call.form) ? 0 : end);
}

static void check_write(MPI_File file, int first, int slots, int filled)
{
    static char wanted[SLOTS * sizeof(long)], found[sizeof wanted];
    static long buffer[2 * MOST_ITEMS];
    MPI_Count done;
    size_t bytes = slots * plan.slot_bytes;
    /* What is there already must survive in the gaps. */
    memset(wanted, 0, bytes);
    memset(found, 0, bytes);
    for (int slot = 0; slot < filled; slot++)
        put(wanted, slot, 1000000 + slot);
    if (rank == 0)
        expect(pwrite(descriptor, wanted, filled * plan.slot_bytes, plan.displacement),
               filled * plan.slot_bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < plan.items; i++)
        buffer[i * plan.stride] = -slot_of(first + i);
    transfer(file, true, buffer, first, &done);
    expect(done, plan.items);

    static bool written[SLOTS];
    memset(written, 0, slots);
    for (int i = 0; i < plan.items; i++)
        written[slot_of(first + i)] = true;
    MPI_Allreduce(MPI_IN_PLACE, written, slots, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
    for (int slot = 0; slot < slots; slot++) {
        if (written[slot])
            put(wanted, slot, -slot);
    }
    expect(pread(descriptor, found, bytes, plan.displacement) >= 0, true);
    expect(memcmp(found, wanted, bytes), 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_read(MPI_File file, int first, int slots)
{
    static long buffer[2 * MOST_ITEMS];
    MPI_Count done;
    MPI_Offset end;
    int kept = pick(3) ? pick(slots) : slots, there = 0;
    MPI_File_set_size(file, plan.displacement + kept * (MPI_Offset)plan.slot_bytes);
    for (int i = 0; i < LENGTH(buffer); i++)
        buffer[i] = UNTOUCHED;
    transfer(file, false, buffer, first, &done);
    while (slot_of(there) < kept)
        there++;
    expect(done, there < first ? 0 : there - first < plan.items ? there - first : plan.items);
    for (int i = 0; i < LENGTH(buffer); i++) {
        bool arrived = i % plan.stride == 0 && i / plan.stride < done;
        expect(buffer[i], arrived ? -slot_of(first + i / plan.stride) : UNTOUCHED);
    }
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &end);
    expect(end, there);
    MPI_File_get_byte_offset(file, there, &end);
    expect(end, plan.displacement + slot_of(there) * (MPI_Offset)plan.slot_bytes);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    const char *seed = getenv("TEST_SEED");
    common = seed ? strtoull(seed, NULL, 10) : 1;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int round = 0; round < ROUNDS * FORMS; round++) {
        make_plan(round % FORMS);
        MPI_File file = open_file();
        descriptor = open(name, O_RDWR);
        int before = 0;
        MPI_Exscan(&plan.items, &before, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        int first = plan.first + (plan.shared && rank ? before : 0);
        int slots = slot_of(first + plan.items) + 1;
        MPI_Allreduce(MPI_IN_PLACE, &slots, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        check_write(file, first, slots, pick(slots));
        check_read(file, first, slots);
        close(descriptor);
        MPI_File_close(&file);
    }
    return MPI_Finalize();
}
