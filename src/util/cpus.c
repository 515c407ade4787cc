#include "util/cpus.h"

#include "util/openmp.h"
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

size_t mep_list_ranges(const bool members[], size_t count, char *text, size_t room)
{
    size_t found = 0;
    bool full = false;
    text[0] = '\0';
    for (size_t first = 0, last; first < count; first = last + 1) {
        char range[48];
        last = first;
        if (!members[first])
            continue;
        while (last + 1 < count && members[last + 1])
            last++;
        snprintf(range, sizeof range, last > first ? "%s%zu-%zu" : "%s%zu", found ? "," : "", first,
                 last);
        found += last - first + 1;
        size_t used = strlen(text);
        if (full)
            continue;
        full = used + strlen(range) + sizeof ",..." > room;
        snprintf(text + used, room - used, "%s", full ? ",..." : range);
    }
    return found;
}

void mep_cpus_of_process(cpu_set_t *cpus)
{
    if (sched_getaffinity(0, sizeof *cpus, cpus))
        CPU_ZERO(cpus);
    mep_openmp_add_places(cpus);
}

uint64_t mep_cpus_numa_nodes(const cpu_set_t *cpus)
{
    uint64_t nodes = 0;
    glob_t links = {0};
    glob("/sys/devices/system/node/node*/cpu[0-9]*", GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        unsigned node, cpu;
        if (sscanf(links.gl_pathv[i], "/sys/devices/system/node/node%u/cpu%u", &node, &cpu) == 2 &&
            node < 64 && CPU_ISSET(cpu, cpus))
            nodes |= (uint64_t)1 << node;
    }
    globfree(&links);
    return nodes;
}

/* The lowest of the CPU's core, or -1 if it is not online. */
static int first_sibling(const char *sysfs, int cpu)
{
    char path[PATH_MAX];
    int first = -1;
    snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%d/topology/thread_siblings_list", sysfs,
             cpu);
    FILE *file = fopen(path, "re");
    bool found = file && fscanf(file, "%d", &first) == 1;
    if (file)
        fclose(file);
    return found ? first : -1;
}

unsigned mep_cpus_cores(const char *sysfs, const cpu_set_t *cpus, cpu_set_t *cores)
{
    unsigned count = 0;
    CPU_ZERO(cores);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int first = first_sibling(sysfs, cpu);
        count += first == cpu;
        if (CPU_ISSET(cpu, cpus))
            CPU_SET(first < 0 ? cpu : first, cores);
    }
    return count;
}

void mep_cpus_list(const cpu_set_t *cpus, char *text, size_t room)
{
    bool members[CPU_SETSIZE];
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        members[cpu] = CPU_ISSET(cpu, cpus);
    if (!mep_list_ranges(members, CPU_SETSIZE, text, room))
        snprintf(text, room, "unknown");
}
