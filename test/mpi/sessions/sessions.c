/* Communicators from sessions work without MPI_Init, each on an endpoint of its own.
 * ranks: 3
 * configurations: shm ofi mixed split
 */
#include "../../support/endpoint.h"
#include "../../support/session.h"

int main(void)
{
    MPI_Session sessions[2];
    MPI_Comm comms[2];
    make_noise();
    for (int i = 0; i < 2; i++) {
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[i]);
        comms[i] = comm_of(sessions[i], "mpi://WORLD");
    }
    MPI_Comm_rank(comms[0], &rank);
    MPI_Comm_size(comms[0], &size);
    expect(size, 3);
    expect(reported(comms[0], "mep_endpoint") != reported(comms[1], "mep_endpoint"), true);
    for (int i = 0; i < 2; i++) {
        MPI_Comm alone = comm_of(sessions[i], "mpi://SELF");
        for (int s = 0; s < LENGTH(typical_sizes); s++) {
            exchange(ring_of(comms[i]), typical_sizes[s], s);
            exchange(ring_of(alone), typical_sizes[s], s);
        }
        MPI_Comm_free(&alone);
        MPI_Comm_free(&comms[i]);
        MPI_Session_finalize(&sessions[i]);
    }
    return 0;
}
