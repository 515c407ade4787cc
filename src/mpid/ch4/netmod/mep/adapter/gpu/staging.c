#include "adapter/gpu/staging.h"

#include "adapter/coll/describe.h"

struct mep_staging mep_staging_for(struct mep_mpi_call *call)
{
    const MPIR_Comm *comm = call->comm;
    bool in_place = call->send == MPI_IN_PLACE;
    /* The block of a neighbour that is MPI_PROC_NULL stays as it is. */
    struct mep_staging staging = {.reads_receive = in_place || call->among_neighbours,
                                  .result_bytes = SIZE_MAX};
    struct mep_typed_blocks received = call->received;
    if (call->collective == MEP_BCAST &&
        call->root == (mep_is_intercomm(comm) ? MPI_ROOT : comm->rank)) {
        staging.reads_receive = true;
        staging.result_bytes = 0;
    } else if (call->collective == MEP_EXSCAN && !comm->rank) {
        staging.result_bytes = 0;
    } else if (in_place && mep_collective_reduces(call->collective)) {
        /* The buffer holds all terms, and a reduce-scatter's result takes only its start. */
        staging.result_bytes = mep_type_bytes(received.count, received.type);
        received = call->sent;
    }
    if (!in_place)
        staging.send = mep_shadow_new(call->send, call->sent);
    if (call->receive != MPI_IN_PLACE)
        staging.receive = mep_shadow_new(call->receive, received);
    call->send = mep_shadow_address(staging.send, call->send);
    call->receive = mep_shadow_address(staging.receive, call->receive);
    return staging;
}

struct mep_mirror *mep_staging_pipeline(struct mep_staging *staging)
{
    mep_shadow_pipeline(staging->send, &staging->mirror, true, 0);
    mep_shadow_pipeline(staging->receive, &staging->mirror, staging->reads_receive,
                        staging->result_bytes);
    return staging->mirror;
}
