/* Fortran's descriptors of arrays, for the wrappers that ./generate-wrappers writes. */
#ifndef MEP_BINDING_F08_DESCRIPTORS_H
#define MEP_BINDING_F08_DESCRIPTORS_H

#include "binding/f08/gnu.h"

#include "binding/mpi_mep.h"

#include <ISO_Fortran_binding.h>

static inline bool mep_has_gaps(const CFI_cdesc_t *array)
{
    size_t next = array->elem_len;
    for (int i = 0; i < array->rank; next *= array->dim[i++].extent)
        if ((size_t)array->dim[i].sm != next)
            return true;
    return false;
}

static inline void *mep_address_of(const CFI_cdesc_t *array)
{
    return array->base_addr == &MPIR_F08_MPI_BOTTOM ? MPI_BOTTOM : array->base_addr;
}

static inline void *mep_address_or_in_place(const CFI_cdesc_t *array)
{
    return array->base_addr == &MPIR_F08_MPI_IN_PLACE ? MPI_IN_PLACE : mep_address_of(array);
}

static __attribute__((noinline)) struct mep_fortran_array mep_array_of(const CFI_cdesc_t *given)
{
    struct mep_fortran_array array = {.element_bytes = (ptrdiff_t)given->elem_len,
                                      .polymorphic = given->type == CFI_type_other ||
                                                     given->type == CFI_type_cptr,
                                      .rank = given->rank};
    for (int i = 0; i < given->rank; i++)
        array.dimensions[i] = (struct mep_dimension){given->dim[i].extent, given->dim[i].sm};
    return array;
}

_Static_assert(CFI_type_mask, "only GNU Fortran has this name, and the descriptor of gnu.h");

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
    for (int i = 0; i < array->rank; i++) {
        gnu->dimensions[i].stride = array->dim[i].sm;
        gnu->dimensions[i].lower = 0;
        gnu->dimensions[i].upper = array->dim[i].extent - 1;
    }
    return gnu;
}

#endif
