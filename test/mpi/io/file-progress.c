/* A loop of local calls on a file advances a nonblocking collective, and the error of a file's
 * request goes to the file's handler, beside that of a message in the same MPI_Testall.
 * ranks: 2
 * configurations: shm ofi
 */
#include "file-forms.h"

enum { BYTES = 2 * MIB };
enum poll { POSITION, SIZE, READ, POLLS };

static MPI_File open_file(const char *name)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, name, SCRATCH_MODE, MPI_INFO_NULL, &file);
    return file;
}

static bool has_signal(MPI_File signal, enum poll poll)
{
    MPI_Offset value = 0;
    if (poll == POSITION)
        MPI_File_get_position_shared(signal, &value);
    else if (poll == SIZE)
        MPI_File_get_size(signal, &value);
    else
        MPI_File_read_at(signal, 0, &value, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    return value;
}

/* Rank 1 gives the signal when its write has ended, for which rank 0 is the aggregator. */
static void await_signal(enum poll poll, bool on_same_file)
{
    MPI_File file = open_file("file-progress.data");
    MPI_File signal = on_same_file ? file : open_file("file-progress.signal");
    MPI_Request request;
    char *got = blank(BYTES);
    set_comb_view(file, rank * 16, 16, 32);
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at_all(file, 1, payload(rank, poll), BYTES, MPI_BYTE, &request);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    while (rank == 0 && !has_signal(signal, poll))
        continue;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_File_write_shared(signal, "x", 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 1, got, BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    expect_received(got, payload(rank, poll), BYTES);
    free(got);
    if (!on_same_file)
        MPI_File_close(&signal);
    MPI_File_close(&file);
}

static int comm_errors;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's type
static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    comm_errors++;
}

static void fail_together(bool with_message)
{
    MPI_File file;
    MPI_Errhandler handler;
    MPI_Comm comm = duplicate(MPI_COMM_SELF);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    char byte;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    MPI_File_iwrite(file, noise, BYTES, MPI_BYTE, &requests[0]);
    if (with_message) {
        MPI_Irecv(&byte, 1, MPI_BYTE, 0, 0, comm, &requests[1]);
        MPI_Send(noise, 2, MPI_BYTE, 0, 0, comm);
    }
    comm_errors = 0;
    /* This waits for the write. */
    MPI_File_set_atomicity(file, false);
    expect(class_of(MPI_Testall(2, requests, &(int){0}, statuses)), MPI_ERR_IN_STATUS);
    expect(class_of(statuses[0].MPI_ERROR), MPI_ERR_NO_SPACE);
    expect(comm_errors, with_message);
    MPI_File_close(&file);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    await_signal(POSITION, true);
    for (int poll = 0; poll < POLLS; poll++)
        await_signal(poll, false);
    fail_together(true);
    fail_together(false);
    return MPI_Finalize();
}
