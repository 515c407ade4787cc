/* MPI_Comm_join leaves its socket as it was, and fails if the other end has closed it.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../../support/ring.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static int connect_ranks(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *any = (struct sockaddr *)&address;
    int own = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 0) {
        expect(bind(own, any, sizeof address), 0);
        expect(listen(own, 1), 0);
        expect(getsockname(own, any, &(socklen_t){sizeof address}), 0);
    }
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 1) {
        expect(connect(own, any, sizeof address), 0);
        return own;
    }
    int accepted = accept(own, NULL, NULL);
    close(own);
    return accepted;
}

int main(void)
{
    int other = -1;
    MPI_Comm joined;
    start(MPI_THREAD_SINGLE);
    int line = connect_ranks();
    MPI_Comm_join(line, &joined);
    expect(fcntl(line, F_GETFL) & O_NONBLOCK, 0);
    MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &other, 1, MPI_INT, 0, 0, joined, MPI_STATUS_IGNORE);
    expect(other, 1 - rank);
    MPI_Comm_disconnect(&joined);

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 0)
        shutdown(line, SHUT_WR);
    else
        expect(class_of(MPI_Comm_join(line, &joined)), MPI_ERR_OTHER);
    MPI_Barrier(MPI_COMM_WORLD);
    close(line);
    return MPI_Finalize();
}
