/* Every collective, in its three forms, does on device buffers what it does on the host's, also if
 * only some ranks or some buffers are on a device. For three ranks. With the argument "long",
 * buffers have no gaps and are long enough to be pipelined. */
#include "device.h"

enum { RANKS = 3 };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

// clang-format off
enum collective {
    BCAST, GATHER, GATHERV, SCATTER, SCATTERV, REDUCE,
    ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW,
    ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, EXSCAN,
    NEIGHBOR_ALLGATHER, NEIGHBOR_ALLGATHERV, NEIGHBOR_ALLTOALL, NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW, COLLECTIVES
};
// clang-format on

struct call {
    enum collective collective;
    enum form form;
    MPI_Comm comm;
    int count, root;
    bool in_place;
    MPI_Datatype out_type, in_type;
};

static MPI_Datatype shapes[SHAPES];
static MPI_Op sum_of_shapes;
static bool is_long;

/* It would fault if it were given device memory. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int bytes = *count * ELEMENT_BYTES, *a = blank(bytes), *b = blank(bytes);
    MPI_Pack(in, *count, *type, a, bytes, &(int){0}, MPI_COMM_SELF);
    MPI_Pack(inout, *count, *type, b, bytes, &(int){0}, MPI_COMM_SELF);
    for (int i = 0; i < 3 * *count; i++)
        b[i] += a[i];
    MPI_Unpack(b, bytes, &(int){0}, inout, *count, *type, MPI_COMM_SELF);
    free(a);
    free(b);
}

static int extent_bytes(void)
{
    return is_long ? ELEMENT_BYTES : EXTENT_BYTES;
}

#define CALL(Name, name, ...)                                                                      \
    (c.form == BLOCKING      ? MPI_##Name(__VA_ARGS__, c.comm)                                     \
     : c.form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, c.comm, &request)                          \
                             : MPI_##Name##_init(__VA_ARGS__, c.comm, MPI_INFO_NULL, &request))

static MPI_Request begin(struct call c, void *out, void *in)
{
    /* The blocks lie in falling order, with room between them. */
    static int counts[RANKS], places[RANKS], byte_places[RANKS];
    static MPI_Aint wide_places[RANKS];
    static MPI_Datatype outs[RANKS], ins[RANKS];
    for (int i = 0; i < RANKS; i++) {
        counts[i] = c.count;
        places[i] = (RANKS - 1 - i) * (c.count + 1);
        wide_places[i] = byte_places[i] = places[i] * extent_bytes();
        outs[i] = shapes[is_long ? DENSE : i];
        ins[i] = shapes[is_long ? DENSE : RANKS - 1 - i];
    }
    /* A long reduction counts ints, not elements. */
    bool reduces = c.collective == REDUCE || c.collective == ALLREDUCE || c.collective == SCAN;
    int n = is_long && reduces ? 3 * RANKS * c.count : c.count, own;
    MPI_Comm_rank(c.comm, &own);
    if (c.in_place && (c.collective == SCATTER || c.collective == SCATTERV))
        in = own == c.root ? MPI_IN_PLACE : in;
    else if (c.in_place && (c.collective > REDUCE || own == c.root))
        out = MPI_IN_PLACE;
    MPI_Datatype ot = c.out_type, it = c.in_type, rt = it == shapes[DENSE] ? MPI_INT : it;
    MPI_Op op = rt == MPI_INT ? MPI_SUM : sum_of_shapes;
    MPI_Request request = MPI_REQUEST_NULL;

    // clang-format off
    switch (c.collective) {
    case BCAST: CALL(Bcast, bcast, in, n, it, c.root); break;
    case GATHER: CALL(Gather, gather, out, n, ot, in, n, it, c.root); break;
    case GATHERV: CALL(Gatherv, gatherv, out, n, ot, in, counts, places, it, c.root); break;
    case SCATTER: CALL(Scatter, scatter, out, n, ot, in, n, it, c.root); break;
    case SCATTERV: CALL(Scatterv, scatterv, out, counts, places, ot, in, n, it, c.root); break;
    case REDUCE: CALL(Reduce, reduce, out, in, n, rt, op, c.root); break;
    case ALLGATHER: CALL(Allgather, allgather, out, n, ot, in, n, it); break;
    case ALLGATHERV: CALL(Allgatherv, allgatherv, out, n, ot, in, counts, places, it); break;
    case ALLTOALL: CALL(Alltoall, alltoall, out, n, ot, in, n, it); break;
    case ALLTOALLV: CALL(Alltoallv, alltoallv, out, counts, places, ot, in, counts, places, it); break;
    case ALLTOALLW: CALL(Alltoallw, alltoallw, out, counts, byte_places, outs, in, counts, byte_places, ins); break;
    case ALLREDUCE: CALL(Allreduce, allreduce, out, in, n, rt, op); break;
    case REDUCE_SCATTER: CALL(Reduce_scatter, reduce_scatter, out, in, counts, rt, op); break;
    case REDUCE_SCATTER_BLOCK: CALL(Reduce_scatter_block, reduce_scatter_block, out, in, n, rt, op); break;
    case SCAN: CALL(Scan, scan, out, in, n, rt, op); break;
    case EXSCAN: CALL(Exscan, exscan, out, in, n, rt, op); break;
    case NEIGHBOR_ALLGATHER: CALL(Neighbor_allgather, neighbor_allgather, out, n, ot, in, n, it); break;
    case NEIGHBOR_ALLGATHERV: CALL(Neighbor_allgatherv, neighbor_allgatherv, out, n, ot, in, counts, places, it); break;
    case NEIGHBOR_ALLTOALL: CALL(Neighbor_alltoall, neighbor_alltoall, out, n, ot, in, n, it); break;
    case NEIGHBOR_ALLTOALLV: CALL(Neighbor_alltoallv, neighbor_alltoallv, out, counts, places, ot, in, counts, places, it); break;
    default: CALL(Neighbor_alltoallw, neighbor_alltoallw, out, counts, wide_places, outs, in, counts, wide_places, ins);
    }
    // clang-format on
    return request;
}

