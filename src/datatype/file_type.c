/* A datatype's layout in an external32 file. The standard defines it by making the same calls
 * again, with basic datatypes of their sizes in the file. */
#include "datatype/signature.h"

#include <search.h>

/* A datatype that is a part of several others is translated once. */
struct translation {
    MPI_Datatype native, external;
};

static int compare(const void *left, const void *right)
{
    const struct translation *a = left, *b = right;
    return (a->native > b->native) - (a->native < b->native);
}

static void discard(void *item)
{
    struct translation *translation = item;
    MPIR_Type_free_impl(&translation->external);
    free(translation);
}

/* MPI_DATATYPE_NULL if it has not been translated yet. */
static MPI_Datatype look_up(void *const *done, MPI_Datatype native)
{
    if (native == MPI_LB || native == MPI_UB)
        return native;
    struct translation **found = tfind(&(struct translation){.native = native}, done, compare);
    return found ? (*found)->external : MPI_DATATYPE_NULL;
}

static void remember(void **done, MPI_Datatype native, MPI_Datatype external)
{
    struct translation *translation = mep_alloc(sizeof *translation);
    *translation = (struct translation){native, external};
    if (!tsearch(translation, done, compare))
        mep_die("no memory is left for the parts of a datatype");
}

/* Those of MPI_Type_create_f90_real and the like have none. */
static MPI_Aint count_parts(MPI_Datatype type)
{
    return MPIR_DATATYPE_IS_PREDEFINED(type) ? 0 : mep_type_of(type)->contents->nr_types;
}

static int make_subarray(const struct mep_contents *call, const MPI_Aint numbers[],
                         MPI_Datatype old, MPI_Datatype *type)
{
    MPI_Aint n = numbers[0];
    const MPI_Aint *sizes = numbers + (call->envelope->nr_counts ? 2 : 1);
    return MPIR_Type_create_subarray_large_impl((int)n, sizes, sizes + n, sizes + 2 * n,
                                                call->integers[call->envelope->nr_ints - 1], old,
                                                type);
}

static int make_darray(const struct mep_contents *call, const MPI_Aint numbers[], MPI_Datatype old,
                       MPI_Datatype *type)
{
    MPI_Aint n = numbers[2];
    const MPI_Aint *sizes = call->envelope->nr_counts ? call->counts : numbers + 3;
    const int *order = call->integers + call->envelope->nr_ints - 1;
    return MPIR_Type_create_darray_large_impl((int)numbers[0], (int)numbers[1], (int)n, sizes,
                                              order - 3 * n, order - 2 * n, order - n, *order, old,
                                              type);
}

static int make(const struct mep_contents *call, const MPI_Aint n[], const MPI_Datatype old[],
                MPI_Datatype *type)
{
    switch (call->envelope->combiner) {
    case MPI_COMBINER_DUP:
        return MPIR_Type_contiguous_large_impl(1, *old, type);
    case MPI_COMBINER_CONTIGUOUS:
        return MPIR_Type_contiguous_large_impl(n[0], *old, type);
    case MPI_COMBINER_VECTOR:
        return MPIR_Type_vector_large_impl(n[0], n[1], n[2], *old, type);
    case MPI_COMBINER_HVECTOR:
        return MPIR_Type_create_hvector_large_impl(n[0], n[1], n[2], *old, type);
    case MPI_COMBINER_INDEXED:
        return MPIR_Type_indexed_large_impl(n[0], n + 1, n + 1 + n[0], *old, type);
    case MPI_COMBINER_HINDEXED:
        return MPIR_Type_create_hindexed_large_impl(n[0], n + 1, n + 1 + n[0], *old, type);
    case MPI_COMBINER_INDEXED_BLOCK:
        return MPIR_Type_create_indexed_block_large_impl(n[0], n[1], n + 2, *old, type);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return MPIR_Type_create_hindexed_block_large_impl(n[0], n[1], n + 2, *old, type);
    case MPI_COMBINER_STRUCT:
        return MPIR_Type_create_struct_large_impl(n[0], n + 1, n + 1 + n[0], old, type);
    case MPI_COMBINER_SUBARRAY:
        return make_subarray(call, n, *old, type);
    case MPI_COMBINER_DARRAY:
        return make_darray(call, n, *old, type);
    default:
        return MPIR_Type_create_resized_large_impl(*old, n[0], n[1], type);
    }
}

/* Its parts must have been translated. */
static int translate(void *const *done, MPI_Datatype native, MPI_Datatype *external)
{
    MPI_Aint part_count = count_parts(native);
    if (!part_count)
        return MPIR_Type_contiguous_large_impl(mep_external32_size(1, native), MPI_BYTE, external);
    struct mep_contents call = mep_contents_of(native);
    MPI_Aint count = call.envelope->nr_ints + call.envelope->nr_aints + call.envelope->nr_counts;
    MPI_Aint *numbers = mep_alloc((count + 1) * sizeof *numbers);
    MPI_Datatype *parts = mep_alloc(part_count * sizeof *parts);
    for (MPI_Aint i = 0; i < count; i++)
        numbers[i] = mep_contents_number(&call, i);
    for (MPI_Aint i = 0; i < part_count; i++)
        parts[i] = look_up(done, call.types[i]);
    int error = make(&call, numbers, parts, external);
    free(numbers);
    free(parts);
    return error;
}

/* Translates parts before what is made of them, and without recursion. */
static int translate_all(void **done, MPI_Datatype whole)
{
    size_t count = 0, room = 1;
    MPI_Datatype *stack = mep_alloc(sizeof *stack), external;
    int error = MPI_SUCCESS;
    for (stack[count++] = whole; count && !error;) {
        size_t before = count;
        MPI_Datatype type = stack[count - 1];
        if (look_up(done, type) != MPI_DATATYPE_NULL) {
            count--;
            continue;
        }
        size_t parts = (size_t)count_parts(type);
        if (count + parts > room)
            stack = mep_realloc(stack, (room = 2 * (count + parts)) * sizeof *stack);
        for (size_t i = 0; i < parts; i++) {
            stack[count] = mep_contents_of(type).types[i];
            count += look_up(done, stack[count]) == MPI_DATATYPE_NULL;
        }
        if (count == before && !(error = translate(done, type, &external)))
            remember(done, type, external);
    }
    free(stack);
    return error;
}

int mep_external32_file_type(MPI_Datatype type, MPI_Datatype *file_type)
{
    void *done = NULL;
    int error = translate_all(&done, type);
    /* MPICH commits a duplicate. */
    if (!error)
        error = MPIR_Type_dup_impl(look_up(&done, type), file_type);
    tdestroy(done, discard);
    return error;
}
