/* Any layout can be sent to any other. The expected bytes come from a model of each layout, not
 * from MPI_Pack, and the gaps must stay untouched.
 * ranks: 2
 */
#include "../../support/ring.h"

/* An element of every layout holds 15 bytes, so that fragments end inside elements. */
enum { ELEMENT_BYTES = 15, MAX_BLOCKS = 5, TAG = 2 };
enum kind { CONTIGUOUS, SHIFTED, VECTOR, STRUCT, RESIZED, KINDS };
enum variant { PLAIN, LATE_RECEIVE, PARTIAL, FROM_BOTTOM, VARIANTS };

static const struct layout {
    int extent, blocks, lengths[MAX_BLOCKS];
    MPI_Aint offsets[MAX_BLOCKS];
} layouts[KINDS] = {
    [CONTIGUOUS] = {15, 1, {15}, {0}},
    [SHIFTED] = {15, 1, {15}, {7}}, /* contiguous, but not from the buffer's address */
    [VECTOR] = {23, 5, {3, 3, 3, 3, 3}, {0, 5, 10, 15, 20}},
    [STRUCT] = {21, 3, {7, 3, 5}, {14, 0, 4}},
    [RESIZED] = {32, 1, {15}, {0}},
};

static MPI_Datatype element_type(enum kind kind)
{
    const struct layout *layout = &layouts[kind];
    const MPI_Datatype members[] = {MPI_BYTE, MPI_BYTE, MPI_BYTE};
    MPI_Datatype type, resized;
    if (kind == VECTOR)
        MPI_Type_vector(5, 3, 5, MPI_BYTE, &type);
    else if (kind == STRUCT || kind == SHIFTED)
        MPI_Type_create_struct(layout->blocks, layout->lengths, layout->offsets, members, &type);
    else
        MPI_Type_contiguous(ELEMENT_BYTES, MPI_BYTE, &type);
    if (kind != RESIZED)
        return type;
    MPI_Type_create_resized(type, 0, layout->extent, &resized);
    MPI_Type_free(&type);
    return resized;
}

/* One side's arguments to a send or a receive. */
struct side {
    void *address;
    int count;
    MPI_Datatype type;
};

static struct side describe(enum kind kind, void *buffer, int count, bool from_bottom)
{
    struct side side = {buffer, count, element_type(kind)};
    if (from_bottom) {
        MPI_Aint address;
        MPI_Datatype element = side.type;
        MPI_Get_address(buffer, &address);
        side = (struct side){MPI_BOTTOM, 1, MPI_DATATYPE_NULL};
        MPI_Type_create_hindexed(1, &count, &address, element, &side.type);
        MPI_Type_free(&element);
    }
    MPI_Type_commit(&side.type);
    return side;
}

static size_t span(enum kind kind, int count)
{
    return (size_t)layouts[kind].extent * (count + 1);
}

/* A blank buffer with room for `room` elements, of which the first `count` hold `data`. */
static unsigned char *spread(enum kind kind, int room, int count, const unsigned char *data)
{
    const struct layout *layout = &layouts[kind];
    unsigned char *buffer = blank(span(kind, room));
    for (int e = 0; e < count; e++) {
        for (int b = 0; b < layout->blocks; b++) {
            memcpy(buffer + e * layout->extent + layout->offsets[b], data, layout->lengths[b]);
            data += layout->lengths[b];
        }
    }
    return buffer;
}

static void transfer(struct ring ring, enum kind from, enum kind to, int count, enum variant how)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int room = how == PARTIAL ? 2 * count + 1 : count;
    void *out = spread(from, count, count, payload(ring.me, how)), *in = blank(span(to, room));
    struct side send = describe(from, out, count, how == FROM_BOTTOM);
    struct side recv = describe(to, in, room, how == FROM_BOTTOM);

    if (how != LATE_RECEIVE)
        MPI_Irecv(recv.address, recv.count, recv.type, ring.from, TAG, ring.comm, &requests[0]);
    MPI_Isend(send.address, send.count, send.type, ring.to, TAG, ring.comm, &requests[1]);
    if (how == LATE_RECEIVE) {
        MPI_Probe(ring.from, TAG, ring.comm, MPI_STATUS_IGNORE);
        MPI_Irecv(recv.address, recv.count, recv.type, ring.from, TAG, ring.comm, &requests[0]);
    }
    /* Free the types in flight, and make another that would reuse their storage. */
    MPI_Type_free(&send.type);
    MPI_Type_free(&recv.type);
    struct side decoy = describe((to + 1) % KINDS, NULL, 0, false);
    MPI_Waitall(2, requests, statuses);
    MPI_Type_free(&decoy.type);

    void *expected = spread(to, room, count, payload(ring.from, how));
    expect_status(&statuses[0], ring.from, TAG, count * ELEMENT_BYTES);
    expect_received(in, expected, span(to, room));
    free(expected);
    free(out);
    free(in);
}

static void every_pair_of_layouts(struct ring ring)
{
    for (int from = 0; from < KINDS; from++) {
        for (int to = 0; to < KINDS; to++) {
            for (int how = 0; how < VARIANTS; how++) {
                transfer(ring, from, to, 1, how);
                transfer(ring, from, to, 701, how);
            }
            transfer(ring, from, to, 20011, (from + to) % VARIANTS);
        }
    }
    transfer(ring, VECTOR, STRUCT, 0, PARTIAL);
    transfer(ring, STRUCT, VECTOR, 150001, PLAIN);
}

static void message_ends_inside_an_element(struct ring ring)
{
    enum { WHOLE = 9001, EXTRA_BYTES = 4, BYTES = WHOLE * ELEMENT_BYTES + EXTRA_BYTES };
    MPI_Status status;
    int count, elements;
    void *in = blank(span(VECTOR, WHOLE + 1));
    struct side recv = describe(VECTOR, in, WHOLE + 1, false);
    MPI_Sendrecv(payload(ring.me, 0), BYTES, MPI_BYTE, ring.to, TAG, in, recv.count, recv.type,
                 ring.from, TAG, ring.comm, &status);
    MPI_Get_count(&status, recv.type, &count);
    MPI_Get_elements(&status, recv.type, &elements);
    expect(count, MPI_UNDEFINED);
    expect(elements, BYTES);

    void *padded = memcpy(blank(BYTES + ELEMENT_BYTES), payload(ring.from, 0), BYTES);
    void *expected = spread(VECTOR, WHOLE + 1, WHOLE + 1, padded);
    expect_received(in, expected, span(VECTOR, WHOLE + 1));
    MPI_Type_free(&recv.type);
    free(expected);
    free(padded);
    free(in);
}

/* A predefined type can have a gap too. */
static void predefined_pairs(struct ring ring)
{
    enum { PAIRS = 3000 };
    struct {
        short value;
        int index;
    } out[PAIRS], in[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        out[i].value = (short)(ring.me - i);
        out[i].index = ring.me + i;
    }
    MPI_Sendrecv(out, PAIRS, MPI_SHORT_INT, ring.to, TAG, in, PAIRS, MPI_SHORT_INT, ring.from, TAG,
                 ring.comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < PAIRS; i++) {
        expect(in[i].value, ring.from - i);
        expect(in[i].index, ring.from + i);
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(every_pair_of_layouts);
    on_each_ring(message_ends_inside_an_element);
    on_each_ring(predefined_pairs);
    return MPI_Finalize();
}
