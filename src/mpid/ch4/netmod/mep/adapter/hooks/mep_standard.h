/* What the patches call for the rules of MPI 4.1 and 5.0. Any thread may call these. */
#ifndef MEP_STANDARD_H
#define MEP_STANDARD_H

/* src/abi/inside.c: MPI_ERR_SPAWN, in the program's ABI. Only MPICH knows how many of these a rank
 * gets, so libmpi_abi could not convert them. */
int mep_hook_spawn_class(void);

/* src/binding/datatypes.c: for the types of 16-bit floats, which only MEP's kernels reduce. */
bool mep_hook_is_half_real(MPI_Datatype type);
bool mep_hook_is_half(MPI_Datatype type);

/* src/binding/handlers.c: MPI_ERR_ERRHANDLER, unless the handle is a live handler's. */
int mep_hook_check_handler_handle(MPI_Errhandler handle);

/* src/binding/memory_kinds.c: a new session's request, and the keys of any object's info. */
void mep_hook_kinds_request(MPI_Session session, MPIR_Info *info);
int mep_hook_kinds_describe(int handle, MPIR_Info *info);

#endif
