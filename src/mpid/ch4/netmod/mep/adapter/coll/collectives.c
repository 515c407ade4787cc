/* The blocking collectives. Each describes its call to the communicator's team, and passes it to
 * MPICH if the team does not serve it. MPICH has checked the arguments. */
#include "adapter/coll/collectives.h"

#include <errno.h>

_Static_assert(_Generic((MPI_Aint)0, ptrdiff_t : true, default : false), "arrays pass unchanged");

/* Neither is an MPI error code. */
enum { TO_MPICH = -1, TO_MPICH_ALGORITHM = -2 };

/* The call's result. `outcome` is what the team made of it. */
#define FINISH(outcome, name, ...)                                                                 \
    (MEP_LIKELY((outcome) >= 0) ? (outcome)                                                        \
     : (outcome) == TO_MPICH    ? MPID_##name(__VA_ARGS__)                                         \
                                : MPIR_##name##_impl(__VA_ARGS__))

MEP_INLINE struct mep_team *team_for(MPIR_Comm *comm, enum mep_collective collective, bool urgent)
{
    struct mep_comm *ours = mep_comm_of(comm);
    struct mep_team *team = ours->team;
    if (MEP_UNLIKELY(!team || *mep_mpich_choices[collective])) {
        bool asked = mep_tuning.is_asked[collective] || (team && team->is_adjusted[collective]);
        if (!asked && *mep_mpich_choices[collective])
            return NULL;
        if (!team && !(team = mep_team_earn(comm, urgent || asked)))
            return NULL;
    }
    team->waiter.endpoint = ours->receiver;
    return team;
}

static int conclude(struct mep_team *team, enum mep_collective collective, int error,
                    MPIR_Errflag_t *errflag)
{
    int other = team->waiter.error;
    team->waiter.error = MPI_SUCCESS;
    if (error == -ENOTSUP)
        return mep_mpich_expect(collective, team->last_choice.algorithm) ? TO_MPICH_ALGORITHM
                                                                         : TO_MPICH;
    *errflag = MPIR_ERR_OTHER;
    if (!error)
        return other;
    bool truncated = error == -EMSGSIZE;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                truncated ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER, "**fail", "%s",
                                truncated
                                    ? "a rank sent more data than this one has room for"
                                    : "the ranks disagree about this collective or its length");
}

MEP_INLINE int serve(struct mep_team *team, struct mep_call call, MPIR_Errflag_t *errflag)
{
    int error = mep_team_serve(team, &call);
    return MEP_LIKELY(!error && !team->waiter.error)
               ? MPI_SUCCESS
               : conclude(team, call.collective, error, errflag);
}

/* The same block for every rank. */
MEP_INLINE struct mep_blocks one_block(const void *buffer, MPI_Aint count, MPI_Datatype type)
{
    if (MEP_LIKELY(HANDLE_IS_BUILTIN(type)))
        return (struct mep_blocks){
            .unit = {.start = (char *)buffer, .bytes = count * MPIR_Datatype_get_basic_size(type)}};
    return (struct mep_blocks){.unit = mep_span_of(buffer, count, type)};
}

MEP_INLINE struct mep_blocks equal_blocks(const void *buffer, MPI_Aint count, MPI_Datatype type)
{
    struct mep_blocks blocks = one_block(buffer, count, type);
    MPI_Aint extent = 0;
    /* With a count of 0, MPICH has not checked the type. */
    if (count)
        MPIR_Datatype_get_extent_macro(type, extent);
    blocks.stride = count * extent;
    return blocks;
}

static struct mep_blocks varying_blocks(const void *buffer, const MPI_Aint counts[],
                                        const MPI_Aint displacements[], MPI_Datatype type,
                                        const MPIR_Comm *comm)
{
    int rank = 0;
    while (rank < comm->local_size && !counts[rank])
        rank++;
    struct mep_blocks blocks = equal_blocks(buffer, rank < comm->local_size, type);
    blocks.counts = counts;
    blocks.displacements = displacements;
    return blocks;
}

