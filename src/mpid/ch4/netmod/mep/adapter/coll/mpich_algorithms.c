/* MPICH's algorithms for collectives, by MEP's names for them. MPICH itself checks whether one can
 * serve a call, and falls back to its own choice. */
#include "adapter/coll/collectives.h"

#define VARIABLE(collective) [MEP_##collective] = (&MPIR_CVAR_##collective##_INTRA_ALGORITHM)
#define VALUE(collective, ours, theirs)                                                            \
    [MEP_##collective][MEP_##ours] = MPIR_CVAR_##collective##_INTRA_ALGORITHM_##theirs

const int *const mep_mpich_choices[MEP_COLLECTIVES] = {
    VARIABLE(BARRIER),   VARIABLE(BCAST),          VARIABLE(GATHER),
    VARIABLE(GATHERV),   VARIABLE(SCATTER),        VARIABLE(SCATTERV),
    VARIABLE(ALLGATHER), VARIABLE(ALLGATHERV),     VARIABLE(ALLTOALL),
    VARIABLE(ALLTOALLV), VARIABLE(ALLTOALLW),      VARIABLE(REDUCE),
    VARIABLE(ALLREDUCE), VARIABLE(REDUCE_SCATTER), VARIABLE(REDUCE_SCATTER_BLOCK),
    VARIABLE(SCAN),      VARIABLE(EXSCAN),
};

/* MPICH's auto is 0. */
static const unsigned char values[MEP_COLLECTIVES][MEP_ALGORITHMS] = {
    VALUE(BARRIER, NB, nb),
    VALUE(BARRIER, SMP, smp),
    VALUE(BARRIER, DISSEMINATION, dissemination),
    VALUE(BCAST, NB, nb),
    VALUE(BCAST, SMP, smp),
    VALUE(BCAST, BINOMIAL, binomial),
    VALUE(BCAST, SCATTER_RECURSIVE_DOUBLING_ALLGATHER, scatter_recursive_doubling_allgather),
    VALUE(BCAST, SCATTER_RING_ALLGATHER, scatter_ring_allgather),
    VALUE(GATHER, NB, nb),
    VALUE(GATHER, BINOMIAL, binomial),
    VALUE(GATHERV, NB, nb),
    VALUE(GATHERV, LINEAR, linear),
    VALUE(SCATTER, NB, nb),
    VALUE(SCATTER, BINOMIAL, binomial),
    VALUE(SCATTERV, NB, nb),
    VALUE(SCATTERV, LINEAR, linear),
    VALUE(ALLGATHER, NB, nb),
    VALUE(ALLGATHER, BRUCKS, brucks),
    VALUE(ALLGATHER, RECURSIVE_DOUBLING, recursive_doubling),
    VALUE(ALLGATHER, RING, ring),
    VALUE(ALLGATHERV, NB, nb),
    VALUE(ALLGATHERV, BRUCKS, brucks),
    VALUE(ALLGATHERV, RECURSIVE_DOUBLING, recursive_doubling),
    VALUE(ALLGATHERV, RING, ring),
    VALUE(ALLTOALL, NB, nb),
    VALUE(ALLTOALL, BRUCKS, brucks),
    VALUE(ALLTOALL, PAIRWISE, pairwise),
    VALUE(ALLTOALL, PAIRWISE_SENDRECV_REPLACE, pairwise_sendrecv_replace),
    VALUE(ALLTOALL, SCATTERED, scattered),
    VALUE(ALLTOALLV, NB, nb),
    VALUE(ALLTOALLV, PAIRWISE_SENDRECV_REPLACE, pairwise_sendrecv_replace),
    VALUE(ALLTOALLV, SCATTERED, scattered),
    VALUE(ALLTOALLW, NB, nb),
    VALUE(ALLTOALLW, PAIRWISE_SENDRECV_REPLACE, pairwise_sendrecv_replace),
    VALUE(ALLTOALLW, SCATTERED, scattered),
    VALUE(REDUCE, NB, nb),
    VALUE(REDUCE, SMP, smp),
    VALUE(REDUCE, BINOMIAL, binomial),
    VALUE(REDUCE, REDUCE_SCATTER_GATHER, reduce_scatter_gather),
    VALUE(ALLREDUCE, NB, nb),
    VALUE(ALLREDUCE, SMP, smp),
    VALUE(ALLREDUCE, RECURSIVE_DOUBLING, recursive_doubling),
    VALUE(ALLREDUCE, REDUCE_SCATTER_ALLGATHER, reduce_scatter_allgather),
    VALUE(REDUCE_SCATTER, NB, nb),
    VALUE(REDUCE_SCATTER, NONCOMMUTATIVE, noncommutative),
    VALUE(REDUCE_SCATTER, PAIRWISE, pairwise),
    VALUE(REDUCE_SCATTER, RECURSIVE_DOUBLING, recursive_doubling),
    VALUE(REDUCE_SCATTER, RECURSIVE_HALVING, recursive_halving),
    VALUE(REDUCE_SCATTER_BLOCK, NB, nb),
    VALUE(REDUCE_SCATTER_BLOCK, NONCOMMUTATIVE, noncommutative),
    VALUE(REDUCE_SCATTER_BLOCK, PAIRWISE, pairwise),
    VALUE(REDUCE_SCATTER_BLOCK, RECURSIVE_DOUBLING, recursive_doubling),
    VALUE(REDUCE_SCATTER_BLOCK, RECURSIVE_HALVING, recursive_halving),
    VALUE(SCAN, NB, nb),
    VALUE(SCAN, SMP, smp),
    VALUE(SCAN, RECURSIVE_DOUBLING, recursive_doubling),
    VALUE(EXSCAN, NB, nb),
    VALUE(EXSCAN, RECURSIVE_DOUBLING, recursive_doubling),
};

static _Thread_local int expected;

bool mep_mpich_expect(enum mep_collective collective, enum mep_algorithm algorithm)
{
    expected = values[collective][algorithm];
    return expected != 0;
}

/* It holds for one call, and not for the collectives that the algorithm makes in its turn. */
int mep_hook_algorithm(int usual)
{
    int algorithm = expected ? expected : usual;
    expected = 0;
    return algorithm;
}
