/* Point-to-point between two ranks, and from each to itself, does on device buffers what it does on
 * the host's. */
#include "device.h"

enum { WINDOW_COUNT = 2 * MIB / ELEMENT_BYTES };

struct ends {
    void *out, *in;
    int count, peer;
    MPI_Datatype out_type, in_type;
    MPI_Comm comm;
};

typedef void mode_fn(struct ends e);

static MPI_Datatype shapes[SHAPES];

static void expected(struct ends e)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(e.in, e.count + 1, e.in_type, e.peer, 1, e.comm, &request);
    MPI_Barrier(e.comm);
    MPI_Rsend(e.out, e.count, e.out_type, e.peer, 1, e.comm);
    MPI_Wait(&request, &status);
    expect_status(&status, e.peer, 1, (MPI_Count)e.count * ELEMENT_BYTES);
}

static void unexpected(struct ends e)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Isend(e.out, e.count, e.out_type, e.peer, 1, e.comm, &request);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, e.comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(e.in, e.count, e.in_type, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* With a predefined datatype, these calls have a fast way. */
static void synchronous(struct ends e)
{
    MPI_Request request;
    MPI_Issend(e.out, 3 * e.count, MPI_INT, e.peer, 1, e.comm, &request);
    MPI_Recv(e.in, 3 * e.count, MPI_INT, e.peer, 1, e.comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void predefined(struct ends e)
{
    MPI_Request request;
    MPI_Irecv(e.in, 3 * e.count, MPI_INT, e.peer, 1, e.comm, &request);
    MPI_Send(e.out, 3 * e.count, MPI_INT, e.peer, 1, e.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void buffered(struct ends e)
{
    int bytes = e.count * ELEMENT_BYTES + MPI_BSEND_OVERHEAD;
    struct twins space = new_twins(rank ? DEVICE : HOST, bytes);
    void *room;
    MPI_Buffer_attach(space.buffer, bytes);
    MPI_Bsend(e.out, e.count, e.out_type, e.peer, 1, e.comm);
    MPI_Recv(e.in, e.count, e.in_type, e.peer, 1, e.comm, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&room, &bytes);
    expect(room == space.buffer, true);
    discard_twins(&space);
}

static void replacing(struct ends e)
{
    MPI_Sendrecv_replace(e.in, e.count, e.in_type, e.peer, 1, e.peer, 1, e.comm, MPI_STATUS_IGNORE);
}

static void replacing_later(struct ends e)
{
    MPI_Request request;
    MPI_Isendrecv_replace(e.in, e.count, e.in_type, e.peer, 1, e.peer, 1, e.comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Programs rely on it that a short send ends before its receive begins. */
static void head_to_head(struct ends e)
{
    MPI_Send(e.out, e.count, e.out_type, e.peer, 1, e.comm);
    MPI_Recv(e.in, e.count, e.in_type, e.peer, 1, e.comm, MPI_STATUS_IGNORE);
}

static void run_twice(MPI_Request requests[2], bool partitioned)
{
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        if (partitioned)
            MPI_Pready_range(0, 1, requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void persistent(struct ends e)
{
    MPI_Request requests[2];
    MPI_Recv_init(e.in, e.count, e.in_type, e.peer, 1, e.comm, &requests[0]);
    MPI_Send_init(e.out, e.count, e.out_type, e.peer, 1, e.comm, &requests[1]);
    run_twice(requests, false);
}

static void partitioned(struct ends e)
{
    MPI_Request requests[2];
    MPI_Precv_init(e.in, 2, e.count / 2, e.in_type, e.peer, 1, e.comm, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(e.out, 2, e.count / 2, e.out_type, e.peer, 1, e.comm, MPI_INFO_NULL,
                   &requests[1]);
    run_twice(requests, true);
}

static void truncated(struct ends e)
{
    MPI_Request request;
    MPI_Isend(e.out, e.count, e.out_type, e.peer, 1, e.comm, &request);
    MPI_Comm_set_errhandler(e.comm, MPI_ERRORS_RETURN);
    int error = MPI_Recv(e.in, e.count / 2, e.in_type, e.peer, 1, e.comm, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(e.comm, MPI_ERRORS_ARE_FATAL);
    expect(class_of(error), MPI_ERR_TRUNCATE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The packed bytes lie in one of the two buffers. */
static void packing(struct ends e)
{
    int bytes = e.count * ELEMENT_BYTES, position = 0;
    MPI_Pack(e.out, e.count, e.out_type, e.in, bytes, &position, e.comm);
    expect(position, bytes);
    position = 0;
    MPI_Unpack(e.in, bytes, &position, e.out, e.count, e.in_type, e.comm);
    expect(position, bytes);
}

static void packing_external(struct ends e)
{
    MPI_Aint bytes = (MPI_Aint)e.count * ELEMENT_BYTES, position = 0;
    MPI_Pack_external("external32", e.out, e.count, e.out_type, e.in, bytes, &position);
    expect(position, bytes);
    position = 0;
    MPI_Unpack_external("external32", e.in, bytes, &position, e.out, e.count, e.in_type);
    expect(position, bytes);
}

static void cancelled(struct ends e)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(e.in, e.count, e.in_type, e.peer, 1, e.comm, &requests[0]);
    MPI_Issend(e.out, e.count, e.out_type, e.peer, 2, e.comm, &requests[1]);
    MPI_Cancel(&requests[0]);
    MPI_Cancel(&requests[1]);
    MPI_Waitall(2, requests, statuses);
    expect(was_cancelled(&statuses[0]) && was_cancelled(&statuses[1]), true);
    MPI_Barrier(e.comm);
}

/* More messages than may have windows open, received in the opposite order. */
static void crowded(struct ends e)
{
    enum { MESSAGES = 12 };
    MPI_Request requests[2 * MESSAGES];
    int count = e.count / MESSAGES;
    for (int i = 0; i < MESSAGES; i++) {
        size_t place = (size_t)i * count * EXTENT_BYTES;
        MPI_Isend((char *)e.out + place, count, e.out_type, e.peer, i, e.comm, &requests[i]);
        MPI_Irecv((char *)e.in + place, count, e.in_type, e.peer, MESSAGES - 1 - i, e.comm,
                  &requests[MESSAGES + i]);
    }
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
}

/* The digits of `variant` choose the memory and the shape of each end. Every call allocates anew,
 * so a mapping that outlived its memory would show. */
static void compare(mode_fn *mode, int count, int variant, int peer, MPI_Comm comm)
{
    static const enum memory kinds[][2] = {{DEVICE, DEVICE},  {DEVICE, HOST},
                                           {HOST, DEVICE},    {POOLED, MANAGED},
                                           {MANAGED, POOLED}, {VIRTUAL, VIRTUAL}};
    const enum memory *kind = kinds[variant / (SHAPES * SHAPES) % LENGTH(kinds)];
    size_t bytes = (size_t)(count + 1) * EXTENT_BYTES;
    struct twins out = new_twins(kind[0], bytes), in = new_twins(kind[1], bytes);
    struct ends e = {.count = count,
                     .peer = peer,
                     .out_type = shapes[variant % SHAPES],
                     .in_type = shapes[variant / SHAPES % SHAPES],
                     .comm = comm};
    e.out = out.model, e.in = in.model;
    mode(e);
    e.out = out.buffer, e.in = in.buffer;
    mode(e);
    free_twins(&out);
    free_twins(&in);
}

static void by_addresses(void)
{
    struct twins parts[2] = {new_twins(DEVICE, 64 * KIB), new_twins(DEVICE, 64 * KIB)};
    for (int real = 0; real < 2; real++) {
        MPI_Aint places[2];
        MPI_Datatype type;
        for (int i = 0; i < 2; i++)
            MPI_Get_address(real ? parts[i].buffer : parts[i].model, &places[i]);
        MPI_Type_create_hindexed_block(2, 64 * KIB, places, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        if (rank == 0)
            MPI_Send(MPI_BOTTOM, 1, type, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(MPI_BOTTOM, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Bcast(MPI_BOTTOM, 1, type, 1, MPI_COMM_WORLD);
        MPI_Type_free(&type);
    }
    free_twins(&parts[0]);
    free_twins(&parts[1]);
}

static void from_threads(void)
{
    MPI_Comm comms[2] = {duplicate(MPI_COMM_WORLD), duplicate(MPI_COMM_WORLD)};
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int thread = 0; thread < 2; thread++) {
        for (int variant = 0; variant < 27; variant += 3)
            compare(predefined, variant % 2 ? 2 : 9000, variant, 1 - rank, comms[thread]);
    }
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
}

int main(void)
{
    static mode_fn *const modes[] = {unexpected, synchronous, predefined,      buffered,
                                     replacing,  persistent,  truncated,       partitioned,
                                     cancelled,  packing,     replacing_later, packing_external};
    static const int counts[] = {2, 900, 4000};
    start(MPI_THREAD_MULTIPLE);
    start_device();
    for (int shape = 0; shape < SHAPES; shape++)
        shapes[shape] = new_shape(shape);
    MPI_Comm world = MPI_COMM_WORLD;
    int other = 1 - rank;

    compare(expected, 0, 0, other, world);
    for (int c = 0; c < LENGTH(counts); c++) {
        for (int variant = 0; variant < 54; variant++)
            compare(expected, counts[c], variant, variant % 4 == 3 ? rank : other, world);
        for (int m = 0; m < LENGTH(modes); m++) {
            for (int variant = 0; variant < 27; variant += 5)
                compare(modes[m], counts[c], variant, other, world);
        }
    }
    for (int variant = 0; variant < 27; variant += 7) {
        compare(expected, WINDOW_COUNT + 1, variant, other, world);
        compare(expected, 9000, variant, rank, world);
        compare(crowded, 48000, variant, other, world);
    }
    for (int variant = 0; variant < 27 && !getenv("MEP_SHM_EAGER_THRESHOLD"); variant += 3)
        compare(head_to_head, 80, variant, other, world);
    compare(unexpected, 5 * WINDOW_COUNT, 2, other, world);
    compare(unexpected, 2 * WINDOW_COUNT + 1, 27, other, world);
    by_addresses();
    from_threads();

    /* Programs reset the device between runs, and before MPI_Finalize. */
    for (int round = 0; round < 2; round++) {
        compare(expected, 9000, 1, other, world);
        CU(cuDevicePrimaryCtxReset(device));
        start_device();
    }
    for (int shape = 0; shape < SHAPES; shape++)
        MPI_Type_free(&shapes[shape]);
    return MPI_Finalize();
}
