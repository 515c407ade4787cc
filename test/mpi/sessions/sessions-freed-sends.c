/* The buffers of sends whose requests were freed are the program's again after their session, or
 * after MPI_Finalize, whether or not another session stays open.
 * ranks: 2
 * configurations: shm shm-pipeline ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "../../support/session.h"
#include <unistd.h>

enum { ALL_BYTES = 12 * MIB };

static void send_and_forget(unsigned char *data, int bytes, MPI_Comm comm)
{
    for (int n = 0; n < ALL_BYTES / bytes; n++, data += bytes) {
        MPI_Request request;
        MPI_Isend(memset(data, 1 + n % 255, bytes), bytes, MPI_BYTE, 1, n, comm, &request);
        MPI_Request_free(&request);
    }
}

static void receive_late(unsigned char *data, int bytes, MPI_Comm comm)
{
    usleep(100000);
    for (int n = 0; n < ALL_BYTES / bytes; n++) {
        MPI_Recv(data, bytes, MPI_BYTE, 0, n, comm, MPI_STATUS_IGNORE);
        for (int i = 0; i < bytes; i++)
            expect(data[i], 1 + n % 255);
    }
}

static unsigned char buffer[ALL_BYTES];

static void exchange(int bytes, MPI_Comm comm)
{
    MPI_Comm_rank(comm, &rank);
    (rank == 0 ? send_and_forget : receive_late)(buffer, bytes, comm);
}

static void in_sessions(void)
{
    /* The first wait in a queue, and the second for their receives. */
    const int sizes[] = {4000, MIB};
    for (int i = 0; i < LENGTH(sizes); i++) {
        MPI_Session session;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Comm comm = comm_of(session, "mpi://WORLD");
        exchange(sizes[i], comm);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
        memset(buffer, 0, sizeof buffer);
    }
}

int main(void)
{
    MPI_Session other;
    in_sessions();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &other);
    in_sessions();
    MPI_Init(NULL, NULL);
    exchange(MIB, MPI_COMM_WORLD);
    MPI_Finalize();
    memset(buffer, 0, sizeof buffer);
    return MPI_Session_finalize(&other);
}
