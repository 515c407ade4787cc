/* Random nested datatypes select what a plain walk of their type maps does: in packing, external32,
 * messages, local copies and one-sided calls. The gaps stay untouched. All ranks draw alike.
 * ranks: 2
 * configurations: shm shm-direct shm-pipeline shm-cells ofi ofi-rendezvous ofi-rma
 */
#include "../../support/random-type.h"

enum { TYPES = 700, ROOM = MIB, LONG_BYTES = 150 * KIB, MARGIN = 64 };

static unsigned char memory[ROOM], model[ROOM], packed[FORMS][ROOM], got[ROOM];
static MPI_Win window; /* over `memory` */
static int receivers, long_ones;

/* `count` elements in `memory`, where they reach over `used` bytes. */
struct buffer {
    const struct map *map;
    int count, elements;
    MPI_Aint origin, used, bytes;
    /* What MPI is told. */
    void *address;
    int mpi_count;
    MPI_Datatype type;
};

static int random_count(const struct map *map)
{
    if (!map->count || below(12))
        return random_length();
    MPI_Aint count = LONG_BYTES / size_of(map, NATIVE), step = labs(extent_of(map, NATIVE)) + 1;
    long_ones += count * step < ROOM / 2;
    return (int)(count * step < ROOM / 2 ? count : ROOM / 2 / step);
}

static struct buffer make_buffer(const struct map *map)
{
    struct buffer b = {.map = map, .count = random_count(map), .type = map->type};
    struct range data = cover(data_of(map, b.count, NATIVE), (struct range){0, 0});
    b.elements = b.count * map->count;
    b.bytes = b.count * size_of(map, NATIVE);
    b.origin = MARGIN - data.low;
    b.used = b.origin + data.high + MARGIN;
    b.address = memory + b.origin;
    b.mpi_count = b.count;
    if (!below(4)) {
        MPI_Aint address;
        MPI_Get_address(b.address, &address);
        MPI_Type_create_hindexed_block(1, b.count, &address, map->type, &b.type);
        MPI_Type_commit(&b.type);
        b.address = MPI_BOTTOM;
        b.mpi_count = 1;
    }
    return b;
}

/* Fills the buffer, and leaves its data in packed[NATIVE]. */
static void fill(const struct buffer *b)
{
    memcpy(memory, payload(0, below(KIB)), b->used);
    gather(b->map, NATIVE, b->elements, memory + b->origin, packed[NATIVE]);
    memset(got, BLANK, b->bytes + GUARD_BYTES);
}

/* Blanks the buffer, and models it as holding so many elements of packed[NATIVE]. */
static MPI_Aint await(const struct buffer *b, int elements)
{
    memset(memory, BLANK, b->used + GUARD_BYTES);
    memset(model, BLANK, b->used);
    return scatter(b->map, NATIVE, elements, packed[NATIVE], model + b->origin);
}

static void try_packing(const struct buffer *b, bool can_receive)
{
    MPI_Count bytes, position = 0;
    fill(b);
    MPI_Pack_size_c(b->mpi_count, b->type, MPI_COMM_SELF, &bytes);
    MPI_Pack_c(b->address, b->mpi_count, b->type, got, bytes, &position, MPI_COMM_SELF);
    expect(position, b->bytes);
    expect_received(got, packed[NATIVE], b->bytes);
    if (!can_receive)
        return;
    await(b, b->elements);
    position = 0;
    MPI_Unpack_c(got, bytes, &position, b->address, b->mpi_count, b->type, MPI_COMM_SELF);
    expect(position, b->bytes);
    expect_received(memory, model, b->used);
}

static void try_external32(const struct buffer *b)
{
    MPI_Aint bytes, position = 0;
    MPI_Pack_external_size("external32", b->mpi_count, b->type, &bytes);
    expect(bytes, b->count * size_of(b->map, EXTERNAL));
    make_values(b->map, b->elements, payload(0, below(KIB)), packed[NATIVE], packed[EXTERNAL]);
    await(b, b->elements);
    MPI_Unpack_external("external32", packed[EXTERNAL], bytes, &position, b->address, b->mpi_count,
                        b->type);
    expect(position, bytes);
    expect_received(memory, model, b->used);
    position = 0;
    memset(got, BLANK, bytes + GUARD_BYTES);
    MPI_Pack_external("external32", b->address, b->mpi_count, b->type, got, bytes, &position);
    expect(position, bytes);
    expect_received(got, packed[EXTERNAL], bytes);
}

