/* MPICH's record of a datatype, as the files of this directory read it. */
#ifndef MEP_DATATYPE_TYPE_H
#define MEP_DATATYPE_TYPE_H

#include "binding/call.h"
#include "mep_datatypes.h"

/* The arguments that a derived datatype was made with. */
struct mep_contents {
    const MPIR_Datatype_contents *envelope;
    int *integers;
    MPI_Aint *addresses, *counts;
    MPI_Datatype *types;
};

static inline MPIR_Datatype *mep_type_of(MPI_Datatype handle)
{
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(handle, type);
    return type;
}

static inline struct mep_contents mep_contents_of(MPI_Datatype handle)
{
    MPIR_Datatype_contents *envelope = mep_type_of(handle)->contents;
    struct mep_contents contents = {.envelope = envelope};
    MPIR_Datatype_access_contents(envelope, &contents.integers, &contents.addresses,
                                  &contents.counts, &contents.types);
    return contents;
}

/* The integers, then the addresses, then the large counts. Except for subarray and darray, both
 * forms of a constructor so have their arguments at the same indices. */
static inline MPI_Aint mep_contents_number(const struct mep_contents *contents, MPI_Aint index)
{
    if (index < contents->envelope->nr_ints)
        return contents->integers[index];
    index -= contents->envelope->nr_ints;
    return contents->envelope->nr_counts ? contents->counts[index] : contents->addresses[index];
}

#endif
