/* A datatype that a peer has flattened: its bounds, then a chain of loops with that peer's
 * addresses in it. MPICH would follow all of them unchecked. */
#include "adapter/rma/window.h"

#include "p2p/damage.h"
#include <../mpi/datatype/typerep/dataloop/dataloop_internal.h>

struct flattened {
    MPI_Aint size, extent, ub, lb, true_ub, true_lb;
    int is_contig;
    MPI_Datatype basic_type;
    MPI_Aint contiguous_blocks;
    MPI_Aint loops_bytes;
    uintptr_t loops_address;
    char loops[];
};

/* The least and the greatest offset at which an element starts. */
struct reach {
    int64_t low, high;
};

/* Returns NULL unless `count` items lie at that address, after the loop that names them. */
static const void *follow(const struct flattened *type, const MPII_Dataloop *from,
                          const void *address, uint64_t count, size_t item_bytes)
{
    uint64_t offset = (uintptr_t)address - type->loops_address, room = type->loops_bytes;
    return offset >= (uint64_t)((const char *)(from + 1) - type->loops) && offset <= room &&
                   offset % sizeof(MPI_Aint) == 0 && count <= (room - offset) / item_bytes
               ? type->loops + offset
               : NULL;
}

static bool add_block(struct reach *reach, int64_t start, int64_t length, int64_t step)
{
    int64_t last;
    if (length <= 0)
        return !length;
    if (__builtin_mul_overflow(length - 1, step, &last) ||
        __builtin_add_overflow(last, start, &last))
        return false;
    reach->low = MPL_MIN(reach->low, MPL_MIN(start, last));
    reach->high = MPL_MAX(reach->high, MPL_MAX(start, last));
    return true;
}

/* The next two return the number of a loop's elements, or -1 if it is malformed. */
static int64_t measure_listed(const struct flattened *type, const MPII_Dataloop *loop, bool varied,
                              int64_t step, struct reach *reach)
{
    const __typeof__(loop->loop_params) *form = &loop->loop_params;
    const MPI_Aint *offsets =
        follow(type, loop, varied ? form->i_t.offset_array : form->bi_t.offset_array, form->count,
               sizeof *offsets);
    const MPI_Aint *lengths =
        varied ? follow(type, loop, form->i_t.blocksize_array, form->count, sizeof *lengths)
               : &form->bi_t.blocksize;
    int64_t elements = 0;
    for (MPI_Aint i = 0; i < form->count; i++) {
        if (!offsets || !lengths || !add_block(reach, offsets[i], lengths[varied ? i : 0], step) ||
            __builtin_add_overflow(elements, lengths[varied ? i : 0], &elements))
            return -1;
    }
    return varied && elements != form->i_t.total_blocks ? -1 : elements;
}

static int64_t measure(const struct flattened *type, const MPII_Dataloop *loop, struct reach *reach)
{
    const __typeof__(loop->loop_params) *form = &loop->loop_params;
    int64_t step = loop->kind & MPII_DATALOOP_FINAL_MASK ? loop->el_size : loop->el_extent;
    int64_t last, elements;
    if (form->count <= 0)
        return -1;
    switch (loop->kind & MPII_DATALOOP_KIND_MASK) {
    case MPII_DATALOOP_KIND_CONTIG:
        return add_block(reach, 0, form->count, step) ? form->count : -1;
    case MPII_DATALOOP_KIND_VECTOR:
        return !__builtin_mul_overflow(form->count - 1, form->v_t.stride, &last) &&
                       !__builtin_mul_overflow(form->count, form->v_t.blocksize, &elements) &&
                       add_block(reach, 0, form->v_t.blocksize, step) &&
                       add_block(reach, last, form->v_t.blocksize, step)
                   ? elements
                   : -1;
    case MPII_DATALOOP_KIND_BLOCKINDEXED:
        return measure_listed(type, loop, false, step, reach);
    case MPII_DATALOOP_KIND_INDEXED:
        return measure_listed(type, loop, true, step, reach);
    default: /* MPICH turns a struct into one of those. */
        return -1;
    }
}

/* Finds the first byte that the loops touch, and the one after the last. */
static bool measure_all(const struct flattened *type, int64_t *start, int64_t *end)
{
    int64_t due = type->size, bytes;
    *start = *end = 0;
    for (const MPII_Dataloop *loop = (const void *)type->loops; loop;
         loop = follow(type, loop, loop->loop_params.cm_t.dataloop, 1, sizeof *loop)) {
        struct reach reach = {INT64_MAX, INT64_MIN};
        int64_t elements = measure(type, loop, &reach);
        if (elements <= 0 || __builtin_mul_overflow(elements, loop->el_size, &bytes) ||
            bytes != due || __builtin_add_overflow(*start, reach.low, start) ||
            __builtin_add_overflow(*end, reach.high, end))
            return false;
        due = loop->el_size;
        if (loop->kind & MPII_DATALOOP_FINAL_MASK)
            return HANDLE_IS_BUILTIN(loop->el_type) && mep_type_is_known(loop->el_type) &&
                   MPIR_Datatype_get_basic_size(loop->el_type) == due &&
                   !__builtin_add_overflow(*end, due, end);
    }
    return false;
}

bool mep_type_is_known(MPI_Datatype type)
{
    return HANDLE_IS_BUILTIN(type) ? HANDLE_GET_MPI_KIND(type) == MPIR_DATATYPE &&
                                         (type & 0xff) < MPIR_DATATYPE_N_BUILTIN
                                   : MPIR_DATATYPE_IS_PREDEFINED(type);
}

MPIR_Datatype *mep_flattened_open(struct mep_conn *conn, void *start, int bytes, uint64_t room)
{
    const struct flattened *flattened = start;
    mep_require(conn,
                bytes >= (int)(sizeof *flattened + sizeof(MPII_Dataloop)) &&
                    (uint64_t)bytes <= room &&
                    flattened->loops_bytes == bytes - (MPI_Aint)sizeof *flattened,
                "its datatype is cut short");
    mep_require(conn, flattened->size > 0, "its datatype is empty");
    int64_t first, end, contiguous_end = INT64_MIN;
    mep_require(
        conn,
        measure_all(flattened, &first, &end) &&
            (!flattened->is_contig ||
             (flattened->size == flattened->extent &&
              !__builtin_add_overflow(flattened->true_lb, flattened->size, &contiguous_end))),
        "its datatype is malformed");

    MPIR_Datatype *type = MPIR_Handle_obj_alloc(&MPIR_Datatype_mem);
    if (!type || MPIR_Typerep_unflatten(type, start))
        mep_die("out of memory for a datatype");
    MPIR_Object_set_ref(type, 1);
    /* MPICH goes by the loops in some places, and by the stated bounds in others. */
    type->true_lb = MPL_MIN(type->true_lb, first);
    type->true_ub = MPL_MAX(type->true_ub, MPL_MAX(end, contiguous_end));
    return type;
}
