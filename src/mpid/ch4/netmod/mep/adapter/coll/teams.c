/* Gives a communicator its state for collectives at its first one, and takes it back. */
#include "adapter/coll/describe.h"

struct mep_mpi_team *mep_team_create(MPIR_Comm *comm)
{
    bool is_inter = mep_is_intercomm(comm);
    struct mep_members members = {NULL, comm->local_size, is_inter ? comm->remote_size : 0,
                                  comm->rank};
    uint32_t *peers = mep_alloc((members.local_count + members.remote_count) * sizeof *peers);
    for (int rank = 0; rank < comm->local_size; rank++)
        peers[rank] = is_inter ? mep_comm_look_up_local(comm, rank) : mep_comm_peer(comm, rank);
    for (unsigned rank = 0; rank < members.remote_count; rank++)
        peers[members.local_count + rank] = mep_comm_peer(comm, (int)rank);
    members.peers = peers;

    struct mep_mpi_team *team = mep_alloc_lines(sizeof *team);
    mep_team_init(&team->base, &mep_job, members, comm->recvcontext_id + MPIR_CONTEXT_INTRA_COLL,
                  comm->context_id + MPIR_CONTEXT_INTRA_COLL);
    free(peers);
    return mep_comm_of(comm)->team = team;
}

const struct mep_neighbours *mep_neighbours_find(MPIR_Comm *comm)
{
    const MPIR_Topology *topology = MPIR_Topology_get(comm);
    int in, out, weighted;
    if (!topology || MPIR_Topo_canon_nhb_count(comm, &in, &out, &weighted))
        return NULL;
    struct mep_neighbours *neighbours = mep_alloc(sizeof *neighbours + (in + out) * sizeof(int));
    int *sources = (int *)(neighbours + 1), *targets = sources + in;
    MPIR_Topo_canon_nhb(comm, in, sources, MPI_UNWEIGHTED, out, targets, MPI_UNWEIGHTED);
    *neighbours = (struct mep_neighbours){in, out, sources, targets, topology->kind == MPI_CART};
    return MEP_CONTAINER(mep_team_of(comm), struct mep_mpi_team, base)->neighbours = neighbours;
}

void mep_team_free(MPIR_Comm *comm)
{
    struct mep_mpi_team *team = mep_comm_of(comm)->team;
    if (!team)
        return;
    mep_team_destroy(&team->base);
    free(team->neighbours);
    free(team);
    mep_comm_of(comm)->team = NULL;
}
