/* What GNU Fortran passes for an array to a procedure that is not BIND(C). */
#ifndef MEP_BINDING_F08_GNU_H
#define MEP_BINDING_F08_GNU_H

#include "binding/f08/buffers.h"

struct mep_gnu_descriptor {
    void *start;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t stride_unit_bytes;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[MEP_MAX_FORTRAN_RANK];
};

/* The last is that of class(*) and of type(c_ptr). */
enum { MEP_GNU_UNKNOWN = 0, MEP_GNU_DERIVED = 5, MEP_GNU_CLASS = 10 };

/* gfortran never sets the unit of an array that it allocates for the result of RESHAPE, MATMUL or
 * their kin, and from version 13 on passes it all the same. That of mep_gnu_descriptor is 1. */
static inline ptrdiff_t mep_gnu_unit_bytes(const struct mep_gnu_descriptor *array)
{
    ptrdiff_t unit = array->stride_unit_bytes;
    if (array->type == MEP_GNU_CLASS || array->type == MEP_GNU_UNKNOWN ||
        (array->type == MEP_GNU_DERIVED && unit == 1))
        return unit;
    return unit >= (ptrdiff_t)array->element_bytes && unit < 1 << 30
               ? unit
               : (ptrdiff_t)array->element_bytes;
}

static inline ptrdiff_t mep_gnu_element_bytes(const struct mep_gnu_descriptor *array)
{
    if (array->type == MEP_GNU_CLASS)
        return array->stride_unit_bytes;
    return array->type == MEP_GNU_UNKNOWN ? 0 : (ptrdiff_t)array->element_bytes;
}

static inline struct mep_dimension mep_gnu_dimension(const struct mep_gnu_descriptor *array, int i)
{
    return (struct mep_dimension){array->dimensions[i].upper - array->dimensions[i].lower + 1,
                                  array->dimensions[i].stride * mep_gnu_unit_bytes(array)};
}

struct mep_fortran_array mep_array_of(const struct mep_gnu_descriptor *given);

/* If the array has a gap in its first `bytes`, raises an error on a communicator or session, or on
 * the default for 0, and returns it. */
int mep_gnu_refuse_gaps(const char *function, int handle, const struct mep_gnu_descriptor *array,
                        MPI_Count bytes);

/* Raises the error of a buffer that will be gone when the call returns. `ierror` may be NULL. */
void mep_gnu_refuse_temporary(struct mep_f08_call *call, MPI_Fint *ierror);

#endif
