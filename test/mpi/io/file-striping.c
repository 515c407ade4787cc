/* A collective write to a striped file: each server hears from one rank, or as many as were
 * allowed, and every byte arrives. The data starts in the middle of a stripe beyond 4 GiB, and has
 * a hole.
 *
 * ranks: 4
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/check.h"
#include <sys/syscall.h>
#include <unistd.h>

enum { UNIT = 64 << 10, MOST_SERVERS = 8, BLOCK = 1000, BLOCKS = 300 };

static const char name[] = "striping.dat";
static const MPI_Offset origin = (5LL << 30) + 3LL * UNIT + 77, hole = 41LL * UNIT + 5;
static int servers, wrote_to[MOST_SERVERS];

/* It takes the place of the C library's for MEP too. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    for (off_t stripe = offset / UNIT; servers && stripe * UNIT < offset + (off_t)bytes; stripe++)
        wrote_to[stripe % servers] = 1;
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

static void set_number(MPI_Info info, const char *key, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    MPI_Info_set(info, key, text);
}

/* 0 if it is absent. */
static long number_of(MPI_File file, const char *key)
{
    MPI_Info info;
    char text[32] = "0";
    int found;
    MPI_File_get_info(file, &info);
    MPI_Info_get(info, key, sizeof text - 1, text, &found);
    MPI_Info_free(&info);
    return strtol(text, NULL, 10);
}

static MPI_File create(int factor, int per_server)
{
    MPI_File file, again;
    MPI_Info info;
    int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_config_list", "*:*");
    set_number(info, "striping_unit", UNIT);
    set_number(info, "striping_factor", factor);
    set_number(info, "romio_lustre_co_ratio", per_server);
    expect(MPI_File_open(MPI_COMM_WORLD, name, mode, info, &file), MPI_SUCCESS);
    expect(class_of(MPI_File_open(MPI_COMM_WORLD, name, mode, info, &again)), MPI_ERR_FILE_EXISTS);
    MPI_Info_free(&info);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static void write_and_read(MPI_File file)
{
    enum { BYTES = BLOCKS * BLOCK };
    MPI_Datatype half, whole;
    MPI_Aint half_bytes = (MPI_Aint)BYTES / 2 * size;
    MPI_Type_vector(BLOCKS / 2, BLOCK, BLOCK * size, MPI_BYTE, &half);
    MPI_Type_create_hvector(2, 1, half_bytes + hole, half, &whole);
    MPI_Type_commit(&whole);
    MPI_File_set_view(file, origin + (MPI_Offset)rank * BLOCK, MPI_BYTE, whole, "native",
                      MPI_INFO_NULL);
    MPI_File_write_at_all(file, 0, payload(rank, servers), BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);

    void *found = blank(BYTES);
    MPI_File_read_at(file, 0, found, BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    expect_received(found, payload(rank, servers), BYTES);
    free(found);
    MPI_Type_free(&half);
    MPI_Type_free(&whole);
}

static void check(int factor, int per_server, int writers_of_each, int writers)
{
    MPI_File file = create(factor, per_server);
    /* GPFS has its own block size, and no servers to speak of. */
    bool is_striped = strcmp(getenv("MOCK_FS") ?: "", "gpfs") != 0;
    expect(number_of(file, "striping_factor"), is_striped ? factor : 0);
    servers = factor;
    memset(wrote_to, 0, sizeof wrote_to);
    write_and_read(file);
    MPI_File_close(&file);

    int wrote = 0;
    for (int server = 0; server < factor; server++)
        wrote |= wrote_to[server];
    MPI_Allreduce(MPI_IN_PLACE, &wrote, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, wrote_to, factor, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int server = 0; is_striped && server < factor; server++) {
        expect(wrote_to[server], writers_of_each);
        expect(wrote, writers);
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    check(1, 1, 1, 1);
    check(2, 1, 1, 2);
    check(4, 1, 1, 4);
    check(6, 1, 1, 3);
    check(8, 1, 1, 4);
    check(2, 2, 2, 4);
    check(3, 2, 1, 3);
    MPI_Finalize();
    return 0;
}
