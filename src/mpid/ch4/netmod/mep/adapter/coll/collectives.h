/* What the adapter's files for collectives share. */
#ifndef MEP_ADAPTER_COLLECTIVES_H
#define MEP_ADAPTER_COLLECTIVES_H

#include "adapter/adapter.h"
#include "coll/team.h"
#include "mep_collectives.h"

/* teams.c: collective. Returns NULL if the call is MPICH's alone. A communicator gets its team at
 * once if `urgent`, and otherwise when it has shown that it is used for collectives. */
struct mep_team *mep_team_earn(MPIR_Comm *comm, bool urgent);

/* mpich_algorithms.c: MPICH's own variables, which are not 0 if they name an algorithm. */
extern const int *const mep_mpich_choices[MEP_COLLECTIVES];
/* Has MPICH's next collective on this thread take the algorithm. Returns false, and does nothing,
 * if that is MEP_MPICH. */
bool mep_mpich_expect(enum mep_collective collective, enum mep_algorithm algorithm);

/* operations.c */
struct mep_mpi_operation {
    struct mep_operation base;
    bool exact; /* the result does not depend on how the terms are grouped */
    bool packs; /* the datatype has gaps, so the operation takes packed elements */
    MPI_Datatype type;
    MPI_Op op;
    MPI_Aint lower_bound;
};

void mep_operation_for(struct mep_mpi_operation *operation, MPI_Op op, MPI_Datatype type);

#endif
