/* Which MPI call a thread is in, and where the program made it. */
#ifndef MEP_STACK_H
#define MEP_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The name of the thread's innermost call, or NULL. The entry points keep it while waits are
 * watched. */
extern _Thread_local const char *mep_stack_call;
/* Likewise, how many calls it has made that do more than wait, test or probe. */
extern _Thread_local uint64_t mep_stack_starts;

/* Whether a return address lies in libmpi or one of its bindings. */
bool mep_stack_is_ours(const void *address);

/* Writes "MPI_Recv (called at ./program+0x12ab)", with the address in the form that addr2line
 * takes. */
void mep_stack_name_call(char *text, size_t room);

#endif
