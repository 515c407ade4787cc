/* The blocking reductions, and the barrier, which reduces nothing. */
#include "adapter/coll/serve.h"

int mep_coll_barrier(MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    static const struct mep_operation nothing = {.element_bytes = 1, .commutes = true};
    static const struct mep_node_reduction reduction = {.operation = &nothing, .to = MEP_EVERYONE};
    struct mep_team *team = team_for(comm, MEP_BARRIER, false);
    int outcome =
        team ? serve(team, (struct mep_coll_call){MEP_BARRIER, 0, NULL, &reduction}, errflag)
             : TO_MPICH;
    return FINISH(outcome, Barrier, comm, errflag);
}

/* The elements of a reduction: `count` in all or, if they are scattered, for each rank. */
struct elements {
    MPI_Aint count;
    const MPI_Aint *counts; /* in its place, if the ranks get different numbers */
    MPI_Datatype type;
    MPI_Op op;
};

/* Returns how many there are in all, and tells the node who gets which. */
static size_t scatter_elements(struct mep_team *team, struct elements elements,
                               size_t element_bytes)
{
    size_t count = 0;
    for (unsigned rank = 0; rank < team->map.rank_count; rank++) {
        count += elements.counts ? elements.counts[rank] : elements.count;
        if (team->ready && team->map.node_count == 1)
            team->node.bounds[rank + 1] = count * element_bytes;
    }
    return count;
}

/* Other ranks may describe the same elements with no gaps, so this takes the same algorithm. */
static int reduce_packed(struct mep_team *team, struct mep_coll_call call, const void *out,
                         void *in, struct elements elements, MPIR_Errflag_t *errflag)
{
    struct mep_node_reduction reduction = *call.reduction;
    MPI_Aint count = (MPI_Aint)(reduction.bytes / reduction.operation->element_bytes);
    reduction.in = reduction.out = mep_alloc(reduction.bytes + 1);
    mep_span_pack(mep_span_of(out, count, elements.type), reduction.out);
    call.reduction = &reduction;
    int outcome = serve(team, call, errflag);
    if (outcome == MPI_SUCCESS && (reduction.to < 0 || reduction.to == (int)team->rank)) {
        struct mep_span result = mep_span_of(
            in, elements.counts ? elements.counts[team->rank] : elements.count, elements.type);
        mep_block_write(result, 0, reduction.out, result.bytes);
    }
    free(reduction.out);
    return outcome;
}

MEP_INLINE int reduce(MPIR_Comm *comm, enum mep_collective collective, const void *out, void *in,
                      struct elements elements, int to, MPIR_Errflag_t *errflag)
{
    struct mep_mpi_operation operation;
    mep_operation_for(&operation, elements.op, elements.type);
    size_t size = operation.base.element_bytes;
    /* Terms must be grouped alike in the first call and in the last. */
    struct mep_team *team = size ? team_for(comm, collective, !operation.exact) : NULL;
    if (!team)
        return TO_MPICH;
    size_t count =
        to == MEP_OWNERS ? scatter_elements(team, elements, size) : (size_t)elements.count;
    out = out == MPI_IN_PLACE ? in : out;
    struct mep_node_reduction reduction = {.in = mep_shifted(out, operation.lower_bound),
                                           .out = mep_shifted(in, operation.lower_bound),
                                           .bytes = count * size,
                                           .operation = &operation.base,
                                           .to = to,
                                           .owners = team->map.rank_count};
    struct mep_coll_call call = {collective, reduction.bytes, NULL, &reduction};
    return MEP_UNLIKELY(operation.packs) ? reduce_packed(team, call, out, in, elements, errflag)
                                         : serve(team, call, errflag);
}

int mep_coll_reduce(const void *out, void *in, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                    int root, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    if (takes_no_part(root))
        return MPI_SUCCESS;
    int outcome =
        reduce(comm, MEP_REDUCE, out, in, (struct elements){count, NULL, type, op}, root, errflag);
    return FINISH(outcome, Reduce, out, in, count, type, op, root, comm, errflag);
}

int mep_coll_allreduce(const void *out, void *in, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                       MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    int outcome = reduce(comm, MEP_ALLREDUCE, out, in, (struct elements){count, NULL, type, op},
                         MEP_EVERYONE, errflag);
    return FINISH(outcome, Allreduce, out, in, count, type, op, comm, errflag);
}

int mep_coll_reduce_scatter(const void *out, void *in, const MPI_Aint counts[], MPI_Datatype type,
                            MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    int outcome = reduce(comm, MEP_REDUCE_SCATTER, out, in, (struct elements){0, counts, type, op},
                         MEP_OWNERS, errflag);
    return FINISH(outcome, Reduce_scatter, out, in, counts, type, op, comm, errflag);
}

int mep_coll_reduce_scatter_block(const void *out, void *in, MPI_Aint count, MPI_Datatype type,
                                  MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    int outcome = reduce(comm, MEP_REDUCE_SCATTER_BLOCK, out, in,
                         (struct elements){count, NULL, type, op}, MEP_OWNERS, errflag);
    return FINISH(outcome, Reduce_scatter_block, out, in, count, type, op, comm, errflag);
}

int mep_coll_scan(const void *out, void *in, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                  MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    int outcome = choose(comm, MEP_SCAN, count, type, errflag);
    return FINISH(outcome, Scan, out, in, count, type, op, comm, errflag);
}

int mep_coll_exscan(const void *out, void *in, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                    MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    int outcome = choose(comm, MEP_EXSCAN, count, type, errflag);
    return FINISH(outcome, Exscan, out, in, count, type, op, comm, errflag);
}
