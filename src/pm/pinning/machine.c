#include "pm/pinning/machine.h"

#include "pm/cli/words.h"
#include <errno.h>
#include <hwloc.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Its plugins find I/O devices, and take longer to load than all the rest. */
static int init_without_plugins(hwloc_topology_t *topology)
{
    const char *variable = "HWLOC_PLUGINS_PATH", *old = getenv(variable);
    old = old ? mep_keep_text("%s", old) : NULL;
    setenv(variable, "", 1);
    int result = hwloc_topology_init(topology);
    if (old)
        setenv(variable, old, 1);
    else
        unsetenv(variable);
    return result;
}

static int32_t id_of(hwloc_topology_t topology, hwloc_obj_t pu, hwloc_obj_type_t type,
                     int32_t otherwise)
{
    hwloc_obj_t part = hwloc_get_ancestor_obj_by_type(topology, type, pu);
    return part ? hwloc_bitmap_first(part->cpuset) : otherwise;
}

/* A part's id is its first CPU, so a level that is missing can borrow the ids of another. */
static struct mep_cpu describe(hwloc_topology_t topology, hwloc_obj_t pu)
{
    struct mep_cpu cpu = {{0}};
    int32_t *ids = cpu.ids;
    hwloc_obj_t memory = pu;
    while (memory->parent && !memory->memory_arity)
        memory = memory->parent;
    ids[MEP_LEVEL_CPU] = (int32_t)pu->os_index;
    ids[MEP_LEVEL_CORE] = id_of(topology, pu, HWLOC_OBJ_CORE, ids[MEP_LEVEL_CPU]);
    ids[MEP_LEVEL_CACHE2] = id_of(topology, pu, HWLOC_OBJ_L2CACHE, ids[MEP_LEVEL_CORE]);
    ids[MEP_LEVEL_SOCKET] = id_of(topology, pu, HWLOC_OBJ_PACKAGE, 0);
    ids[MEP_LEVEL_CACHE3] = id_of(topology, pu, HWLOC_OBJ_L3CACHE, ids[MEP_LEVEL_SOCKET]);
    ids[MEP_LEVEL_NUMA] = hwloc_bitmap_first(memory->cpuset);
    return cpu;
}

/* hwloc passes over a description that it cannot use, and the preview would be of this host. */
static int choose_description(hwloc_topology_t topology, struct mep_problem *problem)
{
    const char *synthetic = getenv("HWLOC_SYNTHETIC"), *file = getenv("HWLOC_XMLFILE");
    if (synthetic && *synthetic) {
        if (hwloc_topology_set_synthetic(topology, synthetic))
            return mep_problem_set(problem, -EINVAL, "HWLOC_SYNTHETIC=%.200s is not a topology",
                                   synthetic);
    } else if (file && *file && hwloc_topology_set_xml(topology, file)) {
        return mep_problem_set(problem, -EINVAL, "HWLOC_XMLFILE=%.200s cannot be read", file);
    }
    return 0;
}

static int list_cpus(hwloc_topology_t topology, struct mep_machine *machine, bool pretend,
                     struct mep_problem *problem)
{
    struct mep_mask bound;
    if ((pretend && !hwloc_topology_is_thissystem(topology)) ||
        sched_getaffinity(0, sizeof bound, (cpu_set_t *)&bound))
        memset(&bound, 0xff, sizeof bound);
    for (hwloc_obj_t pu = NULL; (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));) {
        if (pu->os_index >= MEP_MAX_CPUS || machine->count == MEP_MAX_CPUS)
            return mep_problem_set(problem, -E2BIG, "pinning handles %d CPUs at most",
                                   MEP_MAX_CPUS);
        if (mep_mask_has(&bound, (int)pu->os_index))
            machine->cpus[machine->count++] = describe(topology, pu);
    }
    return machine->count ? 0 : mep_problem_set(problem, -ENOENT, "hwloc finds no CPU to use");
}

int mep_machine_load(struct mep_machine *machine, bool pretend, struct mep_problem *problem)
{
    hwloc_topology_t topology;
    machine->count = 0;
    if (init_without_plugins(&topology))
        return mep_problem_set(problem, -ENOMEM, "hwloc cannot start");
    /* Otherwise it visits every CPU, and waits for each that is busy. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    int error = pretend ? choose_description(topology, problem) : 0;
    if (!error && hwloc_topology_load(topology))
        error = mep_problem_set(problem, -EINVAL, "hwloc cannot load the topology");
    if (!error)
        error = list_cpus(topology, machine, pretend, problem);
    hwloc_topology_destroy(topology);
    return error;
}
