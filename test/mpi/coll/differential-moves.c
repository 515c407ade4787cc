/* Every collective that moves data, in every form, delivers what plain sends and receives do, and
 * touches nothing else. See differential.h for the seed.
 * ranks: 5
 * configurations: shm ofi mixed
 */
#include "edges.h"
#include "shapes.h"

enum pattern { FROM_ROOT, TO_ROOT, ALL_TO_ALL, NEIGHBOURS };
enum variety { REGULAR, COUNTS, TYPES }; /* what may differ between blocks: the v and w calls */
enum call {
    BCAST,
    SCATTER,
    SCATTERV,
    GATHER,
    GATHERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    CALLS
};

static const struct collective {
    const char *name;
    enum pattern pattern;
    enum variety variety;
    bool sends_one_block;
} collectives[CALLS] = {
    [BCAST] = {"bcast", FROM_ROOT, REGULAR, true},
    [SCATTER] = {"scatter", FROM_ROOT, REGULAR, false},
    [SCATTERV] = {"scatterv", FROM_ROOT, COUNTS, false},
    [GATHER] = {"gather", TO_ROOT, REGULAR, true},
    [GATHERV] = {"gatherv", TO_ROOT, COUNTS, true},
    [ALLGATHER] = {"allgather", ALL_TO_ALL, REGULAR, true},
    [ALLGATHERV] = {"allgatherv", ALL_TO_ALL, COUNTS, true},
    [ALLTOALL] = {"alltoall", ALL_TO_ALL, REGULAR, false},
    [ALLTOALLV] = {"alltoallv", ALL_TO_ALL, COUNTS, false},
    [ALLTOALLW] = {"alltoallw", ALL_TO_ALL, TYPES, false},
    [NEIGHBOR_ALLGATHER] = {"neighbor_allgather", NEIGHBOURS, REGULAR, true},
    [NEIGHBOR_ALLGATHERV] = {"neighbor_allgatherv", NEIGHBOURS, COUNTS, true},
    [NEIGHBOR_ALLTOALL] = {"neighbor_alltoall", NEIGHBOURS, REGULAR, false},
    [NEIGHBOR_ALLTOALLV] = {"neighbor_alltoallv", NEIGHBOURS, COUNTS, false},
    [NEIGHBOR_ALLTOALLW] = {"neighbor_alltoallw", NEIGHBOURS, TYPES, false},
};

/* What one process sends, or what it receives. Arguments that do not count stay null. */
static struct side {
    struct edges edges;
    int blocks, shapes;
    struct block block[MAX_EDGES];
    struct buffer buffer;

    void *address;
    int count, *counts, *displacements;
    MPI_Count *counts_c;
    MPI_Aint *displacements_c;
    MPI_Datatype type, *types;
    struct {
        int counts[MAX_EDGES], displacements[MAX_EDGES];
        MPI_Count counts_c[MAX_EDGES];
        MPI_Aint displacements_c[MAX_EDGES];
        MPI_Datatype types[MAX_EDGES];
    } arrays;
} out, in;

static enum call call;
static const struct collective *collective;
static MPI_Comm comm;
static uint64_t length_key;
static int unit_words; /* divides the length of every block */

static int words_on_edge(const struct side *side, int edge)
{
    int me = group.side * MAX_RANKS + group.rank;
    int peer = (group.inter && !group.side) * MAX_RANKS + side->edges.peers[edge];
    int from = side == &out ? me : peer, to = side == &out ? peer : me;
    uint64_t key;
    if (collective->variety == REGULAR)
        key = group.inter && from >= MAX_RANKS;
    else if (collective->sends_one_block)
        key = from;
    else if (test.in_place && collective->pattern == ALL_TO_ALL)
        key = mix(from + to, from * to);
    else
        key = mix(mix(from, to), side->edges.tags[edge]);
    return unit_words * length_for(mix(length_key, key));
}

/* Each process describes the words in its own way, and no words perhaps by an empty type. */
static struct shape draw_shape(int total_words)
{
    if (total_words == 0 && own_below(2))
        return empty_shape(own_below(2));
    int words = 1 + own_below(unit_words);
    return make_shape(unit_words % words ? 1 : words, own_below(3) ? own_below(LAYOUTS) : DENSE);
}

static void draw_blocks(struct side *side, enum variety variety)
{
    int total_words = 0;
    for (int i = 0; i < side->blocks; i++)
        total_words += words_on_edge(side, i);
    side->shapes = variety == TYPES ? side->blocks : 1;
    side->block[0].shape = variety == TYPES ? plain_shape() : draw_shape(total_words);
    for (int i = 0; i < side->blocks; i++) {
        struct block *block = &side->block[i];
        int words = words_on_edge(side, i);
        block->shape = variety == TYPES ? draw_shape(words) : side->block[0].shape;
        if (block->shape.words > 0)
            block->count = words / block->shape.words;
        else
            block->count = variety == REGULAR ? 2 : own_below(3);
    }
}

