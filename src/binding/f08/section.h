/* Where the bytes of an array section lie. Offsets count in its contiguous copy. */
#ifndef MEP_BINDING_F08_SECTION_H
#define MEP_BINDING_F08_SECTION_H

#include "binding/f08/buffers.h"
#include "p2p/layout.h"

/* The first dimension is a run of bytes, and no dimension continues the one before. */
struct mep_section {
    char *start;
    ptrdiff_t bytes;
    int rank; /* 1 if there are no gaps */
    struct mep_dimension dimensions[MEP_MAX_FORTRAN_RANK + 1];
};

enum mep_copy_direction { MEP_FROM_SECTION, MEP_TO_SECTION };

struct mep_section mep_section_of(void *start, const struct mep_fortran_array *array);

/* A footprint is a layout of the bytes that an operation touches, in its order. */
void mep_footprint_add(struct mep_layout *footprint, ptrdiff_t offset, MPI_Count count,
                       MPI_Datatype type);

/* Copies the footprint, moved by `shift`, between the section and its copy. */
void mep_section_copy(const struct mep_section *section, char *copy,
                      const struct mep_layout *footprint, ptrdiff_t shift,
                      enum mep_copy_direction direction);

/* Makes a committed datatype of `unit`s that selects the footprint from the section's start. Its
 * blocks and the first dimension consist of whole extents of the unit. Returns an MPI error code.
 */
int mep_section_datatype(const struct mep_section *section, const struct mep_layout *footprint,
                         MPI_Datatype unit, MPI_Datatype *result);

#endif
