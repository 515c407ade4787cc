/* The size and bounds of a struct, as the standard defines them by its type map. */
#include "datatype/type.h"

#include <../mpi/datatype/datatype.h>

enum { MARKERS = MEP_LB_MARKER | MEP_UB_MARKER };

struct range {
    MPI_Aint low, high;
};

static const struct range nothing = {MPIR_AINT_MAX, -MPIR_AINT_MAX - 1};

static void widen(struct range *range, MPI_Aint low, MPI_Aint high)
{
    range->low = MPL_MIN(range->low, low);
    range->high = MPL_MAX(range->high, high);
}

/* The members so far. */
struct member_list {
    struct range data, bounds, marked;
    MPI_Aint size, blocks, alignment, markers;
    MPI_Datatype basic_type;
    bool has_gaps;
};

static MPI_Aint alignment_and_markers(const MPIR_Datatype *type)
{
    if (type->handle == MPI_LB || type->handle == MPI_UB)
        return type->handle == MPI_LB ? MEP_LB_MARKER : MEP_UB_MARKER;
    return HANDLE_IS_BUILTIN(type->handle) ? MPIR_Datatype_builtintype_alignment(type->handle)
                                           : type->alignsize;
}

static void add(struct member_list *all, const MPIR_Datatype *type, MPI_Aint length, MPI_Aint start)
{
    bool is_builtin = HANDLE_IS_BUILTIN(type->handle);
    MPI_Aint last = start + (length - 1) * type->extent, flags = alignment_and_markers(type);
    MPI_Aint low = MPL_MIN(start, last), high = MPL_MAX(start, last);
    all->markers |= flags & MARKERS;
    widen(&all->marked, flags & MEP_LB_MARKER ? low + type->lb : nothing.low,
          flags & MEP_UB_MARKER ? high + type->ub : nothing.high);
    if (!type->size)
        return;
    MPI_Datatype basic_type = is_builtin ? type->handle : type->basic_type;
    all->basic_type = !all->size || all->basic_type == basic_type ? basic_type : MPI_DATATYPE_NULL;
    all->has_gaps |= !type->is_contig || (all->size && start + type->true_lb != all->data.high);
    all->alignment = MPL_MAX(all->alignment, flags & ~MARKERS);
    all->size += length * type->size;
    all->blocks += type->is_contig ? 1 : length * type->typerep.num_contig_blocks;
    widen(&all->data, low + type->true_lb, high + type->true_ub);
    widen(&all->bounds, low + type->lb, high + type->ub);
}

void mep_hook_struct(MPI_Aint count, const MPI_Aint lengths[], const MPI_Aint displacements[],
                     const MPI_Datatype types[], MPIR_Datatype *result)
{
    struct member_list all = {nothing, nothing, nothing, .alignment = 1,
                              .basic_type = MPI_DATATYPE_NULL};
    for (MPI_Aint i = 0; i < count; i++) {
        if (lengths[i])
            add(&all, mep_type_of(types[i]), lengths[i], displacements[i]);
    }
    if (!all.size)
        all.data = all.bounds = (struct range){0, 0};

    /* An explicit bound holds even where other members reach beyond it, and gets no padding. */
    result->lb = all.markers & MEP_LB_MARKER ? all.marked.low : all.bounds.low;
    result->ub = all.markers & MEP_UB_MARKER ? all.marked.high : all.bounds.high;
    if (!(all.markers & MEP_UB_MARKER))
        result->ub += (result->lb - result->ub) & (all.alignment - 1);
    result->extent = result->ub - result->lb;
    result->true_lb = all.data.low;
    result->true_ub = all.data.high;
    result->size = all.size;
    result->alignsize = all.alignment | all.markers;
    result->is_contig = !all.has_gaps && all.size == result->extent;
    result->basic_type = all.basic_type;
    result->n_builtin_elements = result->builtin_element_size = -1;
    /* MPICH takes a datatype with no blocks to have no bounds either. */
    result->typerep.num_contig_blocks = MPL_MAX(all.blocks, 1);
}
