#include "transport/net/nic/near.h"

#include <string.h>

/* Above any depth of a topology. */
enum { FAR = 1000 };

hwloc_topology_t mep_near_load(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return NULL;
    /* A NIC may hang on a NUMA node that the job is not allowed. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
                                           HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (!hwloc_topology_load(topology))
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

static hwloc_obj_t object_of(hwloc_topology_t topology, const struct mep_nic *nic)
{
    hwloc_obj_t object = *nic->bus ? hwloc_get_pcidev_by_busidstring(topology, nic->bus) : NULL;
    if (object)
        return object;
    size_t length = strcspn(nic->name, ":");
    while ((object = hwloc_get_next_osdev(topology, object))) {
        if (object->name && !strncmp(object->name, nic->name, length) && !object->name[length])
            break;
    }
    return object;
}

static hwloc_obj_t next_node(hwloc_topology_t topology, hwloc_obj_t node)
{
    return hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node);
}

/* Memory that spans other nodes, as an expander's may, would make everything near. */
static bool is_node_of(hwloc_topology_t topology, hwloc_obj_t node, hwloc_const_cpuset_t cpus)
{
    for (hwloc_obj_t other = NULL; (other = next_node(topology, other));) {
        if (!hwloc_bitmap_iszero(other->cpuset) &&
            hwloc_bitmap_isincluded(other->cpuset, node->cpuset) &&
            !hwloc_bitmap_isequal(other->cpuset, node->cpuset))
            return false;
    }
    return hwloc_bitmap_intersects(node->cpuset, cpus);
}

/* By the firmware's latencies or, without them, by how high in the tree the two nodes meet. */
static uint64_t between(struct hwloc_distances_s *latencies, hwloc_obj_t a, hwloc_obj_t b)
{
    hwloc_uint64_t there, back;
    if (a == b)
        return 0;
    if (latencies && !hwloc_distances_obj_pair_values(latencies, a, b, &there, &back))
        return there;
    while (!hwloc_obj_type_is_normal(a->type) || !hwloc_bitmap_isincluded(b->cpuset, a->cpuset))
        a = a->parent;
    return FAR - (uint64_t)a->depth;
}

static uint64_t distance(hwloc_topology_t topology, struct hwloc_distances_s *latencies,
                         hwloc_const_cpuset_t cpus, const struct mep_nic *nic)
{
    hwloc_obj_t object = object_of(topology, nic);
    if (!object)
        return 0;
    hwloc_const_cpuset_t beside = hwloc_get_non_io_ancestor_obj(topology, object)->cpuset;
    uint64_t least = UINT64_MAX;
    for (hwloc_obj_t ours = NULL; (ours = next_node(topology, ours));) {
        if (!is_node_of(topology, ours, cpus))
            continue;
        for (hwloc_obj_t its = NULL; (its = next_node(topology, its));) {
            if (is_node_of(topology, its, beside) && between(latencies, ours, its) < least)
                least = between(latencies, ours, its);
        }
    }
    return least;
}

uint32_t mep_near_cpus(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                       const struct mep_nic nics[], uint32_t set)
{
    struct hwloc_distances_s *latencies = NULL;
    unsigned count = 1;
    if (hwloc_distances_get_by_type(topology, HWLOC_OBJ_NUMANODE, &count, &latencies,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) ||
        !count)
        latencies = NULL;
    uint32_t nearest = 0;
    uint64_t least = UINT64_MAX;
    for (; set; set &= set - 1) {
        uint64_t away = distance(topology, latencies, cpus, &nics[mep_nics_first(set)]);
        if (away < least)
            nearest = 0, least = away;
        if (away == least)
            nearest |= set & -set;
    }
    if (latencies)
        hwloc_distances_release(topology, latencies);
    return nearest;
}

static unsigned shared_bridges(hwloc_obj_t device, hwloc_obj_t nic)
{
    unsigned count = 0;
    for (; hwloc_obj_type_is_io(device->type); device = device->parent) {
        for (hwloc_obj_t above = nic; above; above = above->parent)
            count += above == device;
    }
    return count;
}

uint32_t mep_near_device(hwloc_topology_t topology, const char *bus, const struct mep_nic nics[],
                         uint32_t set)
{
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, bus);
    if (!device)
        return set;
    uint32_t nearest = 0;
    unsigned most = 0;
    set =
        mep_near_cpus(topology, hwloc_get_non_io_ancestor_obj(topology, device)->cpuset, nics, set);
    for (; set; set &= set - 1) {
        unsigned bridges = shared_bridges(device, object_of(topology, &nics[mep_nics_first(set)]));
        if (bridges > most)
            nearest = 0, most = bridges;
        if (bridges == most)
            nearest |= set & -set;
    }
    return nearest;
}
