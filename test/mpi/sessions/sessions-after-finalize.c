/* A session can begin after MPI_Finalize, whatever the world has left unfreed, and do what the
 * world did, with threads too. Infos and handlers from before stay valid.
 * ranks: 3
 * env: MEP_TIMEOUT=80
 * configurations: shm ofi mixed
 */
#include "../../support/raised.h"
#include "../../support/session.h"
#include <omp.h>

enum { THREADS = 2, LONG_BYTES = 1 << 20, COMMUNICATORS = 40 };

static void exchange(MPI_Comm comm)
{
    int size, sum, token = -1;
    MPI_Request request;
    MPI_Comm_size(comm, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    unsigned char *data = malloc(LONG_BYTES);
    memset(data, rank, LONG_BYTES);
    MPI_Sendrecv_replace(data, LONG_BYTES, MPI_BYTE, next, 0, previous, 0, comm, MPI_STATUS_IGNORE);
    expect(data[0] == previous && data[LONG_BYTES - 1] == previous, true);
    free(data);
    MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &request);
    MPI_Bsend(&rank, 1, MPI_INT, next, 1, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(token, previous);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(sum, size * (size - 1) / 2);
    struct {
        double value;
        int index;
    } best = {rank, rank};
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
    expect(best.index, size - 1);
}

static void use_window(MPI_Comm comm)
{
    int *counter, size;
    MPI_Win window;
    MPI_Comm_size(comm, &size);
    MPI_Win_allocate(sizeof *counter, 1, MPI_INFO_NULL, comm, &counter, &window);
    *counter = 0;
    MPI_Win_fence(0, window);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    expect(*counter, rank ? 0 : size);
    MPI_Win_free(&window);
}

static void use_file(MPI_Comm comm)
{
    int read = -1, mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File file;
    MPI_File_open(comm, "sessions-after-finalize.data", mode, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, rank * sizeof rank, &read, 1, MPI_INT, MPI_STATUS_IGNORE);
    expect(read, rank);
    MPI_File_close(&file);
}

/* Leaves communicators behind, both freed and in use. */
static void work(MPI_Comm comm, int threads)
{
    int size;
    MPI_Comm ring, own[THREADS];
    MPI_Comm_size(comm, &size);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < COMMUNICATORS; i++) {
        MPI_Cart_create(comm, 1, &size, (int[]){true}, false, &ring);
        MPI_Barrier(ring);
        if (i % 2)
            MPI_Comm_free(&ring);
    }
    for (int i = 0; i < threads; i++)
        own[i] = duplicate(comm);
#pragma omp parallel num_threads(threads)
    exchange(own[omp_get_thread_num()]);
    use_window(comm);
    use_file(comm);
}

int main(void)
{
    MPI_Errhandler handler;
    MPI_Session session;
    MPI_Info wish;
    int finalized;
    start(MPI_THREAD_FUNNELED);
    MPI_Session_create_errhandler(note_error, &handler);
    MPI_Info_create(&wish);
    MPI_Info_set(wish, "thread_level", "MPI_THREAD_MULTIPLE");
    work(MPI_COMM_WORLD, 1);
    MPI_Finalize();

    expect(MPI_Session_init(wish, handler, &session), MPI_SUCCESS);
    MPI_Finalized(&finalized);
    expect(finalized, true);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    expect_raised(MPI_ERR_OTHER, MPI_ERR_OTHER, session);
    work(comm_of(session, "mpi://WORLD"), THREADS);
    MPI_Session_finalize(&session);

    MPI_Session_init(wish, handler, &session);
    exchange(comm_of(session, "mpi://WORLD"));
    MPI_Errhandler_free(&handler);
    MPI_Info_free(&wish);
    return MPI_Session_finalize(&session);
}
