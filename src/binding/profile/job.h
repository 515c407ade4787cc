/* The start and the end of a job's profile, and what they need of the generated entry points. */
#ifndef MEP_BINDING_JOB_H
#define MEP_BINDING_JOB_H

#include <stdbool.h>
#include <stdint.h>

/* After any call that has started MPI or a session, and that began at `start_ns`. */
void mep_profile_started(unsigned function, uint64_t start_ns);
/* Counts MPI_Finalize, which the profile does not outlast. */
void mep_profile_ending(unsigned function);

/* Has the entry points count their calls, note their names, or pass them straight on. */
void mep_profile_route(bool counting, bool naming);
extern const char *const mep_profile_functions[];

#endif