/* Blocks of a v or w call lie in any order, with gaps, and may start below the address. */
static void place_blocks(struct side *side, enum variety variety)
{
    int order[MAX_EDGES] = {0};
    bool irregular = variety != REGULAR && own_below(4);
    for (int i = 0; i < side->blocks; i++) {
        int other = irregular ? own_below(i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    int step = variety == TYPES ? 1 : side->block[0].shape.extent;
    int first = irregular ? -own_below(3) * step : 0, next = first;
    for (int i = 0; i < side->blocks; i++) {
        struct block *block = &side->block[order[i]];
        int reach = block->count * block->shape.extent;
        bool against_order = reach * step < 0;
        block->start = against_order ? next - reach : next;
        next += (against_order ? -reach : reach) + (irregular ? own_below(3) * step : 0);
        next += variety == TYPES ? MARGIN_WORDS / 2 : 0;
    }
    side->buffer = make_buffer(first, next);
}

static void set_arguments(struct side *side, enum variety variety)
{
    side->address = side->buffer.origin;
    side->count = side->block[0].count;
    side->type = side->block[0].shape.type;
    side->counts = side->arrays.counts;
    side->counts_c = side->arrays.counts_c;
    side->displacements = side->arrays.displacements;
    side->displacements_c = side->arrays.displacements_c;
    side->types = side->arrays.types;
    for (int i = 0; i < side->blocks; i++) {
        const struct block *block = &side->block[i];
        int displacement = block->start * (int)sizeof(unsigned);
        if (variety != TYPES)
            displacement = block->shape.extent ? block->start / block->shape.extent : i;
        side->counts_c[i] = side->counts[i] = block->count;
        side->displacements_c[i] = side->displacements[i] = displacement;
        side->types[i] = block->shape.type;
    }
}

static void draw_side(struct side *side, bool one_block)
{
    enum variety variety = one_block ? REGULAR : collective->variety;
    side->type = MPI_DATATYPE_NULL;
    if (side->edges.count == 0 && collective->pattern != NEIGHBOURS)
        return;
    /* A process without neighbours still gives the one count of a regular call. */
    side->blocks = one_block || (variety == REGULAR && !side->edges.count) ? 1 : side->edges.count;
    draw_blocks(side, variety);
    place_blocks(side, variety);
    set_arguments(side, variety);
}

static void draw_sides(void)
{
    memset(&out, 0, sizeof out);
    memset(&in, 0, sizeof in);
    comm = group.comm;
    switch (collective->pattern) {
    case FROM_ROOT:
        add_star(&out.edges, &in.edges);
        break;
    case TO_ROOT:
        add_star(&in.edges, &out.edges);
        break;
    case ALL_TO_ALL:
        add_all_peers(&out.edges);
        add_all_peers(&in.edges);
        break;
    case NEIGHBOURS:
        comm = draw_topology(&out.edges, &in.edges);
    }

    /* The root of a broadcast keeps its data just as an in-place scatter does. */
    bool keeps_own = collective->pattern == FROM_ROOT && is_root() && !group.inter &&
                     (test.in_place || call == BCAST);
    bool sends_in_place = test.in_place && (collective->pattern == ALL_TO_ALL ||
                                            (collective->pattern == TO_ROOT && is_root()));
    if (sends_in_place) {
        out.address = MPI_IN_PLACE;
        out.type = MPI_DATATYPE_NULL;
    } else {
        draw_side(&out, collective->sends_one_block);
    }
    if (keeps_own) {
        out.edges.peers[group.rank] = MPI_PROC_NULL;
        in.edges.count = 0;
        in.address = MPI_IN_PLACE;
    }
    draw_side(&in, collective->pattern == FROM_ROOT);
}

static unsigned *words_to_send(int edge, int *count)
{
    const struct side *side = out.address == MPI_IN_PLACE ? &in : &out;
    int only = side == &in ? group.rank : 0;
    const struct block *block = &side->block[collective->sends_one_block ? only : edge];
    *count = words_in(block);
    return read_block(&side->buffer, block);
}

/* Fills the buffers, and finds by point-to-point messages what they must hold afterwards. */
static void prepare(void)
{
    MPI_Request sends[MAX_EDGES];
    unsigned *sent[MAX_EDGES];
    int edges = out.edges.count, count;
    scramble(&out.buffer);
    scramble(&in.buffer);
    for (int i = 0; i < edges; i++) {
        sent[i] = words_to_send(i, &count);
        MPI_Isend(sent[i], count, MPI_UNSIGNED, out.edges.peers[i], out.edges.tags[i], comm,
                  &sends[i]);
    }
    for (int i = 0; i < in.edges.count; i++) {
        if (in.edges.peers[i] == MPI_PROC_NULL)
            continue;
        MPI_Status status;
        size_t bytes = words_in(&in.block[i]) * sizeof(unsigned);
        unsigned *words = blank(bytes);
        MPI_Recv(words, words_in(&in.block[i]), MPI_UNSIGNED, in.edges.peers[i], in.edges.tags[i],
                 comm, &status);
        expect_status(&status, in.edges.peers[i], in.edges.tags[i], bytes);
        expect_block(&in.buffer, &in.block[i], words);
        free(words);
    }
    for (int i = 0; i < edges; i++) {
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
        free(sent[i]);
    }
}

#define ONE(side) (side).address, (side).count, (side).type
#define MANY(side, c) (side).address, (side).counts##c, (side).displacements##c, (side).type
#define TYPED(side, c, d) (side).address, (side).counts##c, (side).displacements##d, (side).types

#define BROADCAST(c) ONE(is_root() ? out : in), test.root, comm
#define ROOTED(c) ONE(out), ONE(in), test.root, comm
#define ROOT_SENDS_MANY(c) MANY(out, c), ONE(in), test.root, comm
#define ROOT_GETS_MANY(c) ONE(out), MANY(in, c), test.root, comm
#define ONE_AND_ONE(c) ONE(out), ONE(in), comm
#define ONE_AND_MANY(c) ONE(out), MANY(in, c), comm
#define MANY_AND_MANY(c) MANY(out, c), MANY(in, c), comm
#define BOTH_TYPED(c) TYPED(out, c, c), TYPED(in, c, c), comm
#define NEIGHBOURS_TYPED(c) TYPED(out, c, _c), TYPED(in, c, _c), comm

static int call_collective(void)
{
    switch (call) {
    case BCAST:
        return call_in_form(Bcast, Ibcast, BROADCAST);
    case SCATTER:
        return call_in_form(Scatter, Iscatter, ROOTED);
    case SCATTERV:
        return call_in_form(Scatterv, Iscatterv, ROOT_SENDS_MANY);
    case GATHER:
        return call_in_form(Gather, Igather, ROOTED);
    case GATHERV:
        return call_in_form(Gatherv, Igatherv, ROOT_GETS_MANY);
    case ALLGATHER:
        return call_in_form(Allgather, Iallgather, ONE_AND_ONE);
    case ALLGATHERV:
        return call_in_form(Allgatherv, Iallgatherv, ONE_AND_MANY);
    case ALLTOALL:
        return call_in_form(Alltoall, Ialltoall, ONE_AND_ONE);
    case ALLTOALLV:
        return call_in_form(Alltoallv, Ialltoallv, MANY_AND_MANY);
    case ALLTOALLW:
        return call_in_form(Alltoallw, Ialltoallw, BOTH_TYPED);
    case NEIGHBOR_ALLGATHER:
        return call_in_form(Neighbor_allgather, Ineighbor_allgather, ONE_AND_ONE);
    case NEIGHBOR_ALLGATHERV:
        return call_in_form(Neighbor_allgatherv, Ineighbor_allgatherv, ONE_AND_MANY);
    case NEIGHBOR_ALLTOALL:
        return call_in_form(Neighbor_alltoall, Ineighbor_alltoall, ONE_AND_ONE);
    case NEIGHBOR_ALLTOALLV:
        return call_in_form(Neighbor_alltoallv, Ineighbor_alltoallv, MANY_AND_MANY);
    default:
        return call_in_form(Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOURS_TYPED);
    }
}

/* A request must outlive the handles of its types. */
static void call_and_free_types(void)
{
    expect(call_collective(), MPI_SUCCESS);
    for (int i = 0; i < out.shapes; i++)
        free_type(out.block[i].shape);
    for (int i = 0; i < in.shapes; i++)
        free_type(in.block[i].shape);
}

static void verify(void)
{
    if (out.buffer.memory)
        verify_buffer(&out.buffer);
    if (in.buffer.memory)
        verify_buffer(&in.buffer);
}

static void one_case(void)
{
    static const int units[] = {1, 2, 3, MAX_WORDS};
    call = shared_below(group.inter ? NEIGHBOR_ALLGATHER : CALLS);
    collective = &collectives[call];
    test.in_place &= call != BCAST && collective->pattern != NEIGHBOURS;
    unit_words = units[shared_below(LENGTH(units))];
    length_key = next_random(&shared_stream);
    name_case(collective->name);

    draw_sides();
    run_case(prepare, call_and_free_types, verify);
    free_buffer(&out.buffer);
    free_buffer(&in.buffer);
    if (comm != group.comm)
        MPI_Comm_free(&comm);
}

int main(void)
{
    return run_differential(one_case);
}
