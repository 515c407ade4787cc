/* A datatype with gaps has a layout from when it, or one that is made of it, is committed, until it
 * is freed. Any thread may call these. */
#ifndef MEP_DATATYPE_DESCRIBE_H
#define MEP_DATATYPE_DESCRIBE_H

#include "datatype/type.h"

static inline bool mep_type_has_gaps(const MPIR_Datatype *type)
{
    return !HANDLE_IS_BUILTIN(type->handle) && type->size && !type->is_contig;
}

/* Makes a sealed layout. The parts that have gaps must have theirs. Returns 0, an error of
 * mep_layout_seal, or -EINVAL if the arguments do not add up to the datatype's size. */
int mep_type_describe(const MPIR_Datatype *type, struct mep_layout *layout);

/* nesting.c: gives a datatype this layout, or destroys it if another thread was quicker. Returns 0
 * or -ENOMEM. */
int mep_type_adopt(MPIR_Datatype *type, struct mep_layout *layout);

#endif
