/* How a datatype was built, for MPI-IO. ROMIO knows only the constructors that count in int, so a
 * datatype from a large-count one is described to it as if it came from its twin. */
#include "adapter/adapter.h"

#include "mep_binding.h"

__typeof__(MPI_Type_get_envelope) mep_hook_envelope;
__typeof__(MPI_Type_get_contents) mep_hook_contents;

struct recipe {
    MPI_Count integers, addresses, counts, types;
    int combiner;
    /* The twin takes the first of the counts as integers, after `leading` of its other integers,
     * and the rest as addresses. */
    MPI_Count narrowed, leading;
};

static MPI_Count narrowed_counts(int combiner, MPI_Count counts)
{
    if (!counts || combiner == MPI_COMBINER_RESIZED)
        return 0;
    if (combiner == MPI_COMBINER_HVECTOR || combiner == MPI_COMBINER_HINDEXED_BLOCK)
        return 2;
    if (combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_STRUCT)
        return 1 + counts / 2;
    return counts;
}

static int recipe_of(MPI_Datatype type, struct recipe *recipe)
{
    int error = PMPI_Type_get_envelope_c(type, &recipe->integers, &recipe->addresses,
                                         &recipe->counts, &recipe->types, &recipe->combiner);
    if (error)
        return error;
    int combiner = recipe->combiner;
    recipe->leading = combiner == MPI_COMBINER_SUBARRAY ? 1
                      : combiner == MPI_COMBINER_DARRAY ? 3
                                                        : 0;
    recipe->narrowed = narrowed_counts(combiner, recipe->counts);
    return MPI_SUCCESS;
}

static int check_count(MPI_Aint count)
{
    if (count == (int)count)
        return MPI_SUCCESS;
    char text[MEP_MESSAGE_BYTES];
    snprintf(text, sizeof text,
             "MPI-IO cannot take a datatype with gaps that was built with a count of %lld: the "
             "limit is %d",
             (long long)count, INT_MAX);
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_TYPE,
                                "**fail", "%s", text);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than ROMIO's own walk */
int mep_hook_check_contents(MPI_Datatype datatype)
{
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(datatype, type);
    /* ROMIO does not look inside these. */
    if (HANDLE_IS_BUILTIN(datatype) || !type->contents || (type->is_contig && type->true_lb <= 0))
        return MPI_SUCCESS;
    int *integers;
    MPI_Aint *addresses, *counts;
    MPI_Datatype *parts;
    MPIR_Datatype_access_contents(type->contents, &integers, &addresses, &counts, &parts);
    MPI_Count narrowed = narrowed_counts(type->contents->combiner, type->contents->nr_counts);
    int error = MPI_SUCCESS;
    for (MPI_Count i = 0; i < narrowed && !error; i++)
        error = check_count(counts[i]);
    for (MPI_Aint i = 0; i < type->contents->nr_types && !error; i++)
        error = mep_hook_check_contents(parts[i]);
    return error;
}

/* The check above has come first, since ROMIO does not look at what the next two return. */
static int narrow(MPI_Count value)
{
    MPIR_Assert(value == (int)value);
    return (int)value;
}

int mep_hook_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
                      int *num_datatypes, int *combiner)
{
    struct recipe recipe;
    int error = recipe_of(datatype, &recipe);
    if (error)
        return error;
    *num_integers = narrow(recipe.integers + recipe.narrowed);
    *num_addresses = narrow(recipe.addresses + recipe.counts - recipe.narrowed);
    *num_datatypes = narrow(recipe.types);
    *combiner = recipe.combiner;
    return MPI_SUCCESS;
}

int mep_hook_contents(MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
                      int integers[], MPI_Aint addresses[], MPI_Datatype datatypes[])
{
    struct recipe recipe;
    int error = recipe_of(datatype, &recipe);
    if (error || !recipe.counts)
        return PMPI_Type_get_contents(datatype, max_integers, max_addresses, max_datatypes,
                                      integers, addresses, datatypes);

    MPI_Count *counts = mep_alloc(recipe.counts * sizeof *counts);
    error = PMPI_Type_get_contents_c(datatype, max_integers, max_addresses, recipe.counts,
                                     max_datatypes, integers, addresses, counts, datatypes);
    int *gap = integers + recipe.leading;
    memmove(gap + recipe.narrowed, gap, (recipe.integers - recipe.leading) * sizeof *gap);
    for (MPI_Count i = 0; i < recipe.counts && !error; i++) {
        if (i < recipe.narrowed)
            gap[i] = narrow(counts[i]);
        else
            addresses[i - recipe.narrowed] = (MPI_Aint)counts[i];
    }
    free(counts);
    return error;
}
