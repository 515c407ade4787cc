/* The hardware that a process is confined to, and the kinds of MPI_Comm_split_type that go by it.
 *
 * A resource is named "hwloc://" and one of hwloc's types. Each call looks afresh, since a process
 * may change its binding. */
#include "binding/session.h"

#include <hwloc.h>

#define PROVIDER "hwloc://"

static const hwloc_obj_type_t types[] = {
    HWLOC_OBJ_MACHINE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_DIE, HWLOC_OBJ_L3CACHE,
    HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE,     HWLOC_OBJ_PU,
};

enum { TYPES = sizeof types / sizeof *types, ABSENT = -1, SEVERAL = -2 };

static int instance_of(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus)
{
    int instance = ABSENT;
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(topology, type, object));) {
        if (!hwloc_bitmap_intersects(object->cpuset, cpus))
            continue;
        if (instance != ABSENT)
            return SEVERAL;
        /* Unlike its index, this is the same in processes that may use different CPUs. */
        instance = hwloc_bitmap_first(object->complete_cpuset);
    }
    return instance;
}

/* Finds, for each of `types`, the one instance that holds the process, or ABSENT or SEVERAL. */
static void locate(int instances[TYPES])
{
    for (int i = 0; i < TYPES; i++)
        instances[i] = ABSENT;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (cpus && !hwloc_topology_load(topology) &&
        !hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS))
        for (int i = 0; i < TYPES; i++)
            instances[i] = instance_of(topology, types[i], cpus);
    hwloc_bitmap_free(cpus);
    hwloc_topology_destroy(topology);
}

static int describe(MPI_Info *hw_info)
{
    MPIR_Info *info;
    int instances[TYPES], error = mep_check_pointer(hw_info);
    if (error || (error = MPIR_Info_alloc(&info)))
        return error;
    locate(instances);
    for (int i = 0; i < TYPES && !error; i++) {
        char key[MPI_MAX_INFO_KEY];
        snprintf(key, sizeof key, PROVIDER "%s", hwloc_obj_type_string(types[i]));
        if (instances[i] != ABSENT)
            error = MPIR_Info_set_impl(info, key, instances[i] == SEVERAL ? "false" : "true");
    }
    if (error)
        MPIR_Info_free_impl(info);
    else
        *hw_info = info->handle;
    return error;
}

MEP_PROFILED(MPI_Get_hw_resource_info);
int PMPI_Get_hw_resource_info(MPI_Info *hw_info)
{
    return mep_raise(MEP_NO_HANDLE, describe(hw_info));
}

static int hardware_color(const char *name)
{
    int instances[TYPES];
    locate(instances);
    for (int i = 0; i < TYPES; i++)
        if (strcasecmp(name, hwloc_obj_type_string(types[i])) == 0 && instances[i] >= 0)
            return instances[i];
    return MPI_UNDEFINED;
}

static int split_by_hardware(MPIR_Comm *comm, int key, const char *name, MPIR_Comm **new_comm)
{
    MPIR_Comm *node;
    int error = MPIR_Comm_split_type_by_node(comm, key, &node);
    if (error)
        return error;
    error = MPIR_Comm_split_impl(node, hardware_color(name), key, new_comm);
    MPIR_Comm_free_impl(node);
    return error;
}

/* Process sets belong to sessions: in the world model no process is in one. */
static int process_set_color(MPIR_Comm *comm, const char *name)
{
    if (mep_session_of(comm->handle) == MPI_SESSION_NULL)
        return MPI_UNDEFINED;
    if (strcasecmp(name, "mpi://SELF") == 0)
        return comm->rank;
    if (strcasecmp(name, "mpi://WORLD") != 0)
        return MPI_UNDEFINED;
    /* The communicator may join several worlds. The lowest rank of each stands for it. */
    for (int rank = 0; rank < comm->rank; rank++) {
        uint64_t process;
        MPID_Comm_get_lpid(comm, rank, &process, false);
        if (process < (uint64_t)MPIR_Process.size)
            return rank;
    }
    return comm->rank;
}

static bool get_hint(MPIR_Info *info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    int found = false;
    if (info)
        MPIR_Info_get_impl(info, key, MPI_MAX_INFO_VAL, value, &found);
    return found;
}

int mep_hook_split_type(MPIR_Comm *comm, int type, int key, MPIR_Info *info, MPIR_Comm **new_comm)
{
    char name[MPI_MAX_INFO_VAL + 1];
    bool by_resource = type == MPI_COMM_TYPE_RESOURCE_GUIDED;
    bool by_hardware =
        type != MPIX_COMM_TYPE_NEIGHBORHOOD && get_hint(info, "mpi_hw_resource_type", name);

    if (by_hardware && strncmp(name, PROVIDER, strlen(PROVIDER)) == 0)
        return split_by_hardware(comm, key, name + strlen(PROVIDER), new_comm);
    if (by_hardware || type == MPI_COMM_TYPE_HW_GUIDED)
        return MPIR_Comm_split_type_hw_guided(comm, key, info, new_comm);
    if (by_resource && get_hint(info, "mpi_pset_name", name))
        return MPIR_Comm_split_impl(comm, process_set_color(comm, name), key, new_comm);
    /* A program built on MPICH 4.0 asks for a neighbourhood with the number that now means a
     * resource. Without a hint for one, this gives MPI_COMM_NULL, which is right for both. */
    return MPIR_Comm_split_type_neighborhood(comm, type, key, info, new_comm);
}
