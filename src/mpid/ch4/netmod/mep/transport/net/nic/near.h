/* Which NICs are nearest. Every rank asks, so this reads a few files of sysfs for each NIC and NUMA
 * node. hwloc would read thousands, and its plugins would start CUDA and open displays. */
#ifndef MEP_NIC_NEAR_H
#define MEP_NIC_NEAR_H

#include "transport/net/nic/nic.h"
#include <sched.h>

/* Those of a set that are on the NUMA nodes of these CPUs, or else on the nearest others. A NIC
 * whose node is not known is near to all. */
uint32_t mep_near_cpus(const cpu_set_t *cpus, const struct mep_nic nics[], uint32_t set);

/* Likewise for the device at a PCI address, and of those the ones that share the most bridges with
 * it. If there is no such device, it returns the whole set. */
uint32_t mep_near_device(const char *bus, const struct mep_nic nics[], uint32_t set);

#endif