MEP_INLINE int serve_move(struct mep_team *team, enum mep_collective collective, size_t bytes,
                          const struct mep_move *move, MPIR_Errflag_t *errflag)
{
    return serve(team, (struct mep_call){collective, bytes, move, NULL}, errflag);
}

/* One of MPICH's algorithms is all that the rules can choose. */
static int choose(MPIR_Comm *comm, enum mep_collective collective, MPI_Aint count,
                  MPI_Datatype type, MPIR_Errflag_t *errflag)
{
    struct mep_team *team = mep_tuning.is_asked[collective] || mep_comm_of(comm)->team
                                ? team_for(comm, collective, false)
                                : NULL;
    MPI_Aint size = 0;
    if (count)
        MPIR_Datatype_get_size_macro(type, size);
    return team ? serve(team, (struct mep_call){collective, count * size, NULL, NULL}, errflag)
                : TO_MPICH;
}

int mep_coll_barrier(MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    static const struct mep_operation nothing = {.element_bytes = 1, .commutes = true};
    static const struct mep_fold fold = {.operation = &nothing, .to = MEP_EVERYONE};
    struct mep_team *team = team_for(comm, MEP_BARRIER, false);
    int outcome =
        team ? serve(team, (struct mep_call){MEP_BARRIER, 0, NULL, &fold}, errflag) : TO_MPICH;
    return FINISH(outcome, Barrier, comm, errflag);
}

int mep_coll_bcast(void *buffer, MPI_Aint count, MPI_Datatype type, int root, MPIR_Comm *comm,
                   MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_BCAST, false);
    int outcome = TO_MPICH;
    if (team) {
        struct mep_blocks data = one_block(buffer, count, type);
        struct mep_move move = {root, MEP_EVERYONE, .in_place = true, .out = data, .in = data};
        outcome = serve_move(team, MEP_BCAST, data.unit.bytes, &move, errflag);
    }
    return FINISH(outcome, Bcast, buffer, count, type, root, comm, errflag);
}

/* These two are given the root's side. They add the other, which the root leaves out if in place.
 */
MEP_INLINE int gather(struct mep_team *team, enum mep_collective collective, const void *out,
                      MPI_Aint count, MPI_Datatype type, struct mep_blocks in, int root,
                      MPIR_Errflag_t *errflag)
{
    struct mep_move move = {MEP_EVERYONE, root, .in_place = out == MPI_IN_PLACE, .in = in};
    if (move.in_place)
        move.out.unit = mep_block(&in, team->rank);
    else
        move.out = one_block(out, count, type);
    size_t bytes = move.out.unit.bytes;
    if (collective == MEP_GATHERV)
        bytes = 0;
    if (collective == MEP_ALLGATHERV) {
        bytes = mep_block(&in, 0).bytes;
        unsigned ranks = 1;
        for (; ranks < team->map.rank_count; ranks++)
            bytes += mep_block(&in, ranks).bytes;
        bytes /= ranks;
    }
    return serve_move(team, collective, bytes, &move, errflag);
}

MEP_INLINE int scatter(struct mep_team *team, enum mep_collective collective, struct mep_blocks out,
                       void *in, MPI_Aint count, MPI_Datatype type, int root,
                       MPIR_Errflag_t *errflag)
{
    struct mep_move move = {root,
                            MEP_EVERYONE,
                            .deals = true,
                            .varies = collective == MEP_SCATTERV,
                            .in_place = in == MPI_IN_PLACE,
                            .out = out};
    if (!move.in_place)
        move.in = one_block(in, count, type);
    size_t bytes = root == (int)team->rank ? out.unit.bytes : move.in.unit.bytes;
    return serve_move(team, collective, move.varies ? 0 : bytes, &move, errflag);
}

/* For the ranks whose arguments of that side mean nothing. */
static const struct mep_blocks no_blocks;

