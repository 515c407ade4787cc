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

enum { MEP_GNU_UNKNOWN = 0, MEP_GNU_DERIVED = 5, MEP_GNU_CLASS = 10 };

/* If the array has a gap in its first `bytes`, raises an error on a communicator or session, or on
 * the default for 0, and returns it. */
int mep_gnu_refuse_gaps(const char *function, int handle, const struct mep_gnu_descriptor *array,
                        MPI_Count bytes);

#endif
