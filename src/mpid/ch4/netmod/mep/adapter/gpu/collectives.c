/* Stands before every collective that has a buffer, in its three forms: see mep_gpu_names.h. Each
 * says here which blocks this rank sends and receives. Its other arguments may be anything. */
#include "adapter/gpu/staging.h"

#include "mep_gpu_gate.h"

static struct mep_staging stage(const void *send, struct mep_typed_blocks sent, const void *receive,
                                struct mep_typed_blocks received)
{
    return (struct mep_staging){
        .send = send == MPI_IN_PLACE ? NULL : mep_shadow_new(send, sent),
        .receive = receive == MPI_IN_PLACE ? NULL : mep_shadow_new(receive, received),
        .reads_receive = send == MPI_IN_PLACE,
        .result_bytes = SIZE_MAX};
}

static struct mep_typed_blocks one(MPI_Aint count, MPI_Datatype type)
{
    return mep_typed_blocks_of(1, count, type);
}

static struct mep_typed_blocks varied(int blocks, const MPI_Aint counts[],
                                      const MPI_Aint displacements[], MPI_Datatype type)
{
    return (struct mep_typed_blocks){
        .blocks = blocks, .counts = counts, .displacements = displacements, .type = type};
}

static struct mep_typed_blocks typed(int blocks, const MPI_Aint counts[],
                                     const MPI_Aint displacements[], const MPI_Datatype types[])
{
    return (struct mep_typed_blocks){
        .blocks = blocks, .counts = counts, .displacements = displacements, .types = types};
}

static bool is_inter(const MPIR_Comm *comm)
{
    return comm->comm_kind == MPIR_COMM_KIND__INTERCOMM;
}

static int peers(const MPIR_Comm *comm)
{
    return is_inter(comm) ? comm->remote_size : comm->local_size;
}

/* These two give a number of blocks. In an intercommunicator, the root's group has none of
 * its own. */
static int at_root(int root, const MPIR_Comm *comm, int blocks)
{
    return root == (is_inter(comm) ? MPI_ROOT : comm->rank) ? blocks : 0;
}

static int at_members(int root)
{
    return root >= 0;
}

/* There is one buffer, which the root only reads. */
static struct mep_staging broadcast(void *buffer, MPI_Aint count, MPI_Datatype type, int root,
                                    const MPIR_Comm *comm)
{
    bool sends = at_root(root, comm, 1);
    struct mep_typed_blocks blocks = mep_typed_blocks_of(sends || at_members(root), count, type);
    return (struct mep_staging){.receive = mep_shadow_new(buffer, blocks),
                                .reads_receive = sends,
                                .result_bytes = sends ? 0 : SIZE_MAX};
}

/* The first rank gets no result. */
static struct mep_staging exclusive(const void *send, void *receive, struct mep_typed_blocks blocks,
                                    const MPIR_Comm *comm)
{
    struct mep_staging staging = stage(send, blocks, receive, blocks);
    staging.result_bytes = comm->rank ? SIZE_MAX : 0;
    return staging;
}

/* In place, the receive buffer holds all of the input, and only its start gets the result. */
static struct mep_staging scattered(const void *send, void *receive, struct mep_typed_blocks input,
                                    const MPIR_Comm *comm)
{
    MPI_Aint count = input.counts ? input.counts[comm->rank] : input.count, element_bytes = 0;
    struct mep_staging staging =
        stage(send, input, receive, send == MPI_IN_PLACE ? input : one(count, input.type));
    if (count)
        MPIR_Datatype_get_size_macro(input.type, element_bytes);
    staging.result_bytes = (size_t)count * element_bytes;
    return staging;
}

static int sources(MPIR_Comm *comm)
{
    int in = 0, out, weighted;
    MPIR_Topo_canon_nhb_count(comm, &in, &out, &weighted);
    return in;
}

static int targets(MPIR_Comm *comm)
{
    int in, out = 0, weighted;
    MPIR_Topo_canon_nhb_count(comm, &in, &out, &weighted);
    return out;
}