int mep_coll_gather(const void *out, MPI_Aint out_count, MPI_Datatype out_type, void *in,
                    MPI_Aint in_count, MPI_Datatype in_type, int root, MPIR_Comm *comm,
                    MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_GATHER, false);
    int outcome = TO_MPICH;
    if (team)
        outcome = gather(team, MEP_GATHER, out, out_count, out_type,
                         root == comm->rank ? equal_blocks(in, in_count, in_type) : no_blocks, root,
                         errflag);
    return FINISH(outcome, Gather, out, out_count, out_type, in, in_count, in_type, root, comm,
                  errflag);
}

int mep_coll_gatherv(const void *out, MPI_Aint out_count, MPI_Datatype out_type, void *in,
                     const MPI_Aint in_counts[], const MPI_Aint in_places[], MPI_Datatype in_type,
                     int root, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_GATHERV, false);
    int outcome = TO_MPICH;
    if (team)
        outcome =
            gather(team, MEP_GATHERV, out, out_count, out_type,
                   root == comm->rank ? varying_blocks(in, in_counts, in_places, in_type, comm)
                                      : no_blocks,
                   root, errflag);
    return FINISH(outcome, Gatherv, out, out_count, out_type, in, in_counts, in_places, in_type,
                  root, comm, errflag);
}

int mep_coll_allgather(const void *out, MPI_Aint out_count, MPI_Datatype out_type, void *in,
                       MPI_Aint in_count, MPI_Datatype in_type, MPIR_Comm *comm,
                       MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_ALLGATHER, false);
    int outcome = TO_MPICH;
    if (team)
        outcome = gather(team, MEP_ALLGATHER, out, out_count, out_type,
                         equal_blocks(in, in_count, in_type), MEP_EVERYONE, errflag);
    return FINISH(outcome, Allgather, out, out_count, out_type, in, in_count, in_type, comm,
                  errflag);
}

int mep_coll_allgatherv(const void *out, MPI_Aint out_count, MPI_Datatype out_type, void *in,
                        const MPI_Aint in_counts[], const MPI_Aint in_places[],
                        MPI_Datatype in_type, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_ALLGATHERV, false);
    int outcome = TO_MPICH;
    if (team)
        outcome =
            gather(team, MEP_ALLGATHERV, out, out_count, out_type,
                   varying_blocks(in, in_counts, in_places, in_type, comm), MEP_EVERYONE, errflag);
    return FINISH(outcome, Allgatherv, out, out_count, out_type, in, in_counts, in_places, in_type,
                  comm, errflag);
}

int mep_coll_scatter(const void *out, MPI_Aint out_count, MPI_Datatype out_type, void *in,
                     MPI_Aint in_count, MPI_Datatype in_type, int root, MPIR_Comm *comm,
                     MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_SCATTER, false);
    int outcome = TO_MPICH;
    if (team)
        outcome = scatter(team, MEP_SCATTER,
                          root == comm->rank ? equal_blocks(out, out_count, out_type) : no_blocks,
                          in, in_count, in_type, root, errflag);
    return FINISH(outcome, Scatter, out, out_count, out_type, in, in_count, in_type, root, comm,
                  errflag);
}

int mep_coll_scatterv(const void *out, const MPI_Aint out_counts[], const MPI_Aint out_places[],
                      MPI_Datatype out_type, void *in, MPI_Aint in_count, MPI_Datatype in_type,
                      int root, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_SCATTERV, false);
    int outcome = TO_MPICH;
    if (team)
        outcome =
            scatter(team, MEP_SCATTERV,
                    root == comm->rank ? varying_blocks(out, out_counts, out_places, out_type, comm)
                                       : no_blocks,
                    in, in_count, in_type, root, errflag);
    return FINISH(outcome, Scatterv, out, out_counts, out_places, out_type, in, in_count, in_type,
                  root, comm, errflag);
}

