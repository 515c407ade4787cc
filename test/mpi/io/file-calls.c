/* Names, modes, hints, representations, and the progress of nonblocking calls on files.
 * ranks: 2
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "file-forms.h"
#include <unistd.h>

static const char name[] = "file-calls.data";

static MPI_File open_file(const char *path, int mode, MPI_Info info)
{
    MPI_File file;
    expect(MPI_File_open(MPI_COMM_WORLD, path, mode, info, &file), MPI_SUCCESS);
    return file;
}

static int refusal_to_open(const char *path, int mode)
{
    MPI_File file;
    return class_of(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file));
}

static void names_and_modes(void)
{
    const char *names[][2] = {
        {"at_06:30:00", "at_06:30:00"}, {"ufs:a:b", "a:b"}, {"./nfs:c", "nfs:c"}};
    for (int i = 0; i < LENGTH(names); i++) {
        int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY;
        MPI_File file = open_file(names[i][0], mode, MPI_INFO_NULL);
        MPI_File_close(&file);
        expect(access(names[i][1], F_OK), 0);
        expect(refusal_to_open(names[i][0], mode), MPI_ERR_FILE_EXISTS);
        if (rank == 0)
            expect(MPI_File_delete(names[i][0], MPI_INFO_NULL), MPI_SUCCESS);
        expect(refusal_to_open(names[i][0], MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    }
    expect(refusal_to_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    expect(refusal_to_open(rank ? "missing" : "/dev/null", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    expect(refusal_to_open(name, rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);
    expect(refusal_to_open(name, rank ? MPI_MODE_CREATE : SCRATCH_MODE), MPI_ERR_AMODE);
}

static void append_in_sequence(void)
{
    char text[16] = "";
    MPI_File file = open_file(name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL);
    MPI_File_write_ordered(file, rank ? "b" : "a", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    file = open_file(name, MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL, MPI_INFO_NULL);
    MPI_File_write_shared(file, "c", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_write_ordered(file, rank ? "e" : "d", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL);
    MPI_File_write_shared(file, "f", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    expect(class_of(MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE)),
           MPI_ERR_UNSUPPORTED_OPERATION);
    MPI_File_close(&file);
    file = open_file(name, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL);
    expect(MPI_File_sync(file), MPI_SUCCESS);
    MPI_File_read_all(file, text, sizeof text, MPI_CHAR, MPI_STATUS_IGNORE);
    expect(strcmp(text, "abccdeff"), 0);
    expect(class_of(MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE)), MPI_ERR_READ_ONLY);
    MPI_File_close(&file);
}

static void expect_hint(MPI_File file, const char *key, const char *wanted)
{
    MPI_Info info;
    char text[64] = "";
    int found;
    MPI_File_get_info(file, &info);
    MPI_Info_get(info, key, sizeof text - 1, text, &found);
    expect(strcmp(text, wanted), 0);
    /* What was given back is accepted, and changes nothing. */
    expect(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", info), MPI_SUCCESS);
    expect(MPI_File_set_info(file, info), MPI_SUCCESS);
    MPI_Info_free(&info);
}

static void hints(void)
{
    MPI_Info info;
    if (rank == 0) {
        FILE *site = fopen("site-hints", "w");
        fputs("# defaults\nromio_ds_read disable\ncb_nodes 1\n", site);
        fclose(site);
        setenv("ROMIO_HINTS", "site-hints", 1);
    }
    MPI_Info_create(&info);
    MPI_Info_set(info, "romio_no_indep_rw", "true");
    MPI_Info_set(info, "cb_config_list", "*:*");
    MPI_Info_set(info, "cb_nodes", "99");
    MPI_Info_set(info, "cb_buffer_size", "-5");
    MPI_File file = open_file(name, SCRATCH_MODE, info);
    MPI_Info_free(&info);
    expect_hint(file, "romio_no_indep_rw", "true");
    expect_hint(file, "cb_config_list", "*:*");
    expect_hint(file, "cb_nodes", "2");
    expect_hint(file, "cb_buffer_size", "16777216");
    expect_hint(file, "romio_ds_read", "disable");
    MPI_File_close(&file);
    unsetenv("ROMIO_HINTS");
}

static int extent_of(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    return MPI_Type_get_extent(type, &(MPI_Aint){0}, extent);
}

static void representations(void)
{
    expect(MPI_Register_datarep("own", NULL, NULL, extent_of, NULL), MPI_SUCCESS);
    expect(class_of(MPI_Register_datarep_c("own", NULL, NULL, extent_of, NULL)),
           MPI_ERR_DUP_DATAREP);
    expect(class_of(MPI_Register_datarep("native", NULL, NULL, extent_of, NULL)),
           MPI_ERR_DUP_DATAREP);
    expect(class_of(MPI_Register_datarep("other", NULL, NULL, NULL, NULL)), MPI_ERR_ARG);

    MPI_Aint extent;
    MPI_File file = open_file(name, SCRATCH_MODE, MPI_INFO_NULL);
    int error =
        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank ? "odd" : "native", MPI_INFO_NULL);
    expect(class_of(error), MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_get_type_extent(file, MPI_LONG, &extent);
    expect(extent, 4);
    MPI_File_close(&file);
}

