/* What the adapter's files for collectives share. MPICH has checked the arguments. */
#ifndef MEP_ADAPTER_COLLECTIVES_H
#define MEP_ADAPTER_COLLECTIVES_H

#include "adapter/gpu/shadow.h"
#include "coll/team.h"

/* A call's arguments. A side that this rank does not use has no blocks, and may hold anything. */
struct mep_mpi_call {
    enum mep_collective collective;
    bool among_neighbours;
    MPIR_Comm *comm;
    const void *send;
    struct mep_typed_blocks sent;
    void *receive;
    struct mep_typed_blocks received;
    int root;
    MPI_Op op;
};

/* teams.c */
struct mep_mpi_team {
    struct mep_team base;
    struct mep_neighbours *neighbours; /* NULL until they are needed */
};

struct mep_mpi_team *mep_team_create(MPIR_Comm *comm);
const struct mep_neighbours *mep_neighbours_find(MPIR_Comm *comm);

MEP_INLINE struct mep_team *mep_team_of(MPIR_Comm *comm)
{
    struct mep_mpi_team *team = mep_comm_of(comm)->team;
    return &(MEP_LIKELY(team) ? team : mep_team_create(comm))->base;
}

/* NULL if the communicator has no topology. */
MEP_INLINE const struct mep_neighbours *mep_neighbours_of(MPIR_Comm *comm)
{
    const struct mep_mpi_team *team = mep_comm_of(comm)->team;
    return MEP_LIKELY(team && team->neighbours) ? team->neighbours : mep_neighbours_find(comm);
}

MEP_INLINE struct mep_waiter mep_waiter_for(MPIR_Comm *comm)
{
    return (struct mep_waiter){mep_comm_collective_endpoint(comm), mep_progress_round,
                               .comm = comm};
}

/* operations.c */
struct mep_mpi_operation {
    struct mep_operation base;
    const struct mep_layout *layout; /* if the datatype has gaps; `base` takes packed elements */
    MPI_Datatype type;
    MPI_Op op;
    MPI_Aint lower_bound; /* without a layout */
    /* With one: where terms are laid out for the operation. The caller frees it. */
    char *room;
    size_t room_bytes;
};

void mep_operation_for(struct mep_mpi_operation *operation, MPI_Op op, MPI_Datatype type);

/* calls.c: the three forms. */
int mep_collective_run(const struct mep_mpi_call *call);
int mep_collective_start(const struct mep_mpi_call *call, MPIR_Request **request);
int mep_collective_init(const struct mep_mpi_call *call, MPIR_Request **request);

/* For a nonblocking call that has failed at once: a request that reports it. */
int mep_collective_fail(MPIR_Comm *comm, int result, MPIR_Request **request);

/* MPI's code for a result that is not 0. */
int mep_collective_error(int result);

/* The end of a blocking call. */
MEP_INLINE int mep_collective_conclude(struct mep_waiter *waiter, int result)
{
    /* The last rank to enter finds its data ready. */
    if (MEP_LIKELY(!waiter->error))
        waiter->error = mep_progress_glance(waiter->endpoint);
    return MEP_UNLIKELY(result) ? mep_collective_error(result) : waiter->error;
}

#endif
