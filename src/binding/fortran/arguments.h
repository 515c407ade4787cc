/* Turns Fortran's arguments into C's, for the procedures that ../generate writes. */
#ifndef MEP_BINDING_FORTRAN_ARGUMENTS_H
#define MEP_BINDING_FORTRAN_ARGUMENTS_H

#include <mpichconf.h>

#include "binding/unsupported.h"

#include "binding/mpi_mep.h"

#include <mpii_fortlogical.h>
#include <stdlib.h>

_Static_assert(sizeof(MPI_Fint) == sizeof(int), "integers and handles are passed in place");

#define MEP_FORTRAN_ALIAS(name, target)                                                            \
    extern __typeof__(target)(name) __attribute__((weak, alias(#target))) MPICH_API_PUBLIC

/* A status, or an array of them, from any of the three bindings. */
MPI_Status *mep_fortran_status(void *status);

/* A copy without the blanks around it, or NULL if memory has run out. The caller frees it. */
char *mep_fortran_string(const char *text, size_t length);

MPI_Datarep_conversion_function_c *mep_fortran_conversion(MPI_Datarep_conversion_function_c *given);

#endif
