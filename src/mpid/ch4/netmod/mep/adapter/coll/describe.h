/* From a call's arguments to what the algorithms see. It is inline so that each entry keeps only
 * what its own collective needs. */
#ifndef MEP_ADAPTER_DESCRIBE_H
#define MEP_ADAPTER_DESCRIBE_H

#include "adapter/coll/collectives.h"

/* describe.c: what arrays of counts come to. It lies in the workspace. */
const struct mep_span *mep_describe_spans(struct mep_workspace *workspace, const void *buffer,
                                          const struct mep_typed_blocks *blocks);
const size_t *mep_describe_bounds(struct mep_workspace *workspace,
                                  const struct mep_typed_blocks *blocks, size_t element_bytes);

MEP_INLINE bool mep_is_intercomm(const MPIR_Comm *comm)
{
    return comm->comm_kind == MPIR_COMM_KIND__INTERCOMM;
}

MEP_INLINE bool mep_collective_reduces(enum mep_collective collective)
{
    return collective == MEP_BARRIER || collective >= MEP_REDUCE;
}

MEP_INLINE int mep_describe_root(int root)
{
    return root >= 0 ? root : root == MPI_ROOT ? MEP_THIS_ROOT : MEP_OTHER_ROOT;
}

MEP_INLINE struct mep_blocks mep_describe_blocks(struct mep_workspace *workspace,
                                                 const void *buffer,
                                                 const struct mep_typed_blocks *blocks)
{
    if (!blocks->blocks || buffer == MPI_IN_PLACE)
        return (struct mep_blocks){0};
    if (blocks->counts)
        return (struct mep_blocks){.spans = mep_describe_spans(workspace, buffer, blocks)};
    /* With a count of 0, MPICH has not checked the type. */
    struct mep_span unit = {.start = (char *)buffer};
    MPI_Aint extent = 0;
    if (MEP_LIKELY(HANDLE_IS_BUILTIN(blocks->type))) {
        extent = MPIR_Datatype_get_basic_size(blocks->type);
        unit.bytes = blocks->count * extent;
    } else if (blocks->count) {
        unit = mep_span_of(buffer, blocks->count, blocks->type);
        MPIR_Datatype_get_extent_macro(blocks->type, extent);
    }
    return (struct mep_blocks){unit, blocks->blocks > 1 ? blocks->count * extent : 0, NULL};
}

/* The length by which rules choose. */
MEP_INLINE size_t mep_describe_bytes(const struct mep_mpi_call *call, const struct mep_move *move)
{
    size_t bytes = 0;
    if (call->collective != MEP_ALLGATHERV)
        return move->varies ? 0 : call->sent.blocks ? move->out.unit.bytes : move->in.unit.bytes;
    for (int rank = 0; rank < call->received.blocks; rank++)
        bytes += mep_block(&move->in, rank).bytes;
    return bytes ? bytes / call->received.blocks : 0;
}

MEP_INLINE void mep_describe_move(struct mep_coll_call *to, const struct mep_mpi_call *call,
                                  struct mep_workspace *workspace)
{
    enum mep_collective collective = call->collective;
    bool gathers = collective == MEP_GATHER || collective == MEP_GATHERV;
    bool scatters = collective == MEP_SCATTER || collective == MEP_SCATTERV;
    struct mep_move *move = &to->move;
    move->from = scatters || collective == MEP_BCAST ? mep_describe_root(call->root) : MEP_EVERYONE;
    move->to = gathers ? mep_describe_root(call->root) : MEP_EVERYONE;
    move->personalised = scatters || collective >= MEP_ALLTOALL;
    move->varies =
        collective == MEP_GATHERV || collective == MEP_SCATTERV || collective >= MEP_ALLTOALLV;
    move->in_place =
        collective == MEP_BCAST || (scatters ? call->receive : call->send) == MPI_IN_PLACE;
    move->in = mep_describe_blocks(workspace, call->receive, &call->received);
    if (!move->in_place || scatters)
        move->out = mep_describe_blocks(workspace, call->send, &call->sent);
    else if (move->personalised || collective == MEP_BCAST)
        move->out = move->in;
    else
        move->out = (struct mep_blocks){.unit = mep_block(&move->in, call->comm->rank)};
    to->bytes = mep_describe_bytes(call, move);
}

MEP_INLINE int mep_describe_target(const struct mep_mpi_call *call)
{
    switch (call->collective) {
    case MEP_REDUCE:
        return mep_describe_root(call->root);
    case MEP_REDUCE_SCATTER:
    case MEP_REDUCE_SCATTER_BLOCK:
        return MEP_OWNERS;
    case MEP_SCAN:
        return MEP_INCLUSIVE;
    case MEP_EXSCAN:
        return MEP_EXCLUSIVE;
    default:
        return MEP_EVERYONE;
    }
}

MEP_INLINE void mep_describe_reduction(struct mep_coll_call *to, const struct mep_mpi_call *call,
                                       struct mep_mpi_operation *operation,
                                       struct mep_workspace *workspace)
{
    static const struct mep_operation nothing = {.element_bytes = 1, .commutes = true};
    struct mep_reduction *reduction = &to->reduction;
    const struct mep_typed_blocks *terms = &call->sent;
    *reduction = (struct mep_reduction){
        .operation = &nothing, .to = mep_describe_target(call), .owners = terms->blocks};
    bool scatters = reduction->to == MEP_OWNERS;
    to->bytes = 0;
    /* Nothing has checked the datatype or the operation of a rank that takes no part. */
    if (call->collective == MEP_BARRIER || reduction->to == MEP_OTHER_ROOT)
        return;
    mep_operation_for(operation, call->op, terms->type);
    size_t element_bytes = operation->base.element_bytes;
    if (MEP_UNLIKELY(!element_bytes))
        return;
    reduction->operation = &operation->base;
    reduction->part_bytes = terms->count * element_bytes;
    if (terms->counts)
        reduction->bounds = mep_describe_bounds(workspace, terms, element_bytes);
    to->bytes = reduction->bytes = terms->counts
                                       ? reduction->bounds[terms->blocks]
                                       : reduction->part_bytes * (scatters ? terms->blocks : 1);
    to->layout = operation->layout;
    MPI_Aint offset = operation->lower_bound;
    reduction->in = mep_shifted(call->send == MPI_IN_PLACE ? call->receive : call->send, offset);
    reduction->out = mep_shifted(call->receive, offset);
}

/* The caller frees operation->room. */
MEP_INLINE void mep_describe(struct mep_coll_call *to, const struct mep_mpi_call *call,
                             struct mep_mpi_operation *operation, struct mep_workspace *workspace)
{
    to->collective = call->collective;
    to->reduces = mep_collective_reduces(call->collective);
    to->layout = NULL;
    to->neighbours = call->among_neighbours ? mep_neighbours_of(call->comm) : NULL;
    operation->room = NULL;
    if (to->reduces)
        mep_describe_reduction(to, call, operation, workspace);
    else
        mep_describe_move(to, call, workspace);
}

#endif
