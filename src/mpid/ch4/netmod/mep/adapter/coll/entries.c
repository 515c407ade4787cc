/* MPICH's entries to the collectives, each in its three forms. An entry says which blocks this rank
 * sends and receives. */
#include "adapter/coll/describe.h"

#include "mep_gpu_gate.h"

MEP_INLINE bool has_device_buffer(const struct mep_mpi_call *call)
{
    /* In place, a reduce-scatter's terms are in a buffer that may get no result. */
    bool has_terms = call->send == MPI_IN_PLACE && mep_collective_reduces(call->collective);
    return mep_gpu_suspected() &&
           (mep_blocks_are_on_device(call->send, call->sent) ||
            mep_blocks_are_on_device(call->receive, has_terms ? call->sent : call->received));
}

/* The short way, for a call on the boards: see mep_team_try_on_node. Arrays of counts must fit the
 * stack. */
MEP_INLINE int try_on_node(const struct mep_mpi_call *call, struct mep_waiter *waiter)
{
    enum { MOST_COUNTS = 64 };
    struct mep_mpi_team *team = mep_comm_of(call->comm)->team;
    bool has_counts = call->sent.counts || call->received.counts;
    if (call->among_neighbours || (has_counts && call->comm->local_size > MOST_COUNTS) ||
        MEP_UNLIKELY(!team || !mep_team_is_on_boards(&team->base)) || has_device_buffer(call))
        return -EAGAIN;
    struct mep_coll_call described;
    struct mep_mpi_operation operation;
    struct mep_span room[2 * MOST_COUNTS];
    struct mep_workspace workspace = {.mark = {NULL, (char *)room, (char *)room + sizeof room}};
    mep_describe(&described, call, &operation, &workspace);
    return mep_team_try_on_node(&team->base, &described, mep_comm_of(call->comm)->receiver, waiter);
}

/* In both, the copy lets the compiler keep the arguments of the short way in registers. */
MEP_INLINE int run(const struct mep_mpi_call *call)
{
    struct mep_waiter waiter = mep_waiter_for(call->comm);
    mep_wait_skipped(&mep_job);
    int result = try_on_node(call, &waiter);
    if (MEP_LIKELY(result != -EAGAIN))
        return mep_collective_conclude(&waiter, result);
    struct mep_mpi_call copy = *call;
    return mep_collective_run(&copy);
}

/* A call that has ended needs no request. One that has posted its data makes one while that
 * travels.
 */
MEP_INLINE int start(const struct mep_mpi_call *call, MPIR_Request **request)
{
    int result = try_on_node(call, NULL);
    *request = NULL;
    if (result != -EAGAIN)
        return MEP_UNLIKELY(result) ? mep_collective_fail(call->comm, result, request)
                                    : MPI_SUCCESS;
    struct mep_mpi_call copy = *call;
    return mep_collective_start(&copy, request);
}

MEP_INLINE int flagged(int error, MPIR_Errflag_t *flag)
{
    if (MEP_UNLIKELY(error))
        *flag = MPIR_ERR_OTHER;
    return error;
}

MEP_INLINE struct mep_typed_blocks varied(int blocks, const MPI_Aint counts[],
                                          const MPI_Aint displacements[], MPI_Datatype type)
{
    return (struct mep_typed_blocks){
        .blocks = blocks, .counts = counts, .displacements = displacements, .type = type};
}

MEP_INLINE struct mep_typed_blocks typed(int blocks, const MPI_Aint counts[],
                                         const MPI_Aint displacements[], const MPI_Datatype types[])
{
    return (struct mep_typed_blocks){
        .blocks = blocks, .counts = counts, .displacements = displacements, .types = types};
}

/* The rest give a number of blocks. In an intercommunicator, the root's group has none of its own.
 */
MEP_INLINE int peers(const MPIR_Comm *comm)
{
    return mep_is_intercomm(comm) ? comm->remote_size : comm->local_size;
}

MEP_INLINE int at_root(int root, const MPIR_Comm *comm, int blocks)
{
    return root == (mep_is_intercomm(comm) ? MPI_ROOT : comm->rank) ? blocks : 0;
}

