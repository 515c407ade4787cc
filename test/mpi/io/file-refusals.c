/* A write that the system refuses is an error in every form, on each rank that loses data. It
 * reaches the file's handler once, and the file stays usable.
 * ranks: 3
 * configurations: shm ofi mixed
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "file-forms.h"
#include <signal.h>
#include <sys/resource.h>

enum { BLOCK = 1000, SHORT = 40 * BLOCK, LONG = 1100 * BLOCK };
static const MPI_Offset limit = 1LL << 33;
static int handled;

static void count_call(MPI_File *file, int *code, ...)
{
    (void)file, (void)code;
    handled++;
}

static MPI_File open_file(const char *name, int mode)
{
    MPI_File file;
    MPI_Info info;
    MPI_Errhandler handler;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "65536");
    MPI_Info_set(info, "cb_config_list", "*:2");
    expect(MPI_File_open(MPI_COMM_WORLD, name, mode, info, &file), MPI_SUCCESS);
    MPI_Info_free(&info);
    MPI_File_create_errhandler(count_call, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    return file;
}

/* The ranks' blocks alternate from `start` on. Returns the class of the error. */
static int write_blocks(MPI_File file, enum form form, MPI_Offset start, int bytes,
                        MPI_Status *status)
{
    struct call call = {form, true, false, 0, (void *)payload(rank, form), bytes, MPI_BYTE};
    set_comb_view(file, start + (form < SHARED ? rank * BLOCK : 0), BLOCK, size * BLOCK);
    handled = 0;
    int error = make_call(file, call, status);
    expect(handled, error != MPI_SUCCESS);
    return class_of(error);
}

static void full_disk(void)
{
    MPI_File file = open_file("/dev/full", MPI_MODE_WRONLY);
    /* The shared pointer would put a file into /dev. */
    for (int form = 0; form < FORMS; form++) {
        if (form == SHARED || form == I_SHARED)
            continue;
        expect(write_blocks(file, form, 0, SHORT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
        expect(write_blocks(file, form, 0, LONG, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    }
    MPI_File_close(&file);
}

/* Only the file's handler is called, and MPI_COMM_WORLD's would end the job. */
static void several_requests(void)
{
    MPI_File file = open_file("/dev/full", MPI_MODE_WRONLY);
    for (int way = 0; way < 4; way++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL};
        MPI_Status statuses[2];
        int index, count, ended = false, error = MPI_SUCCESS;
        handled = 0;
        expect(MPI_File_iwrite_at(file, 0, noise, LONG, MPI_BYTE, &requests[1]), MPI_SUCCESS);
        if (way == 0)
            error = MPI_Waitall(2, requests, statuses);
        while (way == 1 && !ended && !error)
            error = MPI_Testall(2, requests, &ended, statuses);
        if (way == 2)
            error = MPI_Waitsome(2, requests, &count, &index, &statuses[1]);
        if (way == 3)
            statuses[1].MPI_ERROR = error = MPI_Waitany(2, requests, &index, statuses);
        expect(class_of(error), way == 3 ? MPI_ERR_NO_SPACE : MPI_ERR_IN_STATUS);
        expect(class_of(statuses[1].MPI_ERROR), MPI_ERR_NO_SPACE);
        expect(handled, 1);
    }
    MPI_File_close(&file);
}

static void size_limit(void)
{
    MPI_Status status;
    MPI_File file = open_file("file-refusals.data", SCRATCH_MODE);
    for (int form = 0; form < FORMS; form++) {
        expect(write_blocks(file, form, limit - SHORT, LONG, &status), MPI_ERR_IO);
        expect(write_blocks(file, form, 0, SHORT, &status), MPI_SUCCESS);
        expect(elements_of(&status, MPI_BYTE), SHORT);
    }
    /* Only the last rank's last byte is refused. */
    for (int form = 0; form < SHARED; form++) {
        int error = write_blocks(file, form, limit - size * SHORT + 1, SHORT, &status);
        expect(error, rank == size - 1 ? MPI_ERR_IO : MPI_SUCCESS);
        if (form == ALL || form == PLAIN)
            expect(elements_of(&status, MPI_BYTE), SHORT - (rank == size - 1));
    }
    expect(class_of(MPI_File_set_size(file, limit + 1)), MPI_ERR_IO);
    expect(class_of(MPI_File_preallocate(file, limit + 1)), MPI_ERR_IO);
    expect(MPI_File_sync(file), MPI_SUCCESS);
    expect(MPI_File_close(&file), MPI_SUCCESS);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    full_disk();
    several_requests();
    signal(SIGXFSZ, SIG_IGN);
    expect(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit}), 0);
    size_limit();
    return MPI_Finalize();
}
