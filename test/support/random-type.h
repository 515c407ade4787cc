/* Random nested datatypes from every constructor, each with its type map. A datatype's size, bounds
 * and contents are checked as it is made. */
#ifndef RANDOM_TYPE_H
#define RANDOM_TYPE_H

#include "typemap.h"

enum { MAX_BLOCKS = 4, MAX_DIMENSIONS = 3, MAX_ARGUMENTS = 20, MAX_ENTRIES = 400 };
enum { MAX_REACH_BYTES = 64 * KIB };

static uint64_t stream;
static int seed;

static inline int below(int bound)
{
    return (int)(next_random(&stream) % (unsigned)bound);
}

/* Every other seed mostly keeps to ascending places, as a file view must. */
static inline bool is_odd_case(void)
{
    return !below(seed % 2 ? 40 : 4);
}

static inline int random_length(void)
{
    return below(10) ? 1 + below(3) : 0;
}

/* The F90 types come first, and are filled in at the start. */
// clang-format off
static struct basic basics[] = {
    {0, {2, 2}, 1, BITS}, {0, {8, 8}, 1, BITS}, {0, {8, 8}, 2, BITS},
    {MPI_INT, {4, 4}, 1, BITS}, {MPI_SHORT, {2, 2}, 1, BITS}, {MPI_FLOAT, {4, 4}, 1, BITS},
    {MPI_DOUBLE, {8, 8}, 1, BITS}, {MPI_LONG, {sizeof(long), 4}, 1, SIGNED},
    {MPI_LONG_DOUBLE, {16, 16}, 1, EXTENDED}, {MPI_INTEGER, {4, 4}, 1, BITS},
    {MPI_REAL, {4, 4}, 1, BITS}, {MPI_DOUBLE_PRECISION, {8, 8}, 1, BITS},
    {MPI_CHAR, {1, 1}, 1, BITS}, {MPI_BYTE, {1, 1}, 1, BITS}, {MPI_AINT, {8, 8}, 1, BITS},
    {MPI_UNSIGNED_LONG, {sizeof(long), 4}, 1, BITS}, {MPI_WCHAR, {sizeof(wchar_t), 2}, 1, BITS},
    {MPI_C_BOOL, {1, 1}, 1, TRUTH}, {MPI_LOGICAL, {4, 4}, 1, TRUTH},
    {MPI_COMPLEX, {8, 8}, 2, BITS}, {MPI_DOUBLE_COMPLEX, {16, 16}, 2, BITS},
    {MPI_C_FLOAT_COMPLEX, {8, 8}, 2, BITS}, {MPI_C_LONG_DOUBLE_COMPLEX, {32, 32}, 2, EXTENDED},
    {MPI_REAL16, {16, 16}, 1, BITS}, {MPI_COMPLEX32, {32, 32}, 2, BITS},
    {MPIX_C_FLOAT16, {2, 2}, 1, BITS},
};

static const MPI_Datatype pairs[][3] = {
    {MPI_2INT, MPI_INT, MPI_INT}, {MPI_SHORT_INT, MPI_SHORT, MPI_INT},
    {MPI_FLOAT_INT, MPI_FLOAT, MPI_INT}, {MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT},
    {MPI_LONG_INT, MPI_LONG, MPI_INT}, {MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT},
    {MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER}, {MPI_2REAL, MPI_REAL, MPI_REAL},
    {MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION},
};
// clang-format on

/* Adds a basic element after the others, as a compiler would. */
static inline void add_field(struct map *map, MPI_Datatype type)
{
    const struct basic *basic = basics;
    while (basic->type != type)
        basic++;
    struct entry *entry = &map->entries[map->count++];
    entry->basic = basic;
    pad(map);
    for (int form = 0; form < FORMS; form++) {
        entry->at[form] = map->bounds[form].high;
        map->bounds[form].high += basic->bytes[form];
    }
    pad(map);
}

static inline struct map random_predefined(void)
{
    struct map map = {.is_uniform = true, .entries = blank(2 * sizeof *map.entries)};
    const MPI_Datatype *pair = below(5) ? NULL : pairs[below(LENGTH(pairs))];
    map.type = pair ? pair[0] : basics[below(LENGTH(basics))].type;
    add_field(&map, pair ? pair[1] : map.type);
    if (pair)
        add_field(&map, pair[2]);
    return map;
}

