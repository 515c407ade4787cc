/* A buffer with a count and a datatype, as the core sees it. */
#include "adapter/adapter.h"

#include "memory/gpu/copy.h"

struct mep_span mep_span_of(const void *buffer, MPI_Aint count, MPI_Datatype handle)
{
    /* With a count of 0, MPICH has not checked the type. */
    if (!count || HANDLE_IS_BUILTIN(handle))
        return (struct mep_span){(char *)buffer, count * MPIR_Datatype_get_basic_size(handle),
                                 NULL};
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(handle, type);
    size_t bytes = (size_t)count * (size_t)type->size;
    if (!bytes || type->is_contig)
        return (struct mep_span){MPIR_get_contig_ptr(buffer, type->true_lb), bytes, NULL};
    return (struct mep_span){(char *)buffer, bytes, mep_type_layout(type)};
}

void mep_span_pack(struct mep_span span, void *packed)
{
    struct mep_gpu_buffer device;
    if (mep_gpu_suspected() && mep_gpu_find(span.start, span.bytes, span.layout, &device))
        mep_gpu_read(&device, 0, packed, span.bytes);
    else if (span.layout)
        mep_layout_pack(span.layout, span.start, 0, packed, span.bytes);
    else
        mep_copy(packed, span.start, span.bytes);
}
