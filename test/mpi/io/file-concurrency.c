/* Threads make collective calls on their own files in any order. Concurrent writes do not undo
 * their neighbours, and in atomic mode they do not mix.
 * ranks: 2
 * configurations: shm ofi split
 */
#include "file-forms.h"
#include <omp.h>

enum { THREADS = 2, BYTES = 64 * KIB, TURNS = 300 };

static MPI_File open_file(MPI_Comm comm, int number)
{
    MPI_File file;
    char name[64];
    snprintf(name, sizeof name, "file-concurrency.%d", number);
    MPI_File_open(comm, name, SCRATCH_MODE, MPI_INFO_NULL, &file);
    return file;
}

static void own_files(void)
{
    MPI_Comm comms[THREADS] = {duplicate(MPI_COMM_WORLD), duplicate(MPI_COMM_WORLD)};
#pragma omp parallel num_threads(THREADS)
    {

        int me = omp_get_thread_num();
        MPI_File file = open_file(comms[me], me);
        set_comb_view(file, rank * 16, 16, 32);
        for (int turn = 0; turn < 60; turn++) {
            char *got = blank(BYTES);
            enum form form = (enum form[]){AT_ALL, I_AT_ALL, AT_ALL_SPLIT}[(turn + me) % 3];
            const void *data = payload(rank, turn * THREADS + me);
            make_call(file, (struct call){form, true, false, 0, (void *)data, BYTES, MPI_BYTE},
                      MPI_STATUS_IGNORE);
            make_call(file, (struct call){form, false, false, 0, got, BYTES, MPI_BYTE},
                      MPI_STATUS_IGNORE);
            expect_received(got, data, BYTES);
            free(got);
        }
        MPI_File_close(&file);
        MPI_Comm_free(&comms[me]);
    }
}

/* Rank 0 would sieve over the bytes that rank 1 writes one by one. */
static void neighbours(MPI_Comm comm)
{
    MPI_File file = open_file(comm, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    set_comb_view(file, rank, 1, rank ? 1 : 2);
    MPI_Request finished;
    int ended = false;
    if (rank == 1) {
        for (int i = 0; i < BYTES / 8; i++)
            MPI_File_write_at(file, 16 * i, noise + i, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &finished);
    while (!ended) {
        if (rank == 0)
            MPI_File_write_at(file, 0, noise, BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_Test(&finished, &ended, MPI_STATUS_IGNORE);
    }
    char *got = blank(BYTES / 8);
    set_comb_view(file, 1, 1, 16);
    MPI_File_read(file, got, BYTES / 8, MPI_BYTE, MPI_STATUS_IGNORE);
    expect_received(got, noise, BYTES / 8);
    free(got);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void atomic_mode(void)
{
    MPI_File file = open_file(MPI_COMM_WORLD, 0);
    MPI_File_set_atomicity(file, true);
    /* The gaps are too long to sieve, so an access takes many system calls. */
    set_comb_view(file, 0, BYTES / 16, MIB);
#pragma omp parallel num_threads(THREADS)
    for (int turn = 0; turn < TURNS; turn++) {
        char data[BYTES];
        memset(data, rank * THREADS + omp_get_thread_num(), BYTES);
        MPI_File_write_at(file, 0, data, BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, data, BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
        expect(memcmp(data, data + 1, BYTES - 1), 0);
    }
    MPI_File_close(&file);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    own_files();
    neighbours(MPI_COMM_WORLD);
    neighbours(MPI_COMM_SELF);
    atomic_mode();
    return MPI_Finalize();
}
