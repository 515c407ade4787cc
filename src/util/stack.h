/* Which MPI call a thread is in, read from its stack so that calls need not record it. */
#ifndef MEP_STACK_H
#define MEP_STACK_H

#include <stddef.h>

/* Writes "MPI_Recv (called at ./program+0x12ab)", with the address in the form that addr2line
 * takes. If the library was stripped, the name is "an MPI call". */
void mep_stack_name_call(char *text, size_t room);

#endif
