/* The application's OpenMP runtime, found by name at run time so that MEP links to none and works
 * with libgomp and libomp alike. */
#ifndef MEP_OPENMP_H
#define MEP_OPENMP_H

#include <stdbool.h>

/* Call once, before the others. Returns false if the program has no runtime. */
bool mep_openmp_attach(void);

/* The size of the next team, or 0 with no runtime attached. */
int mep_openmp_team_size(void);

/* The caller's number in the outermost team, or -1 outside a parallel region. */
int mep_openmp_thread(void);

#endif
