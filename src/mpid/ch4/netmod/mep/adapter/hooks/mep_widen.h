/* For the large-count calls of MPICH's that count in int inside. */
#ifndef MEP_WIDEN_H
#define MEP_WIDEN_H

/* Makes a count fit an int. Returns the datatype that this took, or MPI_DATATYPE_NULL. Invalid
 * arguments stay invalid, for the call to report. */
MPI_Datatype mep_hook_widen(MPI_Count *count, MPI_Datatype *datatype);
void mep_hook_widened(MPI_Datatype *datatype);

/* The same until the end of the block. */
#define MEP_WIDEN(count, datatype)                                                                 \
    MPI_Datatype wide_##count __attribute__((cleanup(mep_hook_widened))) =                         \
        mep_hook_widen(&(count), &(datatype))

#endif