/* A constructor's arguments, as MPI_Type_get_contents returns them. */
struct call {
    int combiner;
    bool is_large;
    int integer_count, address_count, large_count, type_count;
    int integers[MAX_ARGUMENTS];
    MPI_Aint addresses[MAX_ARGUMENTS];
    MPI_Count large[MAX_ARGUMENTS];
    MPI_Datatype types[MAX_BLOCKS];
};

static inline int pass_integer(struct call *call, int value)
{
    return call->integers[call->integer_count++] = value;
}

static inline MPI_Aint pass_count(struct call *call, MPI_Aint value)
{
    return call->is_large ? (call->large[call->large_count++] = value)
                          : pass_integer(call, (int)value);
}

static inline MPI_Aint pass_address(struct call *call, MPI_Aint value)
{
    return call->is_large ? pass_count(call, value)
                          : (call->addresses[call->address_count++] = value);
}

static inline void construct_small(const struct call *call, MPI_Datatype *type)
{
    const int *i = call->integers, *rest = i + 1;
    const MPI_Aint *a = call->addresses;
    MPI_Datatype old = call->types[0];
    ptrdiff_t n = i[call->combiner == MPI_COMBINER_DARRAY ? 2 : 0];
    // clang-format off
    switch (call->combiner) {
    case MPI_COMBINER_CONTIGUOUS: MPI_Type_contiguous(i[0], old, type); break;
    case MPI_COMBINER_VECTOR: MPI_Type_vector(i[0], i[1], i[2], old, type); break;
    case MPI_COMBINER_HVECTOR: MPI_Type_create_hvector(i[0], i[1], a[0], old, type); break;
    case MPI_COMBINER_INDEXED: MPI_Type_indexed(i[0], rest, rest + n, old, type); break;
    case MPI_COMBINER_HINDEXED: MPI_Type_create_hindexed(i[0], rest, a, old, type); break;
    case MPI_COMBINER_INDEXED_BLOCK: MPI_Type_create_indexed_block(i[0], i[1], i + 2, old, type); break;
    case MPI_COMBINER_HINDEXED_BLOCK: MPI_Type_create_hindexed_block(i[0], i[1], a, old, type); break;
    case MPI_COMBINER_STRUCT: MPI_Type_create_struct(i[0], rest, a, call->types, type); break;
    case MPI_COMBINER_SUBARRAY: MPI_Type_create_subarray(i[0], rest, rest + n, rest + 2 * n, rest[3 * n], old, type); break;
    case MPI_COMBINER_DARRAY: MPI_Type_create_darray(i[0], i[1], i[2], i + 3, i + 3 + n, i + 3 + 2 * n, i + 3 + 3 * n, i[3 + 4 * n], old, type); break;
    case MPI_COMBINER_RESIZED: MPI_Type_create_resized(old, a[0], a[1], type); break;
    default: MPI_Type_dup(old, type);
    }
    // clang-format on
}

static inline void construct_large(const struct call *call, MPI_Datatype *type)
{
    const int *i = call->integers;
    const MPI_Count *c = call->large, *rest = c + 1;
    MPI_Datatype old = call->types[0];
    ptrdiff_t n = i[call->combiner == MPI_COMBINER_DARRAY ? 2 : 0];
    // clang-format off
    switch (call->combiner) {
    case MPI_COMBINER_CONTIGUOUS: MPI_Type_contiguous_c(c[0], old, type); break;
    case MPI_COMBINER_VECTOR: MPI_Type_vector_c(c[0], c[1], c[2], old, type); break;
    case MPI_COMBINER_HVECTOR: MPI_Type_create_hvector_c(c[0], c[1], c[2], old, type); break;
    case MPI_COMBINER_INDEXED: MPI_Type_indexed_c(c[0], rest, rest + c[0], old, type); break;
    case MPI_COMBINER_HINDEXED: MPI_Type_create_hindexed_c(c[0], rest, rest + c[0], old, type); break;
    case MPI_COMBINER_INDEXED_BLOCK: MPI_Type_create_indexed_block_c(c[0], c[1], c + 2, old, type); break;
    case MPI_COMBINER_HINDEXED_BLOCK: MPI_Type_create_hindexed_block_c(c[0], c[1], c + 2, old, type); break;
    case MPI_COMBINER_STRUCT: MPI_Type_create_struct_c(c[0], rest, rest + c[0], call->types, type); break;
    case MPI_COMBINER_SUBARRAY: MPI_Type_create_subarray_c(i[0], c, c + n, c + 2 * n, i[1], old, type); break;
    case MPI_COMBINER_DARRAY: MPI_Type_create_darray_c(i[0], i[1], i[2], c, i + 3, i + 3 + n, i + 3 + 2 * n, i[3 + 3 * n], old, type); break;
    case MPI_COMBINER_RESIZED: MPI_Type_create_resized_c(old, c[0], c[1], type); break;
    default: MPI_Type_dup(old, type);
    }
    // clang-format on
}

