/* A datatype's signature: its basic elements in order, wherever they lie. A pair type has two.
 * Nothing here recurses, since a datatype may be nested to any depth. */
#ifndef MEP_DATATYPE_SIGNATURE_H
#define MEP_DATATYPE_SIGNATURE_H

#include "datatype/type.h"

struct mep_repeat {
    MPI_Datatype type;
    MPI_Aint count;
};

/* What is left of a walk, the next part last. It starts zeroed, and belongs to one thread. */
struct mep_signature {
    struct mep_repeat *parts;
    size_t count, room;
};

/* Puts data before what is left. */
void mep_signature_push(struct mep_signature *walk, struct mep_repeat data);
/* Takes the next run of one basic datatype. Its count is 0 at the end. */
struct mep_repeat mep_signature_next(struct mep_signature *walk);
void mep_signature_destroy(struct mep_signature *walk);

/* Sums `weigh` over the basic elements of one `type`, in a time that no count affects. */
MPI_Aint mep_signature_sum(MPI_Datatype type, MPI_Aint (*weigh)(MPI_Datatype basic));

#endif