static void check_counts(const struct buffer *b, const MPI_Status *status, int elements)
{
    MPI_Count count;
    int per_type = b->map->count;
    MPI_Get_elements_c(status, b->map->type, &count);
    expect(count, elements);
    MPI_Get_count_c(status, b->map->type, &count);
    expect(count, !per_type ? 0 : elements % per_type ? MPI_UNDEFINED : elements / per_type);
}

static void try_status(const struct buffer *b)
{
    MPI_Status status;
    int elements = below(b->elements + 1), count;
    MPI_Aint bytes = await(b, elements);
    if (below(2))
        MPI_Status_set_elements(&status, b->map->type, elements);
    else
        MPI_Status_set_elements_c(&status, b->map->type, elements);
    MPI_Get_count(&status, MPI_BYTE, &count);
    expect(count, bytes);
    check_counts(b, &status, elements);
    if (b->map->count && entry_of(b->map, elements).basic->bytes[NATIVE] > 1) {
        MPI_Status_set_elements(&status, MPI_BYTE, (int)bytes + 1);
        MPI_Get_elements(&status, b->map->type, &count);
        expect(count, MPI_UNDEFINED);
    }
}

static void try_messages(const struct buffer *b, bool can_receive, int peer)
{
    MPI_Status status;
    fill(b);
    MPI_Sendrecv(b->address, b->mpi_count, b->type, peer, 0, got, (int)b->bytes, MPI_PACKED, peer,
                 0, MPI_COMM_WORLD, &status);
    expect_received(got, packed[NATIVE], b->bytes);
    if (!can_receive)
        return;
    int elements = below(2) ? b->elements : below(b->elements + 1);
    MPI_Sendrecv(packed[NATIVE], (int)await(b, elements), MPI_PACKED, peer, 0, b->address,
                 b->mpi_count, b->type, peer, 0, MPI_COMM_WORLD, &status);
    expect_received(memory, model, b->used);
    check_counts(b, &status, elements);
}

/* MPICH copies from one datatype to another in pieces, each of which seeks its start. */
static void try_local_copy(const struct buffer *b)
{
    MPI_Request request;
    fill(b);
    memcpy(got, memory, b->used);
    await(b, b->elements);
    MPI_Iallgather(got + b->origin, b->count, b->map->type, b->address, b->mpi_count, b->type,
                   MPI_COMM_SELF, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_received(memory, model, b->used);
}

static void try_one_sided(const struct buffer *b, int peer)
{
    MPI_Datatype type = b->map->type;
    fill(b);
    memcpy(got, memory, b->used);
    await(b, b->elements);
    MPI_Win_fence(0, window);
    MPI_Put(got + b->origin, b->count, type, peer, b->origin, b->count, type, window);
    MPI_Win_fence(0, window);
    expect_received(memory, model, b->used);
    memset(got, BLANK, b->used + GUARD_BYTES);
    MPI_Get(got + b->origin, b->count, type, peer, b->origin, b->count, type, window);
    MPI_Win_fence(0, window);
    expect_received(got, model, b->used);
    if (!b->map->is_uniform)
        return;
    fill(b);
    memcpy(got, memory, b->used);
    await(b, b->elements);
    MPI_Win_fence(0, window);
    MPI_Accumulate(got + b->origin, b->count, type, peer, b->origin, b->count, type, MPI_REPLACE,
                   window);
    MPI_Win_fence(0, window);
    expect_received(memory, model, b->used);
}

static void try_type(const struct map *map)
{
    struct buffer b = make_buffer(map);
    bool can_receive = is_disjoint(map, b.count);
    try_packing(&b, can_receive);
    try_status(&b);
    try_messages(&b, can_receive, rank);
    try_messages(&b, can_receive, size - 1 - rank);
    if (can_receive) {
        try_external32(&b);
        try_local_copy(&b);
        try_one_sided(&b, size - 1 - rank);
        receivers += b.elements > 0;
    }
    if (b.type != map->type)
        MPI_Type_free(&b.type);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    MPI_Win_create(memory, ROOM, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for_random_types(argv, TYPES, try_type);
    expect(argc > 1 || (receivers > TYPES / 2 && long_ones > TYPES / 50), true);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
