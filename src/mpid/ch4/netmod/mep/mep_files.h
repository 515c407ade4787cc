/* What MPI-IO asks about a datatype. */
#ifndef MEP_FILES_H
#define MEP_FILES_H

/* Returns the number of blocks in one element of a committed datatype, and lists them unless the
 * arrays are NULL. There is at least one, and a gap before the next element ends in an empty one.
 */
MPI_Count mep_hook_file_blocks(MPI_Datatype datatype, MPI_Offset starts[], MPI_Offset lengths[]);

#endif
