/* Datatypes. The core moves runs of bytes, so data with gaps goes through a packed copy. */
#include "adapter.h"

struct mep_span mep_span_of(const void *buffer, MPI_Aint count, MPI_Datatype type)
{
    /* With a count of 0, MPICH has not checked the type. */
    if (!count || HANDLE_IS_BUILTIN(type))
        return (struct mep_span){(char *)buffer, count * MPIR_Datatype_get_basic_size(type), true};
    MPIR_Datatype *layout;
    MPIR_Datatype_get_ptr(type, layout);
    size_t bytes = (size_t)count * (size_t)layout->size;
    if (bytes && !layout->is_contig)
        return (struct mep_span){NULL, bytes, false};
    return (struct mep_span){MPIR_get_contig_ptr(buffer, layout->true_lb), bytes, true};
}

void mep_span_pack(void *packed, const void *buffer, MPI_Aint count, MPI_Datatype type)
{
    MPI_Aint bytes = (MPI_Aint)mep_span_of(buffer, count, type).bytes, done = 0;
    if (MPIR_Typerep_pack(buffer, count, type, 0, packed, bytes, &done) || done != bytes)
        mep_die("only %ld of the %ld bytes of a message could be packed", (long)done, (long)bytes);
}