int mep_coll_alltoall(const void *out, MPI_Aint out_count, MPI_Datatype out_type, void *in,
                      MPI_Aint in_count, MPI_Datatype in_type, MPIR_Comm *comm,
                      MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_ALLTOALL, false);
    int outcome = TO_MPICH;
    if (team) {
        struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .deals = true,
                                .in_place = out == MPI_IN_PLACE,
                                .in = equal_blocks(in, in_count, in_type)};
        move.out = move.in_place ? move.in : equal_blocks(out, out_count, out_type);
        outcome = serve_move(team, MEP_ALLTOALL, move.out.unit.bytes, &move, errflag);
    }
    return FINISH(outcome, Alltoall, out, out_count, out_type, in, in_count, in_type, comm,
                  errflag);
}

int mep_coll_alltoallv(const void *out, const MPI_Aint out_counts[], const MPI_Aint out_places[],
                       MPI_Datatype out_type, void *in, const MPI_Aint in_counts[],
                       const MPI_Aint in_places[], MPI_Datatype in_type, MPIR_Comm *comm,
                       MPIR_Errflag_t *errflag)
{
    struct mep_team *team = team_for(comm, MEP_ALLTOALLV, false);
    int outcome = TO_MPICH;
    if (team) {
        struct mep_move move = {MEP_EVERYONE,
                                MEP_EVERYONE,
                                .deals = true,
                                .varies = true,
                                .in_place = out == MPI_IN_PLACE,
                                .in = varying_blocks(in, in_counts, in_places, in_type, comm)};
        move.out =
            move.in_place ? move.in : varying_blocks(out, out_counts, out_places, out_type, comm);
        outcome = serve_move(team, MEP_ALLTOALLV, 0, &move, errflag);
    }
    return FINISH(outcome, Alltoallv, out, out_counts, out_places, out_type, in, in_counts,
                  in_places, in_type, comm, errflag);
}

int mep_coll_alltoallw(const void *out, const MPI_Aint out_counts[], const MPI_Aint out_places[],
                       const MPI_Datatype out_types[], void *in, const MPI_Aint in_counts[],
                       const MPI_Aint in_places[], const MPI_Datatype in_types[], MPIR_Comm *comm,
                       MPIR_Errflag_t *errflag)
{
    int outcome = choose(comm, MEP_ALLTOALLW, 0, MPI_BYTE, errflag);
    return FINISH(outcome, Alltoallw, out, out_counts, out_places, out_types, in, in_counts,
                  in_places, in_types, comm, errflag);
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
static int reduce_packed(struct mep_team *team, struct mep_call call, const void *out, void *in,
                         struct elements elements, MPIR_Errflag_t *errflag)
{
    struct mep_fold fold = *call.fold;
    MPI_Aint count = (MPI_Aint)(fold.bytes / fold.operation->element_bytes);
    fold.in = fold.out = mep_alloc(fold.bytes + 1);
    mep_span_pack(mep_span_of(out, count, elements.type), fold.out);
    call.fold = &fold;
    int outcome = serve(team, call, errflag);
    if (outcome == MPI_SUCCESS && (fold.to < 0 || fold.to == (int)team->rank)) {
        struct mep_span result = mep_span_of(
            in, elements.counts ? elements.counts[team->rank] : elements.count, elements.type);
        mep_block_write(result, 0, fold.out, result.bytes);
    }
    free(fold.out);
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
    struct mep_fold fold = {.in = mep_shifted(out, operation.lower_bound),
                            .out = mep_shifted(in, operation.lower_bound),
                            .bytes = count * size,
                            .operation = &operation.base,
                            .to = to,
                            .owners = team->map.rank_count};
    struct mep_call call = {collective, fold.bytes, NULL, &fold};
    return MEP_UNLIKELY(operation.packs) ? reduce_packed(team, call, out, in, elements, errflag)
                                         : serve(team, call, errflag);
}

int mep_coll_reduce(const void *out, void *in, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                    int root, MPIR_Comm *comm, MPIR_Errflag_t *errflag)
{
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
