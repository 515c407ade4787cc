/* Datatypes. One with gaps gets a layout when it is first communicated. */
#include "adapter/adapter.h"

#include "memory/cuda/copy.h"
#include <../mpi/datatype/typerep/dataloop/dataloop_internal.h>

_Static_assert(sizeof(void *) <= sizeof(MPIDI_MEP_dt_t), "see mep_pre.h");

/* NULL in a new datatype: MPICH's pools start zeroed, and mep_type_freed clears it. */
static _Atomic(struct mep_layout *) *slot_of(MPIR_Datatype *type)
{
    return (void *)&type->dev.netmod.mep;
}

/* MPICH walks a datatype and calls these two, with lengths in elements and offsets in bytes. */
static int add_block(MPI_Aint *elements, MPI_Datatype element, MPI_Aint offset, void *buffer,
                     void *layout)
{
    (void)buffer;
    mep_layout_add(layout, offset, *elements * MPIR_Datatype_get_basic_size(element), 1, 0);
    return 0;
}

static int add_vector(MPI_Aint *elements, MPI_Aint count, MPI_Aint block, MPI_Aint stride,
                      MPI_Datatype element, MPI_Aint offset, void *buffer, void *layout)
{
    (void)count;
    MPI_Aint blocks = block ? *elements / block : 0, rest = *elements - blocks * block;
    mep_layout_add(layout, offset, block * MPIR_Datatype_get_basic_size(element), blocks, stride);
    return add_block(&rest, element, offset + blocks * stride, buffer, layout);
}

static void discard(struct mep_layout *layout)
{
    if (layout)
        mep_layout_destroy(layout);
    free(layout);
}

static __attribute__((noinline)) struct mep_layout *describe(MPIR_Datatype *type)
{
    struct mep_layout *layout = mep_alloc_lines(sizeof *layout), *other = NULL;
    MPIR_Segment *segment = MPIR_Segment_alloc(NULL, 1, type->handle);
    MPI_Aint end = type->size;
    if (segment) {
        MPII_Segment_manipulate(segment, 0, &end, add_block, add_vector, NULL, NULL, NULL, layout);
        MPIR_Segment_free(segment);
    }
    if (layout->bytes != (size_t)type->size)
        mep_die("only %zu of a datatype's %ld bytes could be found", layout->bytes,
                (long)type->size);
    mep_layout_seal(layout, type->extent);
    if (atomic_compare_exchange_strong(slot_of(type), &other, layout))
        return layout;
    discard(layout);
    return other;
}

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
    /* Acquire, paired with the exchange in describe. */
    struct mep_layout *layout = atomic_load_explicit(slot_of(type), memory_order_acquire);
    return (struct mep_span){(char *)buffer, bytes, layout ? layout : describe(type)};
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

int mep_type_freed(MPIR_Datatype *type)
{
    discard(atomic_exchange(slot_of(type), NULL));
    mep_type_release_parts(type);
    return MPI_SUCCESS;
}
