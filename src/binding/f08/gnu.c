#include "binding/f08/gnu.h"

int mep_gnu_refuse_gaps(const char *function, int handle, const struct mep_gnu_descriptor *array,
                        MPI_Count bytes)
{
    struct mep_f08_call call = {.name = function, .comm = handle};
    struct mep_f08_buffer *buffer = call.buffers;
    *buffer = (struct mep_f08_buffer){.address = array->start,
                                      .count = bytes,
                                      .type = MPI_BYTE,
                                      .array = {.element_bytes = (ptrdiff_t)array->element_bytes,
                                                .polymorphic = array->type == MEP_GNU_CLASS,
                                                .rank = array->rank},
                                      .access = MEP_BY_ADDRESS};
    for (int i = 0; i < array->rank; i++)
        buffer->array.dimensions[i] =
            (struct mep_dimension){array->dimensions[i].upper - array->dimensions[i].lower + 1,
                                   array->dimensions[i].stride * array->stride_unit_bytes};
    return mep_f08_end(&call, mep_f08_begin(&call));
}
