/* Where the elements of a datatype lie in a scratch buffer of MPICH's collectives. */
#include "datatype/type.h"

#include <stdalign.h>

/* Declared in mpir_coll.h. The callers allocate `count` times the greater of `*extent` and the
 * datatype's extent, and put the datatype's origin `*lb` bytes before the start. */
void mep_hook_scratch(MPI_Aint count, MPI_Datatype type, MPI_Aint *lb, MPI_Aint *extent)
{
    MPIR_Type_get_true_extent_impl(type, lb, extent);
    if (HANDLE_IS_BUILTIN(type) || !count)
        return;
    MPI_Aint step = mep_type_of(type)->extent;
    MPI_Aint reach = (count - 1) * step;
    *lb += MPL_MIN(reach, 0);
    /* A user's operation may rely on an origin that is aligned like its own buffers. */
    MPI_Aint padding = *lb & (MPI_Aint)(alignof(max_align_t) - 1);
    *lb -= padding;
    /* Elements that interleave, as the columns of a matrix do, share one span. */
    *extent = (padding + labs(reach) + *extent + count - 1) / count;
}
