#include "transport/net/nic/near.h"

#include "transport/net/nic/sysfs.h"
#include "util/system.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 1024, LINE_BYTES = 4096 };

/* How far each NUMA node is from the nearest of ours. */
struct distances {
    unsigned to[MAX_NODES];
};

/* Where a device is in the tree of buses, from malloc. NULL unless one was found. */
static char *take_place(glob_t *found)
{
    char *place = found->gl_pathc ? realpath(found->gl_pathv[0], NULL) : NULL;
    globfree(found);
    return place;
}

/* CUDA writes a PCI address in capitals, and sometimes with more digits. */
static char *place_of_bus(const char *bus)
{
    unsigned long parts[4];
    for (unsigned n = 0; n < 4; n++) {
        char *end;
        parts[n] = strtoul(bus, &end, 16);
        if (end == bus)
            return NULL;
        bus = *end ? end + 1 : end;
    }
    glob_t found;
    mep_sysfs_find(&found, "bus/pci/devices/%04lx:%02lx:%02lx.%lx", parts[0], parts[1], parts[2],
                   parts[3]);
    return take_place(&found);
}

static char *place_of_nic(const struct mep_nic *nic)
{
    char *place = place_of_bus(nic->bus);
    if (place)
        return place;
    glob_t found;
    mep_sysfs_find(&found, "class/*/%.*s/device", (int)strcspn(nic->name, ":"), nic->name);
    return take_place(&found);
}

/* Or -1. One such as virtio's has it from the PCI device above. */
static long node_at(const char *place)
{
    char text[16];
    if (!place || (!mep_sysfs_read(place, "numa_node", text, sizeof text) &&
                   !mep_sysfs_read(place, "../numa_node", text, sizeof text)))
        return -1;
    long node = strtol(text, NULL, 10);
    return node < MAX_NODES ? node : -1;
}

/* In a list such as 0-3,8. */
static bool has_any(const char *list, const cpu_set_t *cpus)
{
    for (char *end; *list; list = *end ? end + 1 : end) {
        unsigned long cpu = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : cpu;
        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++) {
            if (CPU_ISSET(cpu, cpus))
                return true;
        }
    }
    return false;
}

static unsigned long number_of(const char *directory)
{
    return strtoul(basename(directory) + strlen("node"), NULL, 10) % MAX_NODES;
}

/* Our nodes are those of `cpus` or, if that is NULL, `node` alone. */
static void measure(const cpu_set_t *cpus, long node, struct distances *distances)
{
    glob_t nodes;
    bool exists[MAX_NODES] = {false};
    char line[LINE_BYTES];
    mep_sysfs_find(&nodes, "devices/system/node/node[0-9]*");
    memset(distances, 0xff, sizeof *distances);
    for (size_t i = 0; i < nodes.gl_pathc; i++)
        exists[number_of(nodes.gl_pathv[i])] = true;
    for (size_t i = 0; i < nodes.gl_pathc; i++) {
        const char *from = nodes.gl_pathv[i];
        if (cpus ? !mep_sysfs_read(from, "cpulist", line, sizeof line) || !has_any(line, cpus)
                 : (long)number_of(from) != node)
            continue;
        /* It has a column for each node that exists. */
        mep_sysfs_read(from, "distance", line, sizeof line);
        char *column = line;
        for (unsigned to = 0; to < MAX_NODES && *column; to++) {
            if (exists[to])
                distances->to[to] = mep_min(distances->to[to], strtoul(column, &column, 10));
        }
        distances->to[number_of(from)] = 0;
    }
    globfree(&nodes);
}

static uint32_t nearest_of(const struct distances *distances, const struct mep_nic nics[],
                           uint32_t set)
{
    uint32_t nearest = 0;
    unsigned least = UINT_MAX;
    for (; set; set &= set - 1) {
        char *place = place_of_nic(&nics[mep_nics_first(set)]);
        long node = node_at(place);
        free(place);
        unsigned away = node < 0 ? 0 : distances->to[node];
        if (away < least)
            nearest = 0, least = away;
        if (away == least)
            nearest |= set & -set;
    }
    return nearest;
}

uint32_t mep_near_cpus(const cpu_set_t *cpus, const struct mep_nic nics[], uint32_t set)
{
    struct distances distances;
    measure(cpus, -1, &distances);
    return nearest_of(&distances, nics, set);
}

/* Each is a directory in the path of both. */
static unsigned shared_bridges(const char *device, const struct mep_nic *nic)
{
    char *place = place_of_nic(nic);
    unsigned count = 0;
    for (size_t i = 0; place && place[i] && place[i] == device[i]; i++)
        count += place[i] == '/';
    free(place);
    return count;
}

uint32_t mep_near_device(const char *bus, const struct mep_nic nics[], uint32_t set)
{
    char *device = place_of_bus(bus);
    if (!device)
        return set;
    long node = node_at(device);
    if (node >= 0) {
        struct distances distances;
        measure(NULL, node, &distances);
        set = nearest_of(&distances, nics, set);
    }
    uint32_t nearest = 0;
    unsigned most = 0;
    for (; set; set &= set - 1) {
        unsigned bridges = shared_bridges(device, &nics[mep_nics_first(set)]);
        if (bridges > most)
            nearest = 0, most = bridges;
        if (bridges == most)
            nearest |= set & -set;
    }
    free(device);
    return nearest;
}
