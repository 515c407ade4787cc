/* The blocking collectives that only move data. */
#include "adapter/coll/serve.h"

_Static_assert(_Generic((MPI_Aint)0, ptrdiff_t : true, default : false), "arrays pass unchanged");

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
    return serve(team, (struct mep_coll_call){collective, bytes, move, NULL}, errflag);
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

/* These two are given the root's side, and add the other unless the root is in place. */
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
                            .personalised = true,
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
    if (takes_no_part(root))
        return MPI_SUCCESS;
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
    if (takes_no_part(root))
        return MPI_SUCCESS;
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
        struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .personalised = true,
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
                                .personalised = true,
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