MEP_INLINE int at_members(int root)
{
    return root >= 0;
}

MEP_INLINE int sources(MPIR_Comm *comm)
{
    const struct mep_neighbours *neighbours = mep_neighbours_of(comm);
    return neighbours ? (int)neighbours->source_count : 0;
}

MEP_INLINE int targets(MPIR_Comm *comm)
{
    const struct mep_neighbours *neighbours = mep_neighbours_of(comm);
    return neighbours ? (int)neighbours->target_count : 0;
}

#define LIST(...) __VA_ARGS__

/* `parameters` end in a comma if there are any, and `fields` are those of a mep_mpi_call. */
#define CALL(fields) (&(struct mep_mpi_call){LIST fields, .comm = comm})

#define ALIAS(entry, function) __typeof__(function)(entry) __attribute__((alias(#function)));

/* MPICH itself calls a blocking one by the last two names. */
#define WITH_REQUESTS(Name, name, parameters, fields)                                              \
    static int start_##name(LIST parameters MPIR_Comm *comm, MPIR_Request **request)               \
    {                                                                                              \
        return start(CALL(fields), request);                                                       \
    }                                                                                              \
    static int init_##name(LIST parameters MPIR_Comm *comm, MPIR_Info *info,                       \
                           MPIR_Request **request)                                                 \
    {                                                                                              \
        (void)info;                                                                                \
        return mep_collective_init(CALL(fields), request);                                         \
    }                                                                                              \
    ALIAS(MPIR_I##name, start_##name)                                                              \
    ALIAS(MPIR_##Name##_init, init_##name)                                                         \
    ALIAS(MPIR_##Name, run_##name)                                                                 \
    ALIAS(MPIR_##Name##_impl, run_##name)                                                          \
    ALIAS(MPIR_##Name##_allcomm_auto, run_##name)

#define COLLECTIVE(Name, name, parameters, fields)                                                 \
    static int run_##name(LIST parameters MPIR_Comm *comm, MPIR_Errflag_t *flag)                   \
    {                                                                                              \
        return flagged(run(CALL(fields)), flag);                                                   \
    }                                                                                              \
    WITH_REQUESTS(Name, name, parameters, fields)

#define NEIGHBOURLY(Name, name, parameters, fields)                                                \
    static int run_##name(LIST parameters MPIR_Comm *comm)                                         \
    {                                                                                              \
        return run(CALL((LIST fields, .among_neighbours = true)));                                 \
    }                                                                                              \
    WITH_REQUESTS(Name, name, parameters, (LIST fields, .among_neighbours = true))

/* The ways to give one side: its parameters, and its `n` blocks. */
#define EQUAL(side) side, MPI_Aint side##_count, MPI_Datatype side##_type,
#define EQUAL_BLOCKS(side, n) mep_typed_blocks_of(n, side##_count, side##_type)
#define VARIED(side)                                                                               \
    side, const MPI_Aint side##_counts[], const MPI_Aint side##_places[], MPI_Datatype side##_type,
#define VARIED_BLOCKS(side, n) varied(n, side##_counts, side##_places, side##_type)
#define TYPED(side)                                                                                \
    side, const MPI_Aint side##_counts[], const MPI_Aint side##_places[],                          \
        const MPI_Datatype side##_type[],
#define TYPED_BLOCKS(side, n) typed(n, side##_counts, side##_places, side##_type)

#define SIDES(SEND, sends, RECEIVE, receives)                                                      \
    .send = send, .sent = SEND##_BLOCKS(send, sends), .receive = receive,                          \
    .received = RECEIVE##_BLOCKS(receive, receives)

#define EXCHANGE(KIND, Name, name, collective, SEND, sends, RECEIVE, receives)                     \
    KIND(Name, name, (const void *SEND(send) void *RECEIVE(receive)),                              \
         (collective, SIDES(SEND, sends, RECEIVE, receives)))

#define ROOTED(Name, name, collective, SEND, sends, RECEIVE, receives)                             \
    COLLECTIVE(Name, name, (const void *SEND(send) void *RECEIVE(receive) int root, ),             \
               (collective, SIDES(SEND, sends, RECEIVE, receives), .root = root))

#define TERMS(terms, results, result_count)                                                        \
    .send = send, .sent = (terms), .receive = receive,                                             \
    .received = mep_typed_blocks_of(results, result_count, type), .op = op

#define REDUCTION(Name, name, collective, count_parameter, terms, result_count)                    \
    COLLECTIVE(Name, name,                                                                         \
               (const void *send, void *receive, count_parameter, MPI_Datatype type, MPI_Op op, ), \
               (collective, TERMS(terms, 1, result_count)))

// clang-format off
COLLECTIVE(Barrier, barrier, (), (MEP_BARRIER))
COLLECTIVE(Bcast, bcast, (void *EQUAL(receive) int root, ),
           (MEP_BCAST, .receive = receive, .received = EQUAL_BLOCKS(receive, root != MPI_PROC_NULL), .root = root))

ROOTED(Gather, gather, MEP_GATHER, EQUAL, at_members(root), EQUAL, at_root(root, comm, peers(comm)))
ROOTED(Gatherv, gatherv, MEP_GATHERV, EQUAL, at_members(root), VARIED, at_root(root, comm, peers(comm)))
ROOTED(Scatter, scatter, MEP_SCATTER, EQUAL, at_root(root, comm, peers(comm)), EQUAL, at_members(root))
ROOTED(Scatterv, scatterv, MEP_SCATTERV, VARIED, at_root(root, comm, peers(comm)), EQUAL, at_members(root))

EXCHANGE(COLLECTIVE, Allgather, allgather, MEP_ALLGATHER, EQUAL, 1, EQUAL, peers(comm))
EXCHANGE(COLLECTIVE, Allgatherv, allgatherv, MEP_ALLGATHERV, EQUAL, 1, VARIED, peers(comm))
EXCHANGE(COLLECTIVE, Alltoall, alltoall, MEP_ALLTOALL, EQUAL, peers(comm), EQUAL, peers(comm))
EXCHANGE(COLLECTIVE, Alltoallv, alltoallv, MEP_ALLTOALLV, VARIED, peers(comm), VARIED, peers(comm))
EXCHANGE(COLLECTIVE, Alltoallw, alltoallw, MEP_ALLTOALLW, TYPED, peers(comm), TYPED, peers(comm))

EXCHANGE(NEIGHBOURLY, Neighbor_allgather, neighbor_allgather, MEP_ALLGATHER, EQUAL, 1, EQUAL, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_allgatherv, neighbor_allgatherv, MEP_ALLGATHERV, EQUAL, 1, VARIED, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_alltoall, neighbor_alltoall, MEP_ALLTOALL, EQUAL, targets(comm), EQUAL, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_alltoallv, neighbor_alltoallv, MEP_ALLTOALLV, VARIED, targets(comm), VARIED, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_alltoallw, neighbor_alltoallw, MEP_ALLTOALLW, TYPED, targets(comm), TYPED, sources(comm))

COLLECTIVE(Reduce, reduce,
           (const void *send, void *receive, MPI_Aint count, MPI_Datatype type, MPI_Op op, int root, ),
           (MEP_REDUCE, TERMS(mep_typed_blocks_of(at_members(root), count, type), at_root(root, comm, 1), count), .root = root))
REDUCTION(Allreduce, allreduce, MEP_ALLREDUCE, MPI_Aint count, mep_typed_blocks_of(1, count, type), count)
REDUCTION(Scan, scan, MEP_SCAN, MPI_Aint count, mep_typed_blocks_of(1, count, type), count)
REDUCTION(Exscan, exscan, MEP_EXSCAN, MPI_Aint count, mep_typed_blocks_of(1, count, type), count)
REDUCTION(Reduce_scatter, reduce_scatter, MEP_REDUCE_SCATTER, const MPI_Aint counts[],
          varied(comm->local_size, counts, NULL, type), counts[comm->rank])
REDUCTION(Reduce_scatter_block, reduce_scatter_block, MEP_REDUCE_SCATTER_BLOCK, MPI_Aint count,
          mep_typed_blocks_of(comm->local_size, count, type), count)
// clang-format on
