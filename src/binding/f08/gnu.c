#include "binding/f08/gnu.h"

struct mep_fortran_array mep_array_of(const struct mep_gnu_descriptor *given)
{
    struct mep_fortran_array array = {
        .element_bytes = mep_gnu_element_bytes(given),
        .dynamic_bytes = given->type == MEP_GNU_DERIVED
                             ? (given->rank ? mep_gnu_unit_bytes(given) : given->stride_unit_bytes)
                             : 0,
        .polymorphic = given->type == MEP_GNU_CLASS || given->type == MEP_GNU_UNKNOWN,
        .rank = given->rank};
    for (int i = 0; i < given->rank; i++)
        array.dimensions[i] = mep_gnu_dimension(given, i);
    return array;
}

int mep_gnu_refuse_gaps(const char *function, int handle, const struct mep_gnu_descriptor *array,
                        MPI_Count bytes)
{
    struct mep_f08_call call = {.name = function, .comm = handle};
    struct mep_f08_buffer *buffer = call.buffers;
    *buffer = (struct mep_f08_buffer){.address = array->start,
                                      .count = bytes,
                                      .type = MPI_BYTE,
                                      .array = mep_array_of(array),
                                      .access = MEP_BY_ADDRESS};
    return mep_f08_end(&call, mep_f08_begin(&call));
}

void mep_gnu_refuse_temporary(struct mep_f08_call *call, MPI_Fint *ierror)
{
    call->buffers[0].array.temporary = true;
    int error = mep_f08_end(call, mep_f08_begin(call));
    if (ierror)
        *ierror = error;
}