/* Rank 0 is the aggregator, and waits for a message that is sent only when it has served. */
static void progress_in_other_calls(void)
{
    enum { CALLS = 4, BYTES = 100 * KIB };
    MPI_Request requests[CALLS];
    MPI_File file = open_file(name, SCRATCH_MODE, MPI_INFO_NULL);
    set_comb_view(file, rank * 10, 10, 20);
    for (int i = 0; i < CALLS; i++)
        MPI_File_iwrite_all(file, payload(rank, 0) + i * BYTES, BYTES, MPI_BYTE, &requests[i]);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[CALLS - 1], MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);

    /* A blocking call may follow one that has not ended. */
    char *got = blank(CALLS * BYTES);
    MPI_File_iread_at_all(file, 0, got, BYTES, MPI_BYTE, &requests[0]);
    MPI_File_read_at_all(file, BYTES, got + BYTES, (CALLS - 1) * BYTES, MPI_BYTE,
                         MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    expect_received(got, payload(rank, 0), CALLS * BYTES);
    free(got);
    MPI_File_close(&file);
}

static void freed_requests(void)
{
    MPI_Request request;
    MPI_File file = open_file(name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL);
    for (int i = 0; i < 2; i++) {
        MPI_File_iwrite_at(file, (2 * i + rank) * MIB, noise + (2 * i + rank) * MIB, MIB, MPI_BYTE,
                           &request);
        MPI_Request_free(&request);
    }
    MPI_File_close(&file);
    char *got = blank(4 * MIB);
    file = open_file(name, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL);
    MPI_File_read(file, got, 4 * MIB, MPI_BYTE, MPI_STATUS_IGNORE);
    expect_received(got, noise, 4 * MIB);
    free(got);
    MPI_File_close(&file);
}

static void disordered_views(void)
{
    MPI_File file = open_file(name, SCRATCH_MODE, MPI_INFO_NULL);
    const int places[][2] = {{-1, 2}, {4, 0}, {0, 1}};
    for (int i = 0; i < LENGTH(places); i++) {
        MPI_Datatype type;
        MPI_Type_create_indexed_block(2, 2, places[i], MPI_INT, &type);
        MPI_Type_commit(&type);
        expect(class_of(MPI_File_set_view(file, 64, MPI_INT, type, "native", MPI_INFO_NULL)),
               MPI_ERR_IO);
        MPI_Type_free(&type);
    }
    MPI_File_close(&file);
}

/* A view for reading may show a byte twice. */
static void overlapping_view(void)
{
    char text[16] = "";
    MPI_Status status;
    MPI_File file = open_file(name, SCRATCH_MODE, MPI_INFO_NULL);
    MPI_File_write_at_all(file, 0, "abcd", rank ? 0 : 4, MPI_CHAR, &status);
    set_comb_view(file, rank, 2, 1);
    MPI_File_read_all(file, text, 12, MPI_BYTE, &status);
    expect(strcmp(text, rank ? "bccdd" : "abbccdd"), 0);
    expect(elements_of(&status, MPI_BYTE), strlen(text));
    MPI_File_close(&file);
}

static long count_system_calls(void)
{
    char text[256] = "";
    FILE *counts = fopen("/proc/self/io", "r");
    expect(fread(text, 1, sizeof text - 1, counts) > 0, true);
    fclose(counts);
    return atol(strstr(text, "syscr:") + 6) + atol(strstr(text, "syscw:") + 6);
}

/* Aggregation and sieving move thousands of blocks in a call. */
static void few_system_calls(void)
{
    enum { BYTES = 400 * KIB, BLOCK = 8 };
    char *data = blank(BYTES);
    MPI_File file = open_file(name, SCRATCH_MODE, MPI_INFO_NULL);
    set_comb_view(file, rank * BLOCK, BLOCK, 3 * BLOCK);
    for (int form = 0; form < 2 * SHARED; form++) {
        struct call call = {form / 2, form % 2 == 0, false, 0, data, BYTES, MPI_BYTE};
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        long before = count_system_calls();
        expect(make_call(file, call, MPI_STATUS_IGNORE), MPI_SUCCESS);
        expect(count_system_calls() - before < 50, true);
    }
    free(data);
    MPI_File_close(&file);
}

static void common_directory(void)
{
    MPI_Info info;
    MPI_Comm comm;
    int members;
    MPI_Info_create(&info);
    MPI_Info_set(info, "nbhd_common_dirname", ".");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPIX_COMM_TYPE_NEIGHBORHOOD, 0, info, &comm);
    MPI_Comm_size(comm, &members);
    expect(members, size);
    MPI_Comm_free(&comm);
    MPI_Info_free(&info);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    names_and_modes();
    append_in_sequence();
    hints();
    representations();
    progress_in_other_calls();
    freed_requests();
    disordered_views();
    overlapping_view();
    if (!getenv("MEP_FABRICS")) /* a network's library reads and writes too */
        few_system_calls();
    common_directory();
    return MPI_Finalize();
}