/* The bytes from the start of a block of data to just after it, or none, or a few more. */
static inline MPI_Aint random_step(const struct map *part, MPI_Aint length)
{
    struct range data = data_of(part, (int)length, NATIVE);
    return data.high - data.low + (below(2) ? 0 : below(2) ? 8 * below(3) : below(9));
}

/* Backwards, or onto other blocks. */
static inline MPI_Aint disturb(MPI_Aint distance)
{
    return !is_odd_case() ? distance : below(4) ? -distance : below(9) - 4;
}

static inline void choose_vector(struct call *call, struct map *map, const struct map *part)
{
    MPI_Aint count = pass_count(call, random_length()), length = pass_count(call, random_length());
    struct place stride = {0, 0};
    if (call->combiner == MPI_COMBINER_VECTOR)
        stride.extents = pass_count(call, disturb(length + below(3)));
    else
        stride.bytes = pass_address(call, disturb(random_step(part, length)));
    for (MPI_Aint i = 0; i < count; i++)
        append(map, part, length, (struct place){i * stride.extents, i * stride.bytes});
}

/* The indexed family, and a struct, which alone has a part for each block. */
static inline void choose_blocks(struct call *call, struct map *map, const struct map parts[])
{
    int kind = call->combiner, lengths[MAX_BLOCKS];
    bool is_struct = kind == MPI_COMBINER_STRUCT;
    bool is_uniform = kind == MPI_COMBINER_INDEXED_BLOCK || kind == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_extents = kind == MPI_COMBINER_INDEXED || kind == MPI_COMBINER_INDEXED_BLOCK;
    MPI_Aint count = pass_count(call, is_struct ? call->type_count : random_length() + below(2));
    if (is_uniform)
        lengths[0] = (int)pass_count(call, random_length());
    for (int i = 0; i < count; i++)
        lengths[i] = is_uniform ? lengths[0] : (int)pass_count(call, random_length());
    MPI_Aint next = below(2) ? 0 : disturb(below(9));
    for (int i = 0; i < count; i++) {
        const struct map *part = &parts[is_struct ? i : 0];
        MPI_Aint step = in_extents ? lengths[i] + below(2) : random_step(part, lengths[i]);
        MPI_Aint start = is_odd_case() ? -next - step : next;
        /* By its data or by its lower bound, which need not agree. */
        MPI_Aint low = below(4) ? data_of(part, lengths[i], NATIVE).low : part->bounds[NATIVE].low;
        append(map, part, lengths[i],
               in_extents ? (struct place){pass_count(call, start), 0}
                          : (struct place){0, pass_address(call, start - low)});
        next += step;
    }
    if (is_struct)
        pad(map);
}

/* In each dimension, the indices that are selected. */
struct array {
    int dimensions, order, sizes[MAX_DIMENSIONS];
    unsigned selected[MAX_DIMENSIONS];
};

static inline void choose_subarray(struct call *call, struct array *array)
{
    int lengths[MAX_DIMENSIONS];
    pass_integer(call, array->dimensions);
    for (int d = 0; d < array->dimensions; d++)
        pass_count(call, array->sizes[d]);
    for (int d = 0; d < array->dimensions; d++)
        lengths[d] = (int)pass_count(call, 1 + below(array->sizes[d]));
    for (int d = 0; d < array->dimensions; d++)
        array->selected[d] = ((1U << lengths[d]) - 1)
                             << pass_count(call, below(array->sizes[d] - lengths[d] + 1));
}

