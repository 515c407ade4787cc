/* Which NICs are nearest, by hwloc. */
#ifndef MEP_NIC_NEAR_H
#define MEP_NIC_NEAR_H

#include "transport/net/nic/nic.h"
#include <hwloc.h>

/* Loads the host's topology with its I/O devices, or returns NULL. hwloc's variables apply. */
hwloc_topology_t mep_near_load(void);

/* Those of a set that are on the NUMA nodes of these CPUs, or else on the nearest others. A NIC
 * that hwloc does not know is near to all. */
uint32_t mep_near_cpus(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                       const struct mep_nic nics[], uint32_t set);

/* Likewise for the device at a PCI address, and of those the ones that share the most bridges with
 * it. If hwloc does not know the device, it returns the whole set. */
uint32_t mep_near_device(hwloc_topology_t topology, const char *bus, const struct mep_nic nics[],
                         uint32_t set);

#endif
