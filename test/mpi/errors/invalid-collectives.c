/* Every form of every collective refuses each invalid argument with its error class.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/refused.h"

/* Arguments that are valid until one is spoilt. */
static struct arguments {
    void *out, *in;
    int count, *counts, *places, root;
    MPI_Count *counts_c;
    MPI_Aint *places_c;
    MPI_Datatype type, *types;
    MPI_Op op;
    MPI_Comm comm;
} a, valid;

/* The arguments that a call takes, and that a spoiling concerns. */
enum { DATA = 1, ROOT = 2, OP = 4, ARRAYS = 8, PLACES = 16, TYPES = 32, GRAPH = 64, TWO = 128 };

static int spoilt, expected_class;

#define try_forms(takes, call, icall, arguments)                                                   \
    if (((takes)&spoilt) == spoilt) {                                                              \
        MPI_Request request;                                                                       \
        refused(expected_class, MPI_##call(arguments(), a.comm));                                  \
        refused(expected_class, MPI_##call##_c(arguments(_c), a.comm));                            \
        refused(expected_class, MPI_##icall(arguments(), a.comm, &request));                       \
        refused(expected_class, MPI_##icall##_c(arguments(_c), a.comm, &request));                 \
        refused(expected_class, MPI_##call##_init(arguments(), a.comm, MPI_INFO_NULL, &request));  \
        refused(expected_class,                                                                    \
                MPI_##call##_init_c(arguments(_c), a.comm, MPI_INFO_NULL, &request));              \
    }

#define ONE(buffer) a.buffer, a.count, a.type
#define MANY(buffer, c) a.buffer, a.counts##c, a.places##c, a.type
#define TYPED(buffer, c, d) a.buffer, a.counts##c, a.places##d, a.types

#define BCAST(c) ONE(in), a.root
#define GATHER(c) ONE(out), ONE(in), a.root
#define GATHERV(c) ONE(out), MANY(in, c), a.root
#define SCATTERV(c) MANY(out, c), ONE(in), a.root
#define ALLTOALL(c) ONE(out), ONE(in)
#define ALLGATHERV(c) ONE(out), MANY(in, c)
#define ALLTOALLV(c) MANY(out, c), MANY(in, c)
#define ALLTOALLW(c) TYPED(out, c, c), TYPED(in, c, c)
#define NEIGHBOR_W(c) TYPED(out, c, _c), TYPED(in, c, _c)
#define REDUCE(c) a.out, ONE(in), a.op, a.root
#define SCAN(c) a.out, ONE(in), a.op
#define SCATTER_SUMS(c) a.out, a.in, a.counts##c, a.type, a.op

static void try_moves(void)
{
    const int v = DATA | TWO | ARRAYS | PLACES;
    try_forms(DATA | ROOT, Bcast, Ibcast, BCAST);
    try_forms(DATA | TWO | ROOT, Gather, Igather, GATHER);
    try_forms(DATA | TWO | ROOT, Scatter, Iscatter, GATHER);
    try_forms(v | ROOT, Gatherv, Igatherv, GATHERV);
    try_forms(v | ROOT, Scatterv, Iscatterv, SCATTERV);
    try_forms(DATA, Allgather, Iallgather, ALLTOALL);
    try_forms(v, Allgatherv, Iallgatherv, ALLGATHERV);
    try_forms(DATA, Alltoall, Ialltoall, ALLTOALL);
    try_forms(v, Alltoallv, Ialltoallv, ALLTOALLV);
    try_forms(v | TYPES, Alltoallw, Ialltoallw, ALLTOALLW);
    try_forms(DATA | GRAPH, Neighbor_allgather, Ineighbor_allgather, ALLTOALL);
    try_forms(v | GRAPH, Neighbor_allgatherv, Ineighbor_allgatherv, ALLGATHERV);
    try_forms(DATA | GRAPH, Neighbor_alltoall, Ineighbor_alltoall, ALLTOALL);
    try_forms(v | GRAPH, Neighbor_alltoallv, Ineighbor_alltoallv, ALLTOALLV);
    try_forms(v | TYPES | GRAPH, Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOR_W);
}

static void try_all(int concerns, int error_class)
{
    spoilt = concerns;
    expected_class = error_class;
    try_moves();
    try_forms(DATA | TWO | OP | ROOT, Reduce, Ireduce, REDUCE);
    try_forms(DATA | OP, Allreduce, Iallreduce, SCAN);
    try_forms(DATA | OP, Scan, Iscan, SCAN);
    try_forms(DATA | OP, Exscan, Iexscan, SCAN);
    try_forms(DATA | OP, Reduce_scatter_block, Ireduce_scatter_block, SCAN);
    try_forms(DATA | OP | ARRAYS, Reduce_scatter, Ireduce_scatter, SCATTER_SUMS);
    a = valid;
}

static void keep_right(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)left, (void)right, (void)count, (void)type;
}

static void try_type(MPI_Datatype type)
{
    a.type = type;
    a.types = (MPI_Datatype[]){type, type};
    try_all(DATA, MPI_ERR_TYPE);
}

static void handles(void)
{
    MPI_Datatype type, stale_type;
    MPI_Op op;
    a.comm = MPI_COMM_NULL;
    try_all(0, MPI_ERR_COMM);
    a.comm = MPI_COMM_WORLD;
    try_all(GRAPH, MPI_ERR_TOPOLOGY);

    try_type(MPI_DATATYPE_NULL);
    MPI_Type_contiguous(1, MPI_INT, &type);
    try_type(type);
    MPI_Type_commit(&type);
    stale_type = type;
    MPI_Type_free(&type);
    try_type(stale_type);

    a.op = MPI_OP_NULL;
    try_all(OP, MPI_ERR_OP);
    a.op = MPI_MAXLOC;
    try_all(OP, MPI_ERR_OP);
    MPI_Op_create(keep_right, true, &op);
    a.op = op;
    MPI_Op_free(&op);
    try_all(OP, MPI_ERR_OP);
}

static void counts_and_pointers(void)
{
    a.count = -1;
    a.counts = (int[]){-1, -1};
    a.counts_c = (MPI_Count[]){-1, -1};
    try_all(DATA, MPI_ERR_COUNT);
    a.out = a.in = NULL;
    try_all(DATA, MPI_ERR_BUFFER);
    a.counts = NULL;
    a.counts_c = NULL;
    try_all(ARRAYS, MPI_ERR_ARG);
    a.places = NULL;
    a.places_c = NULL;
    try_all(PLACES, MPI_ERR_ARG);
    a.types = NULL;
    try_all(TYPES, MPI_ERR_ARG);
    refused(MPI_ERR_COUNT, MPI_Reduce_local(a.out, a.in, -1, MPI_INT, MPI_SUM));
    refused(MPI_ERR_BUFFER, MPI_Reduce_local(NULL, a.in, 1, MPI_INT, MPI_SUM));
}

static void roots(void)
{
    MPI_Comm inter;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &inter);
    const int wrong[] = {size, MPI_ANY_SOURCE, -7};
    for (int i = 0; i < 2 * LENGTH(wrong); i++) {
        a.root = wrong[i / 2];
        a.comm = i % 2 ? inter : valid.comm;
        try_all(ROOT, MPI_ERR_ROOT);
    }
    a.root = 1 - rank;
    a.out = a.in = MPI_IN_PLACE;
    try_all(ROOT | TWO, MPI_ERR_BUFFER);
    MPI_Comm_free(&inter);
}

int main(void)
{
    int out[2] = {0}, in[2], periodic = 1;
    start_counting_errors();
    valid = (struct arguments){.out = out,
                               .in = in,
                               .count = 1,
                               .counts = (int[]){1, 1},
                               .places = (int[]){0, 1},
                               .root = rank,
                               .counts_c = (MPI_Count[]){1, 1},
                               .places_c = (MPI_Aint[]){0, 1},
                               .type = MPI_INT,
                               .types = (MPI_Datatype[]){MPI_INT, MPI_INT}};
    MPI_Op_create(keep_right, true, &valid.op);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &valid.comm);
    a = valid;

    handles();
    counts_and_pointers();
    roots();

    MPI_Allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, valid.comm);
    expect(in[1], 1);
    MPI_Op_free(&valid.op);
    MPI_Comm_free(&valid.comm);
    return MPI_Finalize();
}