static inline void choose_darray(struct call *call, struct array *array)
{
    const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int arguments[3][MAX_DIMENSIONS], processes = 1, owner = 0;
    for (int d = 0; d < array->dimensions; d++) {
        int kind = kinds[below(3)], grid = kind == MPI_DISTRIBUTE_NONE ? 1 : 1 + below(3);
        int least = kind == MPI_DISTRIBUTE_CYCLIC ? 1 : (array->sizes[d] + grid - 1) / grid;
        int block = least + below(3), coordinate = below(grid);
        for (int i = 0; i < array->sizes[d]; i++)
            array->selected[d] |= (unsigned)(i / block % grid == coordinate) << i;
        arguments[0][d] = kind;
        arguments[1][d] = block == least && below(2) ? MPI_DISTRIBUTE_DFLT_DARG : block;
        arguments[2][d] = grid;
        processes *= grid;
        owner = owner * grid + coordinate;
    }
    pass_integer(call, processes);
    pass_integer(call, owner);
    pass_integer(call, array->dimensions);
    for (int d = 0; d < array->dimensions; d++)
        pass_count(call, array->sizes[d]);
    for (int i = 0; i < 3 * array->dimensions; i++)
        pass_integer(call, arguments[i / array->dimensions][i % array->dimensions]);
}

static inline void choose_array(struct call *call, struct map *map, const struct map *part)
{
    struct array array = {.dimensions = 1 + below(MAX_DIMENSIONS)};
    int cells = 1;
    for (int d = 0; d < array.dimensions; d++)
        cells *= array.sizes[d] = 1 + below(12 / array.dimensions + 1);
    (call->combiner == MPI_COMBINER_DARRAY ? choose_darray : choose_subarray)(call, &array);
    array.order = pass_integer(call, below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN);
    for (int cell = 0; cell < cells; cell++) {
        bool is_selected = true;
        for (int i = 0, rest = cell; i < array.dimensions; i++) {
            int d = array.order == MPI_ORDER_C ? array.dimensions - 1 - i : i;
            is_selected &= array.selected[d] >> rest % array.sizes[d] & 1;
            rest /= array.sizes[d];
        }
        append(map, part, is_selected, (struct place){cell, 0});
    }
    map->has_markers = true;
    for (int form = 0; form < FORMS; form++)
        map->bounds[form] = (struct range){0, cells * extent_of(part, form)};
}

static inline void choose_bounds(struct call *call, struct map *map, const struct map *part)
{
    MPI_Aint low = pass_address(call, below(2) ? 0 : below(33) - 16);
    MPI_Aint extent = pass_address(call, disturb(random_step(part, 1)));
    append(map, part, 1, (struct place){0, 0});
    map->has_markers = true;
    map->bounds[NATIVE] = map->bounds[EXTERNAL] = (struct range){low, low + extent};
}

static inline void choose(struct call *call, struct map *map, const struct map parts[])
{
    // clang-format off
    switch (call->combiner) {
    case MPI_COMBINER_DUP: append(map, parts, 1, (struct place){0, 0}); break;
    case MPI_COMBINER_CONTIGUOUS: append(map, parts, pass_count(call, random_length()), (struct place){0, 0}); break;
    case MPI_COMBINER_VECTOR: case MPI_COMBINER_HVECTOR: choose_vector(call, map, parts); break;
    case MPI_COMBINER_SUBARRAY: case MPI_COMBINER_DARRAY: choose_array(call, map, parts); break;
    case MPI_COMBINER_RESIZED: choose_bounds(call, map, parts); break;
    default: choose_blocks(call, map, parts);
    }
    // clang-format on
}

static inline void check_bounds(const struct map *map)
{
    MPI_Count bytes, low, extent;
    MPI_Type_size_c(map->type, &bytes);
    expect(bytes, size_of(map, NATIVE));
    MPI_Type_get_extent_c(map->type, &low, &extent);
    expect(low, map->bounds[NATIVE].low);
    expect(extent, extent_of(map, NATIVE));
    MPI_Type_get_true_extent_c(map->type, &low, &extent);
    if (map->count) {
        expect(low, data_of(map, 1, NATIVE).low);
        expect(low + extent, data_of(map, 1, NATIVE).high);
    }
}

