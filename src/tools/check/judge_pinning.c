/* Finds the hosts whose ranks are placed so that an application would lose speed. */
#include "figures.h"

#include "util/system.h"
#include <stdlib.h>

enum flaw { OVERLAP, CRAMPED, SHARED_CORE, STRADDLING, LOPSIDED, ALONE, NARROW, FLAWS };

static const struct {
    enum finding kind;
    const char *text;
} flaws[FLAWS] = {
    [OVERLAP] = {PINNING, "ranks may run on each other's CPUs; pin them apart, and start no more "
                          "than there are CPUs"},
    [CRAMPED] = {PINNING, "a rank has more threads than CPUs; lower OMP_NUM_THREADS or widen the "
                          "binding"},
    [SHARED_CORE] = {PINNING, "ranks share a core while others are idle; bind them to cores, not "
                              "to hardware threads"},
    [STRADDLING] = {PINNING, "a rank's CPUs lie on several NUMA nodes, though one would do"},
    [LOPSIDED] = {PINNING, "ranks share a NUMA node while another has none; spread them"},
    [ALONE] = {NOTE, "shared memory is not checked; start two ranks on each host"},
    [NARROW] = {NOTE, "threads are not measured; give each rank two threads and two cores"},
};

/* Sets culprits[flaw] to a rank that shows it. */
static void inspect(const struct host *host, const struct rank ranks[], size_t count,
                    const struct rank *culprits[FLAWS])
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc(), cores = hwloc_bitmap_alloc(),
                   nodes = hwloc_bitmap_alloc();
    bool would_fit = host->numa_nodes && count % host->numa_nodes == 0;
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        int own_cpus = hwloc_bitmap_weight(rank->cpus);
        const bool has[FLAWS] = {
            [OVERLAP] = hwloc_bitmap_intersects(cpus, rank->cpus),
            [CRAMPED] = own_cpus > 0 && rank->threads > (unsigned)own_cpus,
            [SHARED_CORE] = hwloc_bitmap_intersects(cores, rank->cores),
            [STRADDLING] = would_fit && hwloc_bitmap_weight(rank->numa_nodes) > 1,
            [LOPSIDED] = hwloc_bitmap_intersects(nodes, rank->numa_nodes),
            [ALONE] = count == 1,
            [NARROW] =
                rank < ranks + 2 && (rank->threads < 2 || hwloc_bitmap_weight(rank->cores) < 2)};
        for (int flaw = 0; flaw < FLAWS; flaw++)
            culprits[flaw] = culprits[flaw] || !has[flaw] ? culprits[flaw] : rank;
        hwloc_bitmap_or(cpus, cpus, rank->cpus);
        hwloc_bitmap_or(cores, cores, rank->cores);
        hwloc_bitmap_or(nodes, nodes, rank->numa_nodes);
    }
    if (culprits[OVERLAP] || (unsigned)hwloc_bitmap_weight(cores) >= host->cores)
        culprits[SHARED_CORE] = NULL;
    if (culprits[OVERLAP] || (unsigned)hwloc_bitmap_weight(nodes) >= host->numa_nodes)
        culprits[LOPSIDED] = NULL;
    if (culprits[OVERLAP])
        culprits[STRADDLING] = NULL;
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(cores);
    hwloc_bitmap_free(nodes);
}

void judge_pinning(struct verdict *verdict)
{
    const struct figures *figures = verdict->figures;
    const struct rank *last = figures->ranks + figures->rank_count, *examples[FLAWS] = {0};
    bool *flawed = mep_alloc_lines(FLAWS * figures->host_count);
    for (const struct rank *first = figures->ranks, *end = first; first < last; first = end) {
        const struct rank *culprits[FLAWS] = {0};
        while (end < last && end->host == first->host)
            end++;
        inspect(&figures->hosts[first->host], first, (size_t)(end - first), culprits);
        for (int flaw = 0; flaw < FLAWS; flaw++) {
            flawed[flaw * figures->host_count + first->host] = culprits[flaw];
            examples[flaw] = examples[flaw] ? examples[flaw] : culprits[flaw];
        }
    }
    for (int flaw = 0; flaw < FLAWS; flaw++) {
        char hosts[MEP_MESSAGE_BYTES], cpus[80];
        if (!examples[flaw])
            continue;
        hwloc_bitmap_list_snprintf(cpus, sizeof cpus, examples[flaw]->cpus);
        add_finding(verdict, flaws[flaw].kind, "on %s (rank %u has CPUs %s): %s",
                    list_hosts(figures, flawed + flaw * figures->host_count, hosts),
                    examples[flaw]->number, cpus, flaws[flaw].text);
    }
    free(flawed);
}
