/* What the kernel tells of NICs and NUMA nodes. Paths are below /sys or, as for hwloc, below that
 * of the tree which HWLOC_FSROOT names. Any thread may call these. */
#ifndef MEP_NIC_SYSFS_H
#define MEP_NIC_SYSFS_H

#include "util/message.h"
#include <glob.h>
#include <stdbool.h>
#include <stddef.h>

/* Gives whole paths, in order. The caller calls globfree, even if there is none. */
void mep_sysfs_find(glob_t *found, const char *pattern, ...) MEP_PRINTF(2, 3);
/* The first line of a file in such a directory, without its end. It is empty if there is none. */
bool mep_sysfs_read(const char *directory, const char *file, char *text, size_t room);

#endif
