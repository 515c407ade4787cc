/* A host's CPUs as pinning sees them: a plain array, which one process can hand to another. */
#ifndef MEP_MACHINE_H
#define MEP_MACHINE_H

#include "util/pinning.h"

/* CPUs with the same id at a level are in the same part. The id of a CPU is the kernel's number. */
struct mep_cpu {
    int32_t ids[MEP_LEVELS];
};

/* Those that the job may use, in hwloc's order: neighbours share the most. */
struct mep_machine {
    int32_t count;
    struct mep_cpu cpus[MEP_MAX_CPUS];
};

/* Asks hwloc, and leaves out what the cgroup or the caller's binding forbids. With `pretend`, a
 * topology from HWLOC_SYNTHETIC or HWLOC_XMLFILE is not held to this process's binding. Returns 0
 * or a negative errno. */
int mep_machine_load(struct mep_machine *machine, bool pretend, struct mep_problem *problem);

#endif
