/* Whether a program that has not yet loaded a GPU's driver may do so later. */
#ifndef MEP_GPU_PROGRAM_H
#define MEP_GPU_PROGRAM_H

#include <stdbool.h>

/* It may if it names the library, as a GPU's runtime does even when it is linked statically. So may
 * one that is not itself linked with MPI, such as an interpreter. */
bool mep_program_may_load(const char *library);

#endif