/* MPI leaves open what these do to the part of the buffer that gets no result. */
static void forget_undefined(struct call c, const struct twins *in)
{
    MPI_Aint lower, extent = sizeof(int);
    int own;
    MPI_Comm_rank(c.comm, &own);
    if (c.in_type != shapes[DENSE])
        MPI_Type_get_extent(c.in_type, &lower, &extent);
    size_t from = c.collective == EXSCAN ? 0 : (size_t)(c.count * extent);
    if ((c.collective == EXSCAN && own == 0) ||
        (c.in_place && (c.collective == REDUCE_SCATTER || c.collective == REDUCE_SCATTER_BLOCK)))
        copy_any(in->model + from, in->buffer + from, in->bytes - LEAD_BYTES - from);
}

static void compare(struct call c, int variant)
{
    /* All on devices, or each rank in another way. */
    static const enum memory kinds[][2] = {{DEVICE, HOST}, {HOST, HOST}, {HOST, DEVICE}};
    const enum memory *kind =
        variant % 2 ? kinds[(rank + variant / 2) % RANKS] : (enum memory[]){DEVICE, DEVICE};
    size_t bytes = (size_t)RANKS * (c.count + 1) * extent_bytes();
    struct twins out = new_twins(kind[0], bytes), in = new_twins(kind[1], bytes);
    c.out_type = shapes[is_long ? DENSE : variant % SHAPES];
    c.in_type = shapes[is_long ? DENSE : variant / SHAPES % SHAPES];
    struct call on_host = c;
    on_host.form = BLOCKING;

    MPI_Request request = c.form == PERSISTENT ? begin(c, out.buffer, in.buffer) : MPI_REQUEST_NULL;
    for (int round = 0; round <= (c.form == PERSISTENT); round++) {
        refill(&out, round);
        refill(&in, round + 2);
        begin(on_host, out.model, in.model);
        if (c.form == PERSISTENT)
            MPI_Start(&request);
        else
            request = begin(c, out.buffer, in.buffer);
        /* The result must be there as soon as the request says so. */
        for (int done = false; !done;)
            MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        forget_undefined(c, &in);
        expect_alike(&in);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (c.form == PERSISTENT)
        MPI_Request_free(&request);
    free_twins(&out);
    free_twins(&in);
}

static void known_sums(void)
{
    struct twins sum = new_twins(DEVICE, sizeof(double)), term = new_twins(POOLED, sizeof(double));
    copy_any(term.buffer, memcpy(term.model, &(double){rank + 1}, sizeof(double)), sizeof(double));
    MPI_Allreduce(term.buffer, sum.buffer, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce_local(term.buffer, sum.buffer, 1, MPI_DOUBLE, MPI_PROD);
    memcpy(sum.model, &(double){6 * (rank + 1)}, sizeof(double));
    free_twins(&sum);
    free_twins(&term);
}

static void datatype_freed_while_pending(void)
{
    struct twins data = new_twins(DEVICE, 100 * EXTENT_BYTES);
    MPI_Datatype type = new_shape(SHUFFLED);
    MPI_Request request;
    MPI_Bcast(data.model, 100, type, 0, MPI_COMM_WORLD);
    MPI_Ibcast(data.buffer, 100, type, 0, MPI_COMM_WORLD, &request);
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free_twins(&data);
}

static void compare_short(MPI_Comm line, MPI_Comm inter)
{
    int variant = 0;
    for (int i = 0; i < COLLECTIVES * FORMS; i++) {
        struct call c = {.collective = i / FORMS, .form = i % FORMS, .comm = line};
        for (int round = 0; round < 5; round++) {
            c.count = (int[]){1, 7, 3000, 0, 7}[round];
            c.root = round % RANKS;
            c.in_place = c.collective < NEIGHBOR_ALLGATHER && (round == 1 || round == 4);
            compare(c, variant++);
        }
        c.in_place = false;
        c.comm = MPI_COMM_SELF;
        c.root = 0;
        if (c.collective < NEIGHBOR_ALLGATHER)
            compare(c, 2 * variant);
        /* Its groups differ in size, which the reductions that scatter would not take. */
        c.comm = inter;
        c.root = (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank];
        if (c.collective <= ALLREDUCE)
            compare(c, 2 * variant);
    }
}

/* The forms take turns. */
static void compare_long(MPI_Comm line, MPI_Comm inter)
{
    for (int i = 0; i < 2 * COLLECTIVES; i++) {
        struct call c = {
            .collective = i / 2, .form = i % FORMS, .comm = line, .root = i / 2 % RANKS};
        c.count = c.collective == EXSCAN ? 140001 : 45001;
        c.in_place = c.collective < NEIGHBOR_ALLGATHER && i % 2;
        compare(c, i % 4 == 1 ? i : 0);
        c.comm = inter;
        c.root = (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank];
        if (!c.in_place &&
            (c.collective == BCAST || c.collective == ALLTOALL || c.collective == ALLREDUCE))
            compare(c, 0);
    }
}

int main(int argc, char **argv)
{
    is_long = argc > 1 && !strcmp(argv[1], "long");
    MPI_Comm line, half, inter;
    start(MPI_THREAD_SINGLE);
    start_device();
    expect(size, RANKS);
    for (int shape = 0; shape < SHAPES; shape++)
        shapes[shape] = new_shape(shape);
    MPI_Op_create(add, true, &sum_of_shapes);
    /* Its ends have MPI_PROC_NULL for a neighbour. */
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &(int){false}, false, &line);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 2 ? 0 : 2, 0, &inter);

    (is_long ? compare_long : compare_short)(line, inter);
    known_sums();
    datatype_freed_while_pending();

    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    MPI_Comm_free(&line);
    MPI_Op_free(&sum_of_shapes);
    for (int shape = 0; shape < SHAPES; shape++)
        MPI_Type_free(&shapes[shape]);
    return MPI_Finalize();
}