/* The block of a neighbour that is MPI_PROC_NULL stays as it is. */
static struct mep_staging among_neighbours(struct mep_staging staging)
{
    staging.reads_receive = true;
    return staging;
}

#define LIST(...) __VA_ARGS__

/* `step` is `mep_staging_load`, or `(void)` to leave that for later. The slow path is a function of
 * its own, so that the other is a test and a jump. */
#define ENTRY(name, parameters, arguments, staged, swap, step, ending, ...)                        \
    __typeof__(MPIR_##name) mep_host_##name;                                                       \
    static __typeof__(MPIR_##name) enter_##name;                                                   \
    static __attribute__((noinline)) int staged_##name parameters                                  \
    {                                                                                              \
        struct mep_staging staging = staged;                                                       \
        step(&staging);                                                                            \
        swap;                                                                                      \
        return mep_staging_after_##ending(staging, mep_host_##name arguments, ##__VA_ARGS__);      \
    }                                                                                              \
    static int enter_##name parameters                                                             \
    {                                                                                              \
        return mep_gpu_suspected() ? staged_##name arguments : mep_host_##name arguments;          \
    }                                                                                              \
    __typeof__(MPIR_##name) MPIR_##name __attribute__((alias("enter_" #name)));

#define SWAP_RECEIVE receive = mep_shadow_address(staging.receive, receive)
#define SWAP_BOTH (send = mep_shadow_address(staging.send, send), SWAP_RECEIVE)

#define WITH_REQUESTS(Name, name, parameters, arguments, staged, swap)                             \
    ENTRY(I##name, (LIST parameters, MPIR_Comm * comm, MPIR_Request * *request),                   \
          (LIST arguments, comm, request), staged, swap, mep_staging_load, nonblocking, request)   \
    ENTRY(Name##_init,                                                                             \
          (LIST parameters, MPIR_Comm * comm, MPIR_Info * info, MPIR_Request * *request),          \
          (LIST arguments, comm, info, request), staged, swap, (void), persistent, request)

#define SWAPPING(Name, name, parameters, arguments, staged, swap)                                  \
    ENTRY(Name, (LIST parameters, MPIR_Comm * comm, MPIR_Errflag_t * flag),                        \
          (LIST arguments, comm, flag), staged, swap, mep_staging_load, blocking)                  \
    WITH_REQUESTS(Name, name, parameters, arguments, staged, swap)

#define COLLECTIVE(Name, name, parameters, arguments, sent, received)                              \
    SWAPPING(Name, name, parameters, arguments, stage(send, sent, receive, received), SWAP_BOTH)

#define NEIGHBOURLY(Name, name, parameters, arguments, sent, received)                             \
    ENTRY(Name, (LIST parameters, MPIR_Comm * comm), (LIST arguments, comm),                       \
          among_neighbours(stage(send, sent, receive, received)), SWAP_BOTH, mep_staging_load,     \
          blocking)                                                                                \
    WITH_REQUESTS(Name, name, parameters, arguments,                                               \
                  among_neighbours(stage(send, sent, receive, received)), SWAP_BOTH)

/* The ways to give one side: its parameters, their names, and its `n` blocks. */
#define EQUAL(side) side, MPI_Aint side##_count, MPI_Datatype side##_type
#define EQUAL_NAMES(side) side, side##_count, side##_type
#define EQUAL_BLOCKS(side, n) mep_typed_blocks_of(n, side##_count, side##_type)
#define VARIED(side)                                                                               \
    side, const MPI_Aint side##_counts[], const MPI_Aint side##_places[], MPI_Datatype side##_type
#define VARIED_NAMES(side) side, side##_counts, side##_places, side##_type
#define VARIED_BLOCKS(side, n) varied(n, side##_counts, side##_places, side##_type)
#define TYPED(side)                                                                                \
    side, const MPI_Aint side##_counts[], const MPI_Aint side##_places[],                          \
        const MPI_Datatype side##_type[]
#define TYPED_NAMES VARIED_NAMES
#define TYPED_BLOCKS(side, n) typed(n, side##_counts, side##_places, side##_type)

#define EXCHANGE(KIND, Name, name, SEND, sent, RECEIVE, received)                                  \
    KIND(Name, name, (const void *SEND(send), void *RECEIVE(receive)),                             \
         (SEND##_NAMES(send), RECEIVE##_NAMES(receive)), SEND##_BLOCKS(send, sent),                \
         RECEIVE##_BLOCKS(receive, received))

#define ROOTED(Name, name, SEND, sent, RECEIVE, received)                                          \
    COLLECTIVE(Name, name, (const void *SEND(send), void *RECEIVE(receive), int root),             \
               (SEND##_NAMES(send), RECEIVE##_NAMES(receive), root), SEND##_BLOCKS(send, sent),    \
               RECEIVE##_BLOCKS(receive, received))

#define REDUCTION(Name, name, count_parameter, staged)                                             \
    SWAPPING(Name, name,                                                                           \
             (const void *send, void *receive, count_parameter, MPI_Datatype type, MPI_Op op),     \
             (send, receive, count, type, op), staged, SWAP_BOTH)

// clang-format off
SWAPPING(Bcast, bcast, (void *EQUAL(receive), int root), (EQUAL_NAMES(receive), root),
         broadcast(EQUAL_NAMES(receive), root, comm), SWAP_RECEIVE)

ROOTED(Gather, gather, EQUAL, at_members(root), EQUAL, at_root(root, comm, peers(comm)))
ROOTED(Gatherv, gatherv, EQUAL, at_members(root), VARIED, at_root(root, comm, peers(comm)))
ROOTED(Scatter, scatter, EQUAL, at_root(root, comm, peers(comm)), EQUAL, at_members(root))
ROOTED(Scatterv, scatterv, VARIED, at_root(root, comm, peers(comm)), EQUAL, at_members(root))

EXCHANGE(COLLECTIVE, Allgather, allgather, EQUAL, 1, EQUAL, peers(comm))
EXCHANGE(COLLECTIVE, Allgatherv, allgatherv, EQUAL, 1, VARIED, peers(comm))
EXCHANGE(COLLECTIVE, Alltoall, alltoall, EQUAL, peers(comm), EQUAL, peers(comm))
EXCHANGE(COLLECTIVE, Alltoallv, alltoallv, VARIED, peers(comm), VARIED, peers(comm))
EXCHANGE(COLLECTIVE, Alltoallw, alltoallw, TYPED, peers(comm), TYPED, peers(comm))

EXCHANGE(NEIGHBOURLY, Neighbor_allgather, neighbor_allgather, EQUAL, 1, EQUAL, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_allgatherv, neighbor_allgatherv, EQUAL, 1, VARIED, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_alltoall, neighbor_alltoall, EQUAL, targets(comm), EQUAL, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_alltoallv, neighbor_alltoallv, VARIED, targets(comm), VARIED, sources(comm))
EXCHANGE(NEIGHBOURLY, Neighbor_alltoallw, neighbor_alltoallw, TYPED, targets(comm), TYPED, sources(comm))

COLLECTIVE(Reduce, reduce,
           (const void *send, void *receive, MPI_Aint count, MPI_Datatype type, MPI_Op op, int root),
           (send, receive, count, type, op, root), mep_typed_blocks_of(at_members(root), count, type),
           mep_typed_blocks_of(at_root(root, comm, 1), count, type))
REDUCTION(Allreduce, allreduce, MPI_Aint count, stage(send, one(count, type), receive, one(count, type)))
REDUCTION(Scan, scan, MPI_Aint count, stage(send, one(count, type), receive, one(count, type)))
REDUCTION(Exscan, exscan, MPI_Aint count, exclusive(send, receive, one(count, type), comm))
REDUCTION(Reduce_scatter, reduce_scatter, const MPI_Aint count[],
          scattered(send, receive, varied(comm->local_size, count, NULL, type), comm))
REDUCTION(Reduce_scatter_block, reduce_scatter_block, MPI_Aint count,
          scattered(send, receive, mep_typed_blocks_of(comm->local_size, count, type), comm))
// clang-format on
