/* The application's OpenMP runtime, found by name at run time so that MEP links to none and works
 * with libgomp and libomp alike. */
#ifndef MEP_OPENMP_H
#define MEP_OPENMP_H

#include <sched.h>
#include <stdbool.h>

/* Call once, before the others. Returns false if the program has no runtime. */
bool mep_openmp_attach(void);

/* The size of the next team, or 0 with no runtime attached. */
int mep_openmp_team_size(void);

/* The caller's number in the outermost team, or -1 outside a parallel region. */
int mep_openmp_thread(void);

/* What a value of OMP_NUM_THREADS, or NULL, asks for; 0 if nothing. It needs no runtime. */
int mep_openmp_parse_threads(const char *value);

/* How many threads the program will run on this many CPUs: 1 with no runtime attached. Like the
 * next, it does not make a runtime start, which would bind the calling thread. */
int mep_openmp_expected_threads(int cpus);

/* Adds the CPUs of the places to which the runtime binds its threads. */
void mep_openmp_add_places(cpu_set_t *cpus);

#endif
