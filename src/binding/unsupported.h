/* How the functions that functions.txt lists as unsupported fail. Both libraries use it. */
#ifndef MEP_BINDING_UNSUPPORTED_H
#define MEP_BINDING_UNSUPPORTED_H

#include <mpi.h>
#include <stdint.h>

/* Holds the place of an integer or a pointer. */
#define MEP_IGNORED(name) intptr_t name __attribute__((unused))

/* Raises MPI_ERR_UNSUPPORTED_OPERATION, on `comm` if that is a communicator. */
int mep_unsupported(const char *function, int comm) MPICH_API_PUBLIC;

#endif
