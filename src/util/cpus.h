/* The CPUs that this process runs on, for people to read. */
#ifndef MEP_CPUS_H
#define MEP_CPUS_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* mpirun sets it for a rank that it leaves unpinned, since other jobs have taken its CPUs. */
#define MEP_GAVE_WAY_VARIABLE "HYDI_MEP_GAVE_WAY"

/* Writes those of the `count` numbers from 0 on that are members, as in "0,2,4-7". A list that
 * does not fit ends in "...". Returns how many members there are. */
size_t mep_list_ranges(const bool members[], size_t count, char *text, size_t room);

/* Those of all its threads, even if the OpenMP runtime has bound the calling one already. */
void mep_cpus_of_process(cpu_set_t *cpus);

/* A bit for each of the first 64 NUMA nodes that has one of these CPUs. */
uint64_t mep_cpus_numa_nodes(const cpu_set_t *cpus);

void mep_cpus_list(const cpu_set_t *cpus, char *text, size_t room);

/* Sets in `cores` the first CPU of each core that has some of `cpus`. Returns how many cores the
 * host has, or 0 if `sysfs` does not tell. */
unsigned mep_cpus_cores(const char *sysfs, const cpu_set_t *cpus, cpu_set_t *cores);

#endif
