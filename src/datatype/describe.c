/* A datatype's layout, from the arguments that it was made with and the layouts of its parts. */
#include "datatype/describe.h"

#include "p2p/typemap.h"
#include <errno.h>

static void add(struct mep_layout *layout, ptrdiff_t start, MPI_Datatype handle, MPI_Aint count)
{
    const MPIR_Datatype *type = mep_type_of(handle);
    if (!count || !type->size)
        return;
    if (mep_type_has_gaps(type))
        mep_layout_add_elements(layout, start, mep_type_layout(type), (size_t)count);
    else
        mep_layout_add(layout, start + type->true_lb, (size_t)count * (size_t)type->size, 1, 0);
}

/* Adds an unsealed layout `count` times, and destroys it. */
static void repeat(struct mep_layout *layout, ptrdiff_t start, struct mep_layout *part,
                   MPI_Aint count, ptrdiff_t stride)
{
    mep_layout_seal(part, stride);
    mep_layout_add_elements(layout, start, part, (size_t)count);
    mep_layout_destroy(part);
}

static void add_vector(struct mep_layout *layout, const struct mep_contents *call, ptrdiff_t unit)
{
    struct mep_layout block = {0};
    add(&block, 0, *call->types, mep_contents_number(call, 1));
    repeat(layout, 0, &block, mep_contents_number(call, 0),
           mep_step(0, (size_t)mep_contents_number(call, 2), unit));
}

/* The indexed forms, and structs. The blocks have one length, or a list of them. */
static void add_listed(struct mep_layout *layout, const struct mep_contents *call, bool varied,
                       ptrdiff_t unit)
{
    MPI_Aint count = mep_contents_number(call, 0), places = 1 + (varied ? count : 1);
    bool is_struct = call->envelope->combiner == MPI_COMBINER_STRUCT;
    for (MPI_Aint i = 0; i < count; i++)
        add(layout, mep_step(0, (size_t)mep_contents_number(call, places + i), unit),
            call->types[is_struct ? i : 0], mep_contents_number(call, varied ? 1 + i : 1));
}

/* Of the `size` indices of an array's dimension: `blocks` of `length` from `first` on and `period`
 * apart, and then a shorter block. */
struct selection {
    MPI_Aint size, first, length, period, blocks, rest;
};

static struct selection subarray_selection(const struct mep_contents *call, int dimension)
{
    MPI_Aint rank = call->integers[0], at = (call->envelope->nr_counts ? 2 : 1) + dimension;
    return (struct selection){.size = mep_contents_number(call, at),
                              .first = mep_contents_number(call, at + 2 * rank),
                              .rest = mep_contents_number(call, at + rank)};
}

static struct selection darray_selection(const struct mep_contents *call, int dimension)
{
    int rank = call->integers[2], position = call->integers[1];
    const int *grid = call->integers + call->envelope->nr_ints - 1 - rank;
    int distribution = grid[dimension - 2 * rank], argument = grid[dimension - rank];
    MPI_Aint size =
        call->envelope->nr_counts ? call->counts[dimension] : call->integers[3 + dimension];
    /* The grid of processes is in C's order, whatever the array's. */
    for (int i = dimension + 1; i < rank; i++)
        position /= grid[i];
    MPI_Aint processes = grid[dimension], length = argument;
    /* Such a dimension should have one process. If it has more, MPICH has worked the size out so.
     */
    if (distribution == MPI_DISTRIBUTE_NONE && grid[rank] == MPI_ORDER_FORTRAN)
        processes = 1;
    if (distribution == MPI_DISTRIBUTE_NONE || argument == MPI_DISTRIBUTE_DFLT_DARG)
        length = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (size - 1) / processes + 1;
    struct selection own = {size, position % processes * length, length, processes * length, 0, 0};
    if (own.first < size) {
        own.blocks = (size - own.first - 1) / own.period;
        own.rest = MPL_MIN(size - own.first - own.blocks * own.period, length);
    }
    if (own.rest == length) {
        own.blocks++;
        own.rest = 0;
    }
    return own;
}

static void add_array(struct mep_layout *layout, const struct mep_contents *call, int rank,
                      struct selection (*select)(const struct mep_contents *call, int dimension))
{
    bool in_c_order = call->integers[call->envelope->nr_ints - 1] == MPI_ORDER_C;
    ptrdiff_t extent = mep_type_of(*call->types)->extent;
    struct mep_layout row = {0};
    add(&row, 0, *call->types, 1);
    for (int i = 0; i < rank; i++) {
        struct selection own = select(call, in_c_order ? rank - 1 - i : i);
        struct mep_layout rows = {0}, block = {0};
        ptrdiff_t start = mep_step(0, (size_t)own.first, extent);
        ptrdiff_t period = mep_step(0, (size_t)own.period, extent);
        mep_layout_seal(&row, extent);
        mep_layout_add_elements(&block, 0, &row, own.blocks ? (size_t)own.length : 0);
        repeat(&rows, start, &block, own.blocks, period);
        mep_layout_add_elements(&rows, mep_step(start, (size_t)own.blocks, period), &row,
                                (size_t)own.rest);
        mep_layout_destroy(&row);
        row = rows;
        extent = mep_step(0, (size_t)own.size, extent);
    }
    repeat(layout, 0, &row, 1, extent);
}

static void add_derived(struct mep_layout *layout, const struct mep_contents *call)
{
    ptrdiff_t extent = mep_type_of(*call->types)->extent;
    // clang-format off
    switch (call->envelope->combiner) {
    case MPI_COMBINER_CONTIGUOUS: add(layout, 0, *call->types, mep_contents_number(call, 0)); break;
    case MPI_COMBINER_VECTOR: add_vector(layout, call, extent); break;
    case MPI_COMBINER_HVECTOR: add_vector(layout, call, 1); break;
    case MPI_COMBINER_INDEXED: add_listed(layout, call, true, extent); break;
    case MPI_COMBINER_INDEXED_BLOCK: add_listed(layout, call, false, extent); break;
    case MPI_COMBINER_HINDEXED_BLOCK: add_listed(layout, call, false, 1); break;
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT: add_listed(layout, call, true, 1); break;
    case MPI_COMBINER_SUBARRAY: add_array(layout, call, call->integers[0], subarray_selection); break;
    case MPI_COMBINER_DARRAY: add_array(layout, call, call->integers[2], darray_selection); break;
    default: add(layout, 0, *call->types, 1); /* a duplicate, or resized */
    }
    // clang-format on
}

int mep_type_describe(const MPIR_Datatype *type, struct mep_layout *layout)
{
    *layout = (struct mep_layout){0};
    if (!mep_type_has_gaps(type)) {
        add(layout, 0, type->handle, 1);
    } else if (MPIR_DATATYPE_IS_PREDEFINED(type->handle)) { /* a value and an int */
        mep_layout_add(layout, 0, (size_t)type->size - sizeof(int), 1, 0);
        mep_layout_add(layout, type->true_ub - (ptrdiff_t)sizeof(int), sizeof(int), 1, 0);
    } else {
        struct mep_contents call = mep_contents_of(type->handle);
        add_derived(layout, &call);
    }
    int error = mep_layout_seal(layout, type->extent);
    if (!error && layout->bytes != (size_t)type->size)
        error = -EINVAL;
    if (error)
        mep_layout_destroy(layout);
    return error;
}
