/* What src/datatype offers to the patches and to MPI-IO. It needs only mpi.h. Those that can fail
 * return an error code, and call no handler. */
#ifndef MEP_DATATYPES_H
#define MEP_DATATYPES_H

/* Explicit bounds are marked in a datatype's `alignsize`, above any alignment, because every
 * constructor hands that field on. */
enum { MEP_LB_MARKER = 1 << 8, MEP_UB_MARKER = 1 << 9 };

/* struct.c: fills in the size, bounds and other properties of a struct that is not void. */
struct MPIR_Datatype;
void mep_hook_struct(MPI_Aint count, const MPI_Aint lengths[], const MPI_Aint displacements[],
                     const MPI_Datatype types[], struct MPIR_Datatype *result);

/* signature.c: between the bytes of a message and its basic elements. The first returns
 * MPI_UNDEFINED if the bytes end inside an element. */
MPI_Count mep_hook_elements(MPI_Count bytes, MPI_Datatype type);
int mep_hook_set_elements(MPI_Status *status, MPI_Datatype type, MPI_Count elements);

/* external32.c, for buffers in host memory. Packing returns the bytes that it wrote. Unpacking
 * takes the whole basic elements among `bytes`, and returns their size in memory. */
int mep_external32_check(const char *representation);
MPI_Aint mep_external32_size(MPI_Aint count, MPI_Datatype type);
MPI_Aint mep_external32_pack(const void *buffer, MPI_Aint count, MPI_Datatype type, void *packed);
MPI_Aint mep_external32_unpack(const void *packed, MPI_Aint bytes, void *buffer, MPI_Aint count,
                               MPI_Datatype type);

/* file_type.c: makes a committed datatype of the bytes that `type` selects in an external32 file.
 * Elements have their external sizes and no alignment. What was given in extents scales with them,
 * and what was given in bytes stays. The caller frees it. */
int mep_external32_file_type(MPI_Datatype type, MPI_Datatype *file_type);

#endif
