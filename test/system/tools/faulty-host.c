/* A preloaded library that makes one host faulty. If TEST_FAULT is "flip", MPI_Sendrecv gives a
 * wrong bit in long messages. If it is "crash" or "stop", the call does that. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    const char *fault = getenv("TEST_FAULT");
    if (fault && strcmp(fault, "flip") != 0)
        raise(strcmp(fault, "stop") != 0 ? SIGKILL : SIGSTOP);
    int error = PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                              recvtype, source, recvtag, comm, status);
    if (fault && recvcount > 1 << 20)
        ((char *)recvbuf)[recvcount - 1] ^= 4;
    return error;
}
