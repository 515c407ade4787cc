/* Fortran's descriptors of arrays, for the wrappers that ./generate-wrappers writes. */
#ifndef MEP_BINDING_F08_DESCRIPTORS_H
#define MEP_BINDING_F08_DESCRIPTORS_H

#include "binding/f08/gnu.h"

#include "binding/mpi_mep.h"

#include <ISO_Fortran_binding.h>

static inline bool mep_has_gaps(const struct mep_gnu_descriptor *array)
{
    ptrdiff_t next = mep_gnu_element_bytes(array);
    for (int i = 0; i < array->rank; i++) {
        struct mep_dimension dimension = mep_gnu_dimension(array, i);
        if (dimension.stride_bytes != next)
            return true;
        next *= dimension.extent;
    }
    return false;
}

/* The compiler numbers a variable's elements from 1 for the callee, and a temporary's from 0. */
static inline bool mep_is_temporary(const struct mep_gnu_descriptor *array)
{
    for (int i = 0; i < array->rank; i++)
        if (array->dimensions[i].lower != 0 || array->dimensions[i].upper < 0)
            return false;
    return array->rank > 0;
}

static inline void *mep_address_of(const struct mep_gnu_descriptor *array)
{
    return array->start == &MPIR_F08_MPI_BOTTOM ? MPI_BOTTOM : array->start;
}

static inline void *mep_address_or_in_place(const struct mep_gnu_descriptor *array)
{
    return array->start == &MPIR_F08_MPI_IN_PLACE ? MPI_IN_PLACE : mep_address_of(array);
}

_Static_assert(CFI_type_mask, "only GNU Fortran has this name, and the descriptor of gnu.h");

/* They are multiples of the unit that mep_gnu_unit_bytes distrusts. Such an array is allocated
 * whole. */
static inline bool mep_strides_are_lost(const CFI_cdesc_t *array)
{
    size_t first = array->dim[0].sm < 0 ? -(size_t)array->dim[0].sm : (size_t)array->dim[0].sm;
    return array->type != CFI_type_other && (first < array->elem_len || first >> 44);
}

/* The compiler's own conversion counts strides in elements, and so rounds those of a component. */
static inline struct mep_gnu_descriptor *mep_gnu_descriptor(struct mep_gnu_descriptor *gnu,
                                                            const CFI_cdesc_t *array)
{
    gnu->start = array->base_addr;
    gnu->offset = gnu->version = gnu->attribute = 0;
    gnu->element_bytes = array->elem_len;
    gnu->rank = array->rank;
    gnu->type = array->type == CFI_type_other ? MEP_GNU_UNKNOWN : MEP_GNU_DERIVED;
    gnu->stride_unit_bytes = 1;
    bool lost = array->rank && mep_strides_are_lost(array);
    for (ptrdiff_t i = 0, dense = (ptrdiff_t)array->elem_len; i < array->rank; i++) {
        gnu->dimensions[i].stride = lost ? dense : array->dim[i].sm;
        dense *= array->dim[i].extent;
        gnu->dimensions[i].lower = 0;
        gnu->dimensions[i].upper = array->dim[i].extent - 1;
    }
    return gnu;
}

#endif