static inline void check_contents(MPI_Datatype type, const struct call *call,
                                  const struct map parts[])
{
    struct call got = {0};
    MPI_Count integers, addresses, large, types, bytes;
    MPI_Type_get_envelope_c(type, &integers, &addresses, &large, &types, &got.combiner);
    expect(got.combiner, call->combiner);
    expect(integers, call->integer_count);
    expect(addresses, call->address_count);
    expect(large, call->large_count);
    expect(types, call->type_count);
    MPI_Type_get_contents_c(type, integers, addresses, large, types, got.integers, got.addresses,
                            got.large, got.types);
    expect(memcmp(got.integers, call->integers, sizeof got.integers), 0);
    expect(memcmp(got.addresses, call->addresses, sizeof got.addresses), 0);
    expect(memcmp(got.large, call->large, sizeof got.large), 0);
    for (int i = 0; i < types; i++) {
        MPI_Type_size_c(got.types[i], &bytes);
        expect(bytes, size_of(&parts[i], NATIVE));
        if (parts[i].is_derived)
            MPI_Type_free(&got.types[i]);
        else
            expect(got.types[i], parts[i].type);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static inline struct map random_map(int depth)
{
    static const int combiners[] = {
        MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,     MPI_COMBINER_VECTOR,
        MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,        MPI_COMBINER_HINDEXED,
        MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_SUBARRAY,
        MPI_COMBINER_DARRAY,        MPI_COMBINER_RESIZED,        MPI_COMBINER_RESIZED,
        MPI_COMBINER_STRUCT,        MPI_COMBINER_STRUCT,         MPI_COMBINER_STRUCT};
    if (!depth)
        return random_predefined();
    struct call call = {.combiner = combiners[below(LENGTH(combiners))], .is_large = below(2)};
    struct map map = {.is_derived = true, .is_uniform = true}, parts[MAX_BLOCKS] = {0};
    bool is_repeated[MAX_BLOCKS] = {0};
    call.type_count = call.combiner == MPI_COMBINER_STRUCT ? random_length() + below(2) : 1;
    for (int i = 0; i < call.type_count; i++) {
        is_repeated[i] = i && !below(4);
        parts[i] = is_repeated[i] ? parts[i - 1] : random_map(i ? below(depth) : depth - 1);
        call.types[i] = parts[i].type;
        map.is_uniform &= parts[i].is_uniform && (!i || is_repeated[i]);
    }
    choose(&call, &map, parts);
    (call.is_large ? construct_large : construct_small)(&call, &map.type);
    check_bounds(&map);
    check_contents(map.type, &call, parts);
    for (int i = 0; i < call.type_count; i++) {
        if (!is_repeated[i])
            free_map(&parts[i]);
    }
    struct range reach = cover(data_of(&map, 2, NATIVE), (struct range){0, 0});
    if (map.count > MAX_ENTRIES || reach.high - reach.low > MAX_REACH_BYTES) {
        free_map(&map);
        return random_map(depth);
    }
    if (!below(4))
        MPI_Type_commit(&map.type);
    return map;
}

static inline void name_seed(void)
{
    if (seed >= 0)
        fprintf(stderr, "the datatype's seed is %d\n", seed);
}

/* Gives `check` one committed datatype for each seed. The program's arguments, if any, are the
 * first seed and their number. */
static inline void for_random_types(char **argv, int count, void (*check)(const struct map *))
{
    int first = argv[1] ? atoi(argv[1]) : 0;
    count = argv[1] && argv[2] ? atoi(argv[2]) : count;
    MPI_Type_create_f90_integer(4, &basics[0].type);
    MPI_Type_create_f90_real(12, MPI_UNDEFINED, &basics[1].type);
    MPI_Type_create_f90_complex(5, 20, &basics[2].type);
    atexit(name_seed);
    for (seed = first; seed < first + count; seed++) {
        stream = (uint64_t)seed * 0x9e3779b97f4a7c15ULL;
        struct map map = random_map(below(20) ? 1 + below(4) : 0);
        if (map.is_derived)
            MPI_Type_commit(&map.type);
        check_bounds(&map);
        check(&map);
        free_map(&map);
    }
    seed = -1;
}

#endif
